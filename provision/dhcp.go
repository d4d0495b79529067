package provision

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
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
	// LogPath is the server's log. If it is empty, the journal is read.
	LogPath string
	// Interface is where [DHCP.Capture] listens by default. Empty is all interfaces.
	Interface string

	// Nodes are the machines of the inventory.
	Nodes nodeset.Set
	// Node says what the inventory knows of a name, which need not be among Nodes. It may be nil.
	Node func(name string) DHCPNode
	// Cache, if set, may return what fetch gave earlier in place of calling it.
	Cache func(fetch func() ([]byte, error)) ([]byte, error)
}

// A DHCPNode is what the inventory knows of a machine. Any field may be empty.
type DHCPNode struct {
	HostName string
	Address  netip.Addr
	MACs     []net.HardwareAddr
}

// A DHCPLogLine is one line of the server's log.
type DHCPLogLine struct {
	Text string
	// Time is zero if the line does not begin with a time.
	Time time.Time
}

func (d *DHCP) server() dhcp.Server {
	return dhcp.Server{
		Runner:     d.Runner,
		Target:     d.Target,
		Timeout:    d.Timeout,
		ConfigPath: d.ConfigPath,
		LogPath:    d.LogPath,
		Cache:      d.Cache,
		Inventory:  dhcp.Inventory{Nodes: d.Nodes, Node: d.node},
	}
}

func (d *DHCP) node(name string) dhcp.Node {
	if d.Node == nil {
		return dhcp.Node{}
	}
	return dhcp.Node(d.Node(name))
}

// Config fetches and parses the configuration, with one remote call for each
// level of includes.
func (d *DHCP) Config(ctx context.Context) (*DHCPConfig, error) {
	server := d.server()
	files, parsed, err := server.Load(ctx)
	if err != nil {
		return nil, err
	}
	config := &DHCPConfig{
		Format:       DHCPFormat(parsed.Format),
		Declarations: make([]DHCPDeclaration, len(parsed.Hosts)),
		Notes:        parsed.Notes,
		path:         d.ConfigPath,
		nodes:        d.Nodes,
		index:        dhcp.NewIndex(parsed.Hosts, server.Inventory),
	}
	for _, name := range parsed.Files {
		config.Files = append(config.Files, DHCPFile{Path: name, Text: files[name].Text})
	}
	for i, host := range parsed.Hosts {
		config.Declarations[i] = DHCPDeclaration(host)
	}
	return config, nil
}

// BootAddresses returns the address from which each node boots. That is the inventory's address,
// or else that of the declaration named after the node or its host name. The address of another
// interface is never taken, and two candidates are refused.
//
// The server is asked only if the inventory lacks an address. The error names the nodes that have
// no address, and the map has the others.
func (d *DHCP) BootAddresses(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	return d.server().BootAddresses(ctx, nodes)
}

// Log returns the server's last lines, the oldest first: those about the nodes,
// or all if the set is empty. A line is about a node if it holds the name, an
// address or an identifier of one of the node's interfaces.
func (d *DHCP) Log(ctx context.Context, nodes nodeset.Set, lines int) ([]DHCPLogLine, error) {
	found, err := d.server().Log(ctx, nodes, lines)
	if err != nil {
		return nil, err
	}
	log := make([]DHCPLogLine, len(found))
	for i, line := range found {
		log[i] = DHCPLogLine(line)
	}
	return log, nil
}

// LastRequests returns when each node last asked for an address. A node of which the log has no
// request is left out. The requests of a node's other named interfaces, such as its BMC, do not count.
func (d *DHCP) LastRequests(ctx context.Context, nodes nodeset.Set) (map[string]time.Time, error) {
	return d.server().LastRequests(ctx, nodes)
}

// Capture returns the command that prints the server's packets until it is
// interrupted. It listens on the given interface, or else on [DHCP.Interface]. It needs root.
func (d *DHCP) Capture(networkInterface string) (transport.Command, error) {
	name := cmp.Or(networkInterface, d.Interface, "any")
	if !isInterfaceName(name) {
		return transport.Command{}, fault.Errorf(fault.Usage, "%q is not the name of a network interface", name)
	}
	argv := []string{"tcpdump", "-l", "-n", "-e", "-v", "-i", name, "udp port 67 or udp port 68"}
	return transport.Command{Argv: argv}, nil
}

// isInterfaceName reports whether a name is printable ASCII without a slash, and no option.
func isInterfaceName(name string) bool {
	isForbidden := func(r rune) bool { return r <= ' ' || r > '~' || r == '/' }
	return !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, isForbidden)
}
