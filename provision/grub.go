package provision

import (
	"context"
	"fmt"
	"net/netip"
	"path"
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// The settings that give [GRUB.Root] and [GRUB.Dir]. Errors name them.
const (
	grubRootSetting = "services.tftp.root"
	grubDirSetting  = "services.tftp.grubPath"
)

// GRUB is a TFTP server from which GRUB fetches grub.cfg-ADDRESS, with the node's
// IPv4 address in hexadecimal. These links stay until they are removed.
type GRUB struct {
	BootHost
	// Root is the directory that the server serves.
	Root string
	// Dir is the directory under Root in which GRUB looks for its link.
	Dir string
	// LogPath is the syslog file that the server writes to.
	LogPath string
	// Paths says what each node boots when [GRUB.Arm] is given no path. It may be nil.
	Paths BootPaths
	// Reinstalls says that the site reinstalls through these links. [GRUB.State] then takes a link for
	// a one-shot link, unless it leads to the node's static boot path.
	Reinstalls bool
}

// A GRUBLink is a node's link, and where it leads.
type GRUBLink struct {
	Address netip.Addr
	Path    string
	// Target is as the link has it, or empty if there is no link.
	Target string
	// Dangling says that the link leads to no file.
	Dangling bool
	// Since is when the link was made, as in [BootState].
	Since time.Time
}

// Status reads the link of each node, in one call. If some nodes fail, the results
// of the others come with the error.
func (g *GRUB) Status(ctx context.Context, nodes nodeset.Set) (fanout.Results[GRUBLink], error) {
	read := func(addresses fanout.Results[netip.Addr]) (fanout.Results[GRUBLink], error) {
		results, _, err := g.read(ctx, addresses)
		return results, err
	}
	return readByAddress(ctx, g.BootHost, nodes, read)
}

// read looks at Dir and at the link of each address, in one call. It fails if Dir cannot be read.
func (g *GRUB) read(
	ctx context.Context,
	addresses fanout.Results[netip.Addr],
) (fanout.Results[GRUBLink], links.Listing, error) {
	results := make(fanout.Results[GRUBLink], len(addresses))
	paths := []string{g.Dir}
	for i, address := range addresses {
		linkPath, err := g.linkPath(address)
		link := GRUBLink{Address: address.Value, Path: linkPath}
		results[i] = fanout.Result[GRUBLink]{Node: address.Node, Value: link, Err: err}
		if err == nil {
			paths = append(paths, linkPath)
		}
	}

	listing, err := g.remote().Stat(ctx, paths...)
	if err != nil {
		return nil, links.Listing{}, err
	}
	if err := listing.CheckReadable(g.Dir, grubDirSetting); err != nil {
		return nil, links.Listing{}, err
	}

	for i := range results {
		r := &results[i]
		if r.Err != nil {
			continue
		}
		entry := listing.Entry(r.Value.Path)
		r.Value.Target = entry.Target
		r.Value.Dangling = entry.IsDangling()
		r.Value.Since = entry.Linked
		r.Err = listing.CheckLink(r.Value.Path)
	}
	return results, listing, nil
}

// linkPath returns the path of a node's link, or the reason why the node can have none.
func (g *GRUB) linkPath(address fanout.Result[netip.Addr]) (string, error) {
	if address.Err != nil {
		return "", address.Err
	}
	if !address.Value.Unmap().Is4() {
		return "", fault.Errorf(fault.Usage, "%s has the boot address %v, and a GRUB link needs an IPv4 address",
			address.Node, address.Value)
	}
	name := fmt.Sprintf("grub.cfg-%X", address.Value.As4())
	return path.Join(g.Dir, name), nil
}

// tftpLine matches a line of syslog that a TFTP server wrote. The server's tag must stand in its
// place, so that a message which only mentions a server does not match.
const tftpLine = `^([^ ]+ +[0-9]+ [0-9:.]+|[0-9]{4}-[^ ]+) ` + // the time
	`([^ :]+ ){0,2}` + // the host, and perhaps the facility
	`(in\.tftpd|tftpd|atftpd|dnsmasq-tftp)(\[[0-9]+\])?:` // the tag

// Log returns the last lines that a TFTP server wrote to LogPath.
func (g *GRUB) Log(ctx context.Context, lines int) ([]string, error) {
	// head comes first, because the status of the pipe would hide a log that cannot be read.
	const script = `head -c 1 "$1" >/dev/null && grep -aE "$2" "$1" | tail -n "$3"`
	return g.outputLines(ctx, "grep", transport.Script(script, g.LogPath, tftpLine, strconv.Itoa(lines)))
}
