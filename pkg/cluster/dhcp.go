package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"regexp"
	"strconv"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// DHCP returns a reader for the DHCP server on services.dhcp.role. It dials
// nothing yet. Its configuration is kept here for services.dhcp.cacheTtl.
func (c *Cluster) DHCP() (*provision.DHCP, error) {
	s := c.settings.Services.DHCP
	if s.Role == "" {
		return nil, cmp.Or(c.RequireSite(), fault.Errorf(fault.Usage,
			"services.dhcp.role is not set; in the Site document, name the role on which the DHCP server runs"))
	}
	target, err := c.Role(s.Role)
	if err != nil {
		return nil, err
	}
	d := &provision.DHCP{
		Runner: c.Runner(), Target: target, Timeout: c.ReadTimeout(),
		ConfigPath: s.ConfigPath, LogPath: s.LogPath, Interface: s.Interface, Nodes: c.inventory.Names, Node: c.dhcpNode,
	}
	if s.CacheTTL > 0 {
		d.Cache = func(fetch func() ([]byte, error)) ([]byte, error) {
			return c.cached(s.CacheTTL, []string{"dhcp", d.Target.Host, strconv.Itoa(d.Target.Port), d.ConfigPath}, fetch)
		}
	}
	return d, nil
}

func (c *Cluster) dhcpNode(name string) provision.DHCPNode {
	node := provision.DHCPNode{HostName: c.HostName(name)}
	if n := c.inventory.Node(name); n != nil {
		node.Address, node.MACs = n.Address, n.MACs
	}
	return node
}

// fabricInterface matches the names of declarations such as cn3-ib0 and cn3.ib.example.
var fabricInterface = regexp.MustCompile(`(?i)[-_.](ib|ipoib|hca)\d*([-_.]|$)`)

// addDHCPAddresses adds the hardware addresses that the DHCP server has for nodes
// whose port GUID is not certain without them.
func (c *Cluster) addDHCPAddresses(ctx context.Context, nodes nodeset.Set, addresses map[string][]fabric.Address) error {
	known := fabric.Identify(nodes, addresses)
	open := known.Nodes(func(r fanout.Result[[]fabric.Identity]) bool { return r.Err != nil || r.Value[0].Guessed })
	server, err := c.DHCP()
	if err != nil || open.IsEmpty() { // a site may have no DHCP server
		return nil
	}
	config, err := server.Config(ctx)
	if err != nil {
		return err
	}
	for node := range open.All() {
		for _, d := range config.Of(node) {
			if guid, ok := d.GUID(); ok {
				addresses[node] = append(addresses[node], fabric.Address{Hardware: binary.BigEndian.AppendUint64(nil, guid), Source: "dhcp"})
			} else if fabricInterface.MatchString(d.Name) { // a better guess than the inventory's
				addresses[node] = append(declaredMACs(d), addresses[node]...)
			}
		}
		// What it boots with may be its adapter too. Other interfaces, such as its BMC, are not.
		for _, d := range config.Named(node) {
			addresses[node] = append(addresses[node], declaredMACs(d)...)
		}
	}
	return nil
}

func declaredMACs(d provision.DHCPDeclaration) (addresses []fabric.Address) {
	for _, mac := range d.MACs {
		addresses = append(addresses, fabric.Address{Hardware: mac, Source: "dhcp"})
	}
	return addresses
}
