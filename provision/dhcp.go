package provision

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/dhcp"
)

// DHCP reads the configuration and the log of ISC dhcpd, Kea or dnsmasq on the
// server's host. It changes nothing, keeps no state and is safe for concurrent
// use. Only Runner, Target and ConfigPath are needed.
type DHCP struct {
	Runner transport.Runner
	Target transport.Target
	// Timeout ends each call. Zero is none.
	Timeout time.Duration

	// ConfigPath is the main file, or a directory of files for dnsmasq.
	ConfigPath string
	// LogPath is the server's log. If empty, the journal is read.
	LogPath string
	// Interface is where [DHCP.Capture] listens unless told. Empty is all of them.
	Interface string

	// Nodes are the machines of the inventory, and Node says what is known of one,
	// or of any other name. If Node is nil, nothing is.
	Nodes nodeset.Set
	Node  func(name string) DHCPNode
	// Cache, if set, may return what fetch gave earlier in place of calling it.
	Cache func(fetch func() ([]byte, error)) ([]byte, error)
}

// A DHCPNode is what the inventory knows of a machine. Any field may be empty.
type DHCPNode struct {
	HostName string
	Address  netip.Addr
	MACs     []net.HardwareAddr
}

// A DHCPFormat is the server that a configuration is for, as its content tells.
type DHCPFormat string

// The formats.
const (
	ISCDHCP DHCPFormat = "isc"
	Kea     DHCPFormat = "kea"
	Dnsmasq DHCPFormat = "dnsmasq"
)

// A DHCPFile is one file of the configuration, with its keys and passwords hidden.
type DHCPFile struct{ Path, Text string }

// Config fetches and parses the configuration, with one remote call for each
// level of includes.
func (d *DHCP) Config(ctx context.Context) (*DHCPConfig, error) {
	files, parsed, err := d.load(ctx, path.Clean(d.ConfigPath))
	if err != nil {
		return nil, err
	}
	c := &DHCPConfig{Format: DHCPFormat(parsed.Format), Notes: parsed.Notes, server: d}
	for _, name := range parsed.Files {
		c.Files = append(c.Files, DHCPFile{Path: name, Text: files[name].Text})
	}
	c.Declarations = make([]DHCPDeclaration, len(parsed.Hosts))
	for i, host := range parsed.Hosts {
		c.Declarations[i] = DHCPDeclaration(host)
	}
	c.index()
	return c, nil
}

// load returns the files and what they declare, from the cache or from the server.
func (d *DHCP) load(ctx context.Context, root string) (files dhcp.Files, parsed *dhcp.Config, err error) {
	if d.Cache == nil {
		return d.gather(ctx, root)
	}
	stored, err := d.Cache(func() (_ []byte, err error) {
		// What is broken is not kept, so that mending it shows at once.
		files, parsed, err = d.gather(ctx, root)
		if err != nil {
			return nil, err
		}
		return json.Marshal(storedDHCP{Version: storedDHCPVersion, Files: files})
	})
	if err != nil || parsed != nil {
		return files, parsed, err
	}
	var earlier storedDHCP
	if json.Unmarshal(stored, &earlier) == nil && earlier.Version == storedDHCPVersion {
		parsed, err = dhcp.Parse(earlier.Files, root)
		if err == nil {
			return earlier.Files, parsed, nil
		}
	}
	return d.gather(ctx, root)
}

func (d *DHCP) gather(ctx context.Context, root string) (dhcp.Files, *dhcp.Config, error) {
	var remote error
	var parsed *dhcp.Config
	files, err := dhcp.Gather(root, func(paths []string) (files dhcp.Files, _ error) {
		files, remote = d.fetch(ctx, paths)
		return files, remote
	})
	if err == nil {
		parsed, err = dhcp.Parse(files, root)
	}
	if err != nil {
		return nil, nil, cmp.Or(remote, fault.Errorf(fault.Failed, "the DHCP configuration on %s: %w", d.Target.Hostname(), err))
	}
	return files, parsed, nil
}

const storedDHCPVersion = 1

type storedDHCP struct {
	Version int        `json:"v"`
	Files   dhcp.Files `json:"files"`
}

// fetchScript prints the path, content and status of each file that stdin names,
// with the mark $1 after each. The files of a directory follow it.
const fetchScript = `mark=$1 limit=$2
show() {
	printf '%s%s' "$1" "$mark"
	if [ -f "$1" ] || [ ! -e "$1" ]; then head -c "$limit" "$1" 2>&1; else printf 'it is not a regular file'; false; fi
	printf '%s%s%s' "$mark" "$?" "$mark"
}
while IFS= read -r name; do
	if [ -d "$name" ] && [ -r "$name" ] && [ -x "$name" ]; then
		printf '%s%s%sdir%s' "$name" "$mark" "$mark" "$mark"
		for entry in "${name%/}"/*; do
			if [ -f "$entry" ]; then show "$entry"; fi
		done
	elif [ -d "$name" ]; then
		printf '%s%sPermission denied%s1%s' "$name" "$mark" "$mark" "$mark"
	else
		show "$name"
	fi
done`

