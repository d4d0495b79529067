package cluster

import (
	"context"
	"encoding/binary"
	"regexp"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/provision"
)

// fabricInterface matches the names of declarations such as cn3-ib0 and cn3.ib.example.
var fabricInterface = regexp.MustCompile(`(?i)[-_.](ib|ipoib|hca)\d*([-_.]|$)`)

// addDHCPAddresses adds the hardware addresses that the DHCP server has for nodes
// whose port GUID is not certain without them.
func (c *Cluster) addDHCPAddresses(ctx context.Context, nodes nodeset.Set, addresses map[string][]fabric.Address) error {
	uncertain := fabric.Identify(nodes, addresses).Nodes(func(r fanout.Result[[]fabric.Identity]) bool {
		return r.Err != nil || r.Value[0].Guessed
	})
	server, noServer := c.DHCP()
	if noServer != nil || uncertain.IsEmpty() { // a site may have no DHCP server
		return nil
	}
	config, err := server.Config(ctx)
	if err != nil {
		return err
	}
	for node := range uncertain.All() {
		for _, declaration := range config.Of(node) {
			addresses[node] = withAdapterOf(declaration, addresses[node])
		}
		// What a node boots with may be its adapter too. Other interfaces, such as its BMC, are not.
		for _, declaration := range config.Named(node) {
			addresses[node] = append(addresses[node], declaredMACs(declaration)...)
		}
	}
	return nil
}

// withAdapterOf adds a declaration's address to those of a node, if the declaration is
// for an InfiniBand adapter.
func withAdapterOf(declaration provision.DHCPDeclaration, addresses []fabric.Address) []fabric.Address {
	if guid, ok := declaration.GUID(); ok {
		hardware := binary.BigEndian.AppendUint64(nil, guid)
		return append(addresses, fabric.Address{Hardware: hardware, Source: "dhcp"})
	}
	if fabricInterface.MatchString(declaration.Name) {
		return slices.Concat(declaredMACs(declaration), addresses) // a better guess than the inventory's
	}
	return addresses
}

func declaredMACs(declaration provision.DHCPDeclaration) []fabric.Address {
	var addresses []fabric.Address
	for _, mac := range declaration.MACs {
		addresses = append(addresses, fabric.Address{Hardware: mac, Source: "dhcp"})
	}
	return addresses
}
