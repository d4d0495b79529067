package provision

import (
	"context"
	"net/netip"
	"path"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision/internal/links"
)

// pxeRootSetting is the setting that gives [PXE.Root]. Errors name it.
const pxeRootSetting = "services.pxesrv.root"

// PXE is a network boot service. It boots a node from the symbolic link in Root that
// is named after the node's address, and removes the link once it is served.
type PXE struct {
	BootHost
	// Root is the directory of the links.
	Root string
	// StaticSuffix follows the address in the name of a persistent link, which stays after it is
	// served. Without a suffix there are no persistent links.
	StaticSuffix string
	// BootDir holds the boot files, and is where a relative path starts. Empty is Root.
	BootDir string
	// RepoDir is the git checkout of the boot files.
	RepoDir string
	// LogPath is the service's log.
	LogPath string
	// Paths says what each node boots when no path is given. It may be nil.
	Paths BootPaths
}

// BootLinks are where a node's links lead.
type BootLinks struct {
	Address netip.Addr
	// Once is the target of the one-shot link, or empty if there is none.
	Once string
	// Persistent is the target of the persistent link, or empty if there is none.
	Persistent string
	// Dangling says that one of the links leads to no file.
	Dangling bool
}

func (p *PXE) root() string { return path.Clean(p.Root) }

func (p *PXE) hasPersistentLinks() bool { return p.StaticSuffix != "" }

// onceLink returns the path of the one-shot link for an address.
func (p *PXE) onceLink(address netip.Addr) string { return path.Join(p.Root, address.String()) }

// persistentLink returns the path of the persistent link, for a service that has such links.
func (p *PXE) persistentLink(address netip.Addr) string { return p.onceLink(address) + p.StaticSuffix }

// Status reads the links of each node, in one call. If some nodes fail, the results
// of the others come with the error.
func (p *PXE) Status(ctx context.Context, nodes nodeset.Set) (fanout.Results[BootLinks], error) {
	read := func(addresses fanout.Results[netip.Addr]) (fanout.Results[BootLinks], error) {
		listing, err := p.stat(ctx, addresses)
		if err != nil {
			return nil, err
		}
		return p.linksIn(listing, addresses), nil
	}
	return readByAddress(ctx, p.BootHost, nodes, read)
}

// stat looks at Root, at the links of the addresses and at the files, all in one call.
// It fails if Root cannot be read.
func (p *PXE) stat(ctx context.Context, addresses fanout.Results[netip.Addr], files ...string) (links.Listing, error) {
	paths := append([]string{p.root()}, files...)
	for _, address := range addresses {
		if address.Err != nil {
			continue
		}
		paths = append(paths, p.onceLink(address.Value))
		if p.hasPersistentLinks() {
			paths = append(paths, p.persistentLink(address.Value))
		}
	}
	listing, err := p.remote().Stat(ctx, paths...)
	if err != nil {
		return links.Listing{}, err
	}
	return listing, listing.CheckReadable(p.root(), pxeRootSetting)
}

// linksIn finds the links of each node in what [PXE.stat] has listed.
func (p *PXE) linksIn(listing links.Listing, addresses fanout.Results[netip.Addr]) fanout.Results[BootLinks] {
	results := make(fanout.Results[BootLinks], len(addresses))
	for i, address := range addresses {
		r := fanout.Result[BootLinks]{Node: address.Node, Err: address.Err}
		if r.Err == nil {
			r.Value, r.Err = p.linksOf(listing, address.Value)
		}
		results[i] = r
	}
	return results
}

// linksOf finds the links of one address. Something else in a link's place is an error.
func (p *PXE) linksOf(listing links.Listing, address netip.Addr) (BootLinks, error) {
	oncePath := p.onceLink(address)
	once := listing.Entry(oncePath)
	found := BootLinks{Address: address, Once: once.Target, Dangling: once.IsDangling()}
	err := listing.CheckLink(oncePath)
	if !p.hasPersistentLinks() {
		return found, err
	}

	persistentPath := p.persistentLink(address)
	persistent := listing.Entry(persistentPath)
	found.Persistent = persistent.Target
	found.Dangling = found.Dangling || persistent.IsDangling()
	if err != nil {
		return found, err
	}
	return found, listing.CheckLink(persistentPath)
}