func (d *DHCP) fetch(ctx context.Context, paths []string) (dhcp.Files, error) {
	mark := "<" + rand.Text() + ">"
	command := transport.Script(fetchScript, mark, strconv.Itoa(dhcp.MaxSize+1))
	command.Stdin = strings.NewReader(strings.Join(paths, "\n") + "\n")
	output, err := d.output(ctx, "head", command)
	if err != nil {
		return nil, err
	}
	files := dhcp.Files{}
	for fields := strings.Split(output, mark); len(fields) > 3; fields = fields[3:] {
		name := fields[0]
		content := fields[1]
		status := fields[2]
		if _, twice := files[name]; twice {
			continue
		}
		switch {
		case status == "dir":
			files[name] = dhcp.File{IsDir: true}
		case len(content) > dhcp.MaxSize: // cut short, and it may shrink below the limit when cleaned
			files[name] = dhcp.File{Problem: fmt.Sprintf("it is larger than %d MiB", dhcp.MaxSize>>20)}
		case status == "0":
			files[name] = dhcp.File{Text: dhcp.HideSecrets(textfile.Clean(content))}
		default:
			files[name] = dhcp.File{Problem: readProblem(content)}
		}
	}
	for name, file := range files {
		if dir := files[path.Dir(name)]; dir.IsDir && !file.IsDir {
			dir.Entries = append(dir.Entries, name)
			files[path.Dir(name)] = dir
		}
	}
	for _, file := range files {
		slices.Sort(file.Entries)
	}
	return files, nil
}

// readProblem keeps the end of what head said, which is the cause.
func readProblem(said string) string {
	said = strings.TrimSpace(said[strings.LastIndexByte(said, ':')+1:])
	if strings.EqualFold(said, "permission denied") {
		return said + "; let the role's account read it, or give the role sudo: true"
	}
	return cmp.Or(said, "no reason was given")
}

func (d *DHCP) output(ctx context.Context, program string, c transport.Command) (string, error) {
	c.Timeout = d.Timeout
	output, err := transport.Output(ctx, d.Runner, d.Target, program, c)
	return string(output), err
}

func (d *DHCP) node(name string) DHCPNode {
	if d.Node == nil {
		return DHCPNode{}
	}
	return d.Node(name)
}

// BootAddresses returns the address from which each node boots: the inventory's,
// or else that of the declaration named after the node or its host name. Another
// interface's never serves, and two candidates are refused. The server is asked
// only if the inventory leaves a node open. The error names the nodes that have
// no address; the map has the others.
func (d *DHCP) BootAddresses(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	addresses := make(map[string]netip.Addr, nodes.Len())
	open := nodes.Filter(func(node string) bool {
		address := d.node(node).Address
		if address.IsValid() {
			addresses[node] = address
		}
		return !address.IsValid()
	})
	if open.IsEmpty() {
		return addresses, nil
	}
	config, err := d.Config(ctx)
	if err != nil {
		return addresses, err
	}
	var names []string
	for node := range open.All() {
		for _, declaration := range config.Named(node) {
			names = append(names, declaration.AddressNames...)
		}
	}
	resolved, err := d.lookUp(ctx, names)
	if err != nil {
		return addresses, err
	}
	const maxTold = 10
	var problems []error
	failed := open.Filter(func(node string) bool {
		address, err := config.bootAddress(node, resolved)
		if err == nil {
			addresses[node] = address
		} else if len(problems) < maxTold {
			problems = append(problems, err)
		}
		return err != nil
	})
	if failed.Len() > maxTold {
		problems = append(problems, fmt.Errorf("in all, %d nodes have no boot address: %v", failed.Len(), failed))
	}
	return addresses, fault.Wrap(fault.Usage, errors.Join(problems...))
}

// lookUp resolves names where the server does, since it may know others than we do.
func (d *DHCP) lookUp(ctx context.Context, names []string) (map[string][]netip.Addr, error) {
	if len(names) == 0 {
		return nil, nil
	}
	command := transport.Script(`while IFS= read -r name; do printf '> %s\n' "$name"; getent ahostsv4 -- "$name" || [ $? = 2 ] || exit; done`)
	command.Stdin = strings.NewReader(strings.Join(names, "\n") + "\n")
	output, err := d.output(ctx, "getent", command)
	resolved := map[string][]netip.Addr{}
	name := ""
	for line := range strings.Lines(output) {
		first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if address, err := netip.ParseAddr(first); err == nil {
			resolved[name] = append(resolved[name], address)
		} else if first == ">" {
			name = rest
		}
	}
	return resolved, err
}

// Capture returns the command that prints the server's packets until it is
// interrupted, on the given interface or else the usual one. It needs root.
func (d *DHCP) Capture(networkInterface string) (transport.Command, error) {
	name := cmp.Or(networkInterface, d.Interface, "any")
	if strings.HasPrefix(name, "-") || strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r == '/' || r > '~'
	}) {
		return transport.Command{}, fault.Errorf(fault.Usage, "%q is not the name of a network interface", name)
	}
	return transport.Command{Argv: []string{"tcpdump", "-l", "-n", "-e", "-v", "-i", name, "udp port 67 or udp port 68"}}, nil
}
