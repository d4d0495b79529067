package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// PXE returns the network boot service on services.pxesrv.role. It dials nothing
// yet. Give its Plan methods the cluster's [Cluster.Gate].
func (c *Cluster) PXE() (*provision.PXE, error) {
	s := c.settings.Services.PXE
	host, err := c.bootHost("services.pxesrv.role", s.Role, "network boot service")
	if err != nil {
		return nil, err
	}
	return &provision.PXE{
		BootHost: host, Root: s.Root, StaticSuffix: s.StaticSuffix, BootDir: s.BootPath, RepoDir: s.RepoPath, LogPath: s.LogPath, Paths: c.bootFiles,
	}, nil
}

// GRUB returns the TFTP server on services.tftp.role, as [Cluster.PXE] does.
func (c *Cluster) GRUB() (*provision.GRUB, error) {
	s := c.settings.Services.TFTP
	host, err := c.bootHost("services.tftp.role", s.Role, "TFTP server")
	if err != nil {
		return nil, err
	}
	return &provision.GRUB{BootHost: host, Root: s.Root, Dir: s.GrubPath, LogPath: s.LogPath, Paths: c.bootFiles}, nil
}

func (c *Cluster) bootHost(setting, role, service string) (provision.BootHost, error) {
	if role == "" {
		return provision.BootHost{}, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"%s is not set; in the Site document, name the role on which the %s runs", setting, service))
	}
	target, err := c.Role(role)
	return provision.BootHost{Runner: c.Runner(), Target: target, Timeout: c.ReadTimeout(), Addresses: c.bootAddresses}, err
}

// bootAddresses are the inventory's, and else the DHCP server's.
func (c *Cluster) bootAddresses(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	addresses := make(map[string]netip.Addr, nodes.Len())
	open := nodes.Filter(func(name string) bool {
		if n := c.inventory.Node(name); n != nil && n.Address.IsValid() {
			addresses[name] = n.Address
		}
		return !addresses[name].IsValid()
	})
	if open.IsEmpty() {
		return addresses, nil
	}
	server, err := c.DHCP()
	if err != nil {
		return addresses, fmt.Errorf("the inventory has no address for %v, and %w", open, err)
	}
	declared, err := server.BootAddresses(ctx, open)
	owners := map[netip.Addr]string{}
	for name := range c.inventory.Names.All() {
		owners[c.inventory.Node(name).Address] = name
	}
	for name := range open.All() {
		address, found := declared[name]
		if owner := owners[address]; found && owner != "" { // the link would arm that machine
			err = cmp.Or(err, fault.Errorf(fault.Usage, "DHCP gives %s the address %v, which the inventory has for %s; correct one of them", name, address, owner))
		} else if found {
			addresses[name] = address
		}
	}
	return addresses, err
}

// bootFiles has each node's own boot path, or else that of the one rule that matches.
func (c *Cluster) bootFiles(ctx context.Context, nodes nodeset.Set) (files fanout.Results[provision.BootFile], _ error) {
	own := func(name string) string {
		if n := c.inventory.Node(name); n != nil {
			return n.BootPath
		}
		return ""
	}
	rules, matches := c.settings.BootPaths, map[string][]int{}
	if open := nodes.Filter(func(name string) bool { return own(name) == "" }); !open.IsEmpty() {
		for i, rule := range rules {
			matched, err := c.Select(ctx, rule.Nodes)
			if err != nil {
				return nil, fmt.Errorf("the rule of bootPaths for %q: %w", rule.Nodes, err)
			}
			for name := range matched.Intersect(open).All() {
				matches[name] = append(matches[name], i)
			}
		}
	}
	for name := range nodes.All() {
		r := fanout.Result[provision.BootFile]{Node: name, Value: provision.BootFile{Path: own(name)}}
		switch m := matches[name]; {
		case len(m) == 1:
			r.Value = provision.BootFile{Path: rules[m[0]].Path, Persistent: rules[m[0]].Static}
		case len(m) > 1:
			r.Err = fault.Errorf(fault.Usage, "%s matches two rules of bootPaths, %q and %q; keep them apart, or give --boot-path", name, rules[m[0]].Nodes, rules[m[1]].Nodes)
		case r.Value.Path == "":
			r.Err = fault.Errorf(fault.Usage, "%s has no boot path; give --boot-path, a bootPath in the inventory, or a rule in bootPaths", name)
		}
		files = append(files, r)
	}
	return files, nil
}
