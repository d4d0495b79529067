package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// ErrNoBootPath marks the error of a node for which the configuration has no boot
// path, or more than one.
var ErrNoBootPath = errors.New("the configuration does not say what the node boots")

// PXE returns the network boot service on services.pxesrv.role. It dials nothing
// yet. Give its Plan methods the cluster's [Cluster.Gate].
func (c *Cluster) PXE() (*provision.PXE, error) {
	settings := c.settings.Services.PXE
	host, err := c.bootHost("services.pxesrv.role", settings.Role, "network boot service")
	if err != nil {
		return nil, err
	}
	return &provision.PXE{
		BootHost:     host,
		Root:         settings.Root,
		StaticSuffix: settings.StaticSuffix,
		BootDir:      settings.BootPath,
		RepoDir:      settings.RepoPath,
		LogPath:      settings.LogPath,
		Paths:        c.bootFiles,
	}, nil
}

// GRUB returns the TFTP server on services.tftp.role, as [Cluster.PXE] does.
func (c *Cluster) GRUB() (*provision.GRUB, error) {
	settings := c.settings.Services.TFTP
	host, err := c.bootHost("services.tftp.role", settings.Role, "TFTP server")
	if err != nil {
		return nil, err
	}
	return &provision.GRUB{
		BootHost:   host,
		Root:       settings.Root,
		Dir:        settings.GrubPath,
		LogPath:    settings.LogPath,
		Paths:      c.bootFiles,
		Reinstalls: c.settings.Services.PXE.Role == "" && c.settings.Services.Boot.Role == "",
	}, nil
}

// bootHost returns the host of a boot service. The setting and the service are for the
// error if the role is empty.
func (c *Cluster) bootHost(setting, role, service string) (provision.BootHost, error) {
	if role == "" {
		const format = "%s is not set; in the Site document, name the role on which the %s runs"
		return provision.BootHost{}, c.missingSetting(format, setting, service)
	}
	target, err := c.Role(role)
	if err != nil {
		return provision.BootHost{}, err
	}
	return provision.BootHost{
		Runner:    c.Runner(),
		Target:    target,
		Timeout:   c.ReadTimeout(),
		Addresses: c.bootAddresses,
	}, nil
}

// bootAddresses returns the address with which each node boots: the inventory's, or else
// the DHCP server's. With an error it still returns the addresses that it has found.
func (c *Cluster) bootAddresses(ctx context.Context, nodes nodeset.Set) (map[string]netip.Addr, error) {
	addresses := make(map[string]netip.Addr, nodes.Len())
	for name := range nodes.All() {
		if recorded := c.inventory.Node(name); recorded != nil && recorded.Address.IsValid() {
			addresses[name] = recorded.Address
		}
	}
	lacking := nodes.Filter(func(name string) bool { return !addresses[name].IsValid() })
	if lacking.IsEmpty() {
		return addresses, nil
	}
	server, err := c.DHCP()
	if err != nil {
		return addresses, fmt.Errorf("the inventory has no address for %v, and %w", lacking, err)
	}

	declared, firstErr := server.BootAddresses(ctx, lacking)
	owners := c.nodesByAddress()
	for name := range lacking.All() {
		address, found := declared[name]
		if !found {
			continue
		}
		// A link for the address of another machine would arm that machine.
		owner, taken := owners[address]
		if !taken {
			addresses[name] = address
		} else if firstErr == nil {
			firstErr = usagef("DHCP gives %s the address %v, which the inventory has for %s; correct one of them",
				name, address, owner)
		}
	}
	return addresses, firstErr
}

// nodesByAddress returns the node for each address of the inventory.
func (c *Cluster) nodesByAddress() map[netip.Addr]string {
	nodes := map[netip.Addr]string{}
	for name := range c.inventory.Names.All() {
		if address := c.inventory.Node(name).Address; address.IsValid() {
			nodes[address] = name
		}
	}
	return nodes
}

// bootFiles returns each node's own boot path, or else that of the one rule that matches.
func (c *Cluster) bootFiles(ctx context.Context, nodes nodeset.Set) (fanout.Results[provision.BootFile], error) {
	withoutOwn := nodes.Filter(func(name string) bool { return c.ownBootPath(name) == "" })
	matches, err := c.matchBootRules(ctx, withoutOwn)
	if err != nil {
		return nil, err
	}
	var files fanout.Results[provision.BootFile]
	for name := range nodes.All() {
		file, err := c.bootFile(name, matches[name])
		files = append(files, fanout.Result[provision.BootFile]{Node: name, Value: file, Err: err})
	}
	return files, nil
}

func (c *Cluster) ownBootPath(node string) string {
	if recorded := c.inventory.Node(node); recorded != nil {
		return recorded.BootPath
	}
	return ""
}

// matchBootRules returns, by node, the indexes of the rules of bootPaths that match.
func (c *Cluster) matchBootRules(ctx context.Context, nodes nodeset.Set) (map[string][]int, error) {
	matches := map[string][]int{}
	if nodes.IsEmpty() { // no group has to be asked
		return matches, nil
	}
	for i, rule := range c.settings.BootPaths {
		matched, err := c.Select(ctx, rule.Nodes)
		if err != nil {
			return nil, fmt.Errorf("the rule of bootPaths for %q: %w", rule.Nodes, err)
		}
		for name := range matched.Intersect(nodes).All() {
			matches[name] = append(matches[name], i)
		}
	}
	return matches, nil
}

// bootFile returns what a node boots, given the indexes of the rules that match it.
func (c *Cluster) bootFile(node string, matches []int) (provision.BootFile, error) {
	if own := c.ownBootPath(node); own != "" {
		return provision.BootFile{Path: own}, nil
	}
	rules := c.settings.BootPaths
	var err error
	switch len(matches) {
	case 1:
		rule := rules[matches[0]]
		return provision.BootFile{Path: rule.Path, Persistent: rule.Static}, nil
	case 0:
		err = usagef("%s has no boot path; add a bootPath to the inventory or a rule to bootPaths", node)
	default:
		first := rules[matches[0]]
		second := rules[matches[1]]
		err = usagef("%s matches two rules of bootPaths, %q and %q; keep them apart", node, first.Nodes, second.Nodes)
	}
	return provision.BootFile{}, fault.Mark(err, ErrNoBootPath)
}

// Booter returns the boot service with which the site reinstalls. That is [Cluster.Provisioner] if
// the site has one, and else [Cluster.PXE], or [Cluster.GRUB] if the site has only that.
func (c *Cluster) Booter() (provision.Booter, error) {
	services := c.settings.Services
	switch {
	case services.Boot.Role != "":
		return c.Provisioner()
	case services.PXE.Role != "":
		return c.PXE()
	case services.TFTP.Role != "":
		return c.GRUB()
	}
	return nil, c.missingSetting("the site has no boot service; in the Site document, set services.pxesrv.role, " +
		"services.tftp.role, or services.boot for a provisioner of your own")
}

// Provisioner returns the commands of services.boot, as [Cluster.PXE] returns its service.
func (c *Cluster) Provisioner() (*provision.Provisioner, error) {
	settings := c.settings.Services.Boot
	host, err := c.bootHost("services.boot.role", settings.Role, "provisioner")
	if err != nil {
		return nil, err
	}
	return &provision.Provisioner{
		Runner:     host.Runner,
		Target:     host.Target,
		Timeout:    host.Timeout,
		Commands:   provision.BootCommands{Arm: settings.Arm, Disarm: settings.Disarm, Status: settings.Status},
		StaysArmed: settings.StaysArmed,
		Paths:      c.bootFiles,
	}, nil
}
