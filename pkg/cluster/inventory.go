package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Node is what the inventory and the naming rules say of one machine. It is the
// caller's own copy. What is not recorded is zero.
type Node struct {
	Name string
	// Host is as from [Cluster.HostName].
	Host string
	// BMC is as from [Cluster.BMCAddress].
	BMC   string
	Rack  string
	Level string
	// Attributes include rack and level.
	Attributes map[string]string
	Address    netip.Addr
	MACs       []net.HardwareAddr
	CID        string
	// BootPath is the node's own, whatever the rules of bootPaths say.
	BootPath string
	Outlets  []NodeOutlet
}

// A NodeOutlet is where a node is plugged in.
type NodeOutlet struct {
	// PDU is the PDU's number in the node's rack, or its host name.
	PDU    string
	Outlet int
}

// Nodes returns all nodes of the inventory.
func (c *Cluster) Nodes() nodeset.Set { return c.inventory.Names }

// notInInventory returns those of the names that the inventory does not have in that spelling.
func (c *Cluster) notInInventory(names nodeset.Set) nodeset.Set {
	return names.Difference(c.inventory.Names)
}

// inInventory returns those of the nodes that the inventory has, and an error for the rest.
func (c *Cluster) inInventory(nodes nodeset.Set) (nodeset.Set, error) {
	known := nodes.Intersect(c.Nodes())
	if unknown := c.notInInventory(nodes); !unknown.IsEmpty() {
		return known, usagef("not in the inventory: %v; check the name, or add it to a NodeInventory", unknown)
	}
	return known, nil
}

// Node returns the node of exactly that name, as [Cluster.Select] gives it, and
// reports whether the inventory has the node.
func (c *Cluster) Node(name string) (Node, bool) {
	recorded := c.inventory.Node(name)
	if recorded == nil {
		return Node{}, false
	}
	node := Node{
		Name:       name,
		Host:       c.HostName(name),
		BMC:        c.BMCAddress(name),
		Rack:       recorded.Attributes["rack"],
		Level:      recorded.Attributes["level"],
		Attributes: maps.Clone(recorded.Attributes),
		Address:    recorded.Address,
		CID:        recorded.CID,
		BootPath:   recorded.BootPath,
	}
	for _, mac := range recorded.MACs {
		node.MACs = append(node.MACs, slices.Clone(mac))
	}
	for _, outlet := range recorded.Outlets {
		node.Outlets = append(node.Outlets, NodeOutlet(outlet))
	}
	return node, true
}

// Inventory returns the nodes in order. If some are not in the inventory, it
// returns the others, and a usage error.
func (c *Cluster) Inventory(nodes nodeset.Set) ([]Node, error) {
	known, err := c.inInventory(nodes)
	list := make([]Node, 0, known.Len())
	for name := range known.All() {
		node, _ := c.Node(name)
		list = append(list, node)
	}
	return list, err
}

// A Description is all that is known of a node without asking it.
type Description struct {
	Node
	Protected bool
	// Groups are those of the configured sources, each as @source:group.
	Groups []string
	// BootRules are the paths of the rules of bootPaths that match.
	BootRules []string
}

// Describe is [Cluster.Inventory] with what the rest of the configuration says. A
// group source may have to be asked; if that fails, all else is still returned.
func (c *Cluster) Describe(ctx context.Context, nodes nodeset.Set) ([]Description, error) {
	list, unknownErr := c.Inventory(nodes)
	nodes = nodes.Intersect(c.Nodes())
	groups, groupsErr := c.groupsByNode(ctx, nodes)
	protected, protectedErr := c.protected(ctx, nodes)
	if protectedErr != nil {
		protected = nodes // the gate refuses every change while it cannot tell what is protected
	}
	bootRules, rulesErr := c.bootRulesByNode(ctx, nodes)

	descriptions := make([]Description, len(list))
	for i, node := range list {
		descriptions[i] = Description{
			Node:      node,
			Protected: protected.Contains(node.Name),
			Groups:    groups[node.Name],
			BootRules: bootRules[node.Name],
		}
	}
	return descriptions, errors.Join(unknownErr, groupsErr, protectedErr, rulesErr)
}

// groupsByNode returns each node's [Description.Groups].
func (c *Cluster) groupsByNode(ctx context.Context, nodes nodeset.Set) (map[string][]string, error) {
	groups, err := c.GroupsOf(ctx, nodes)
	byNode := map[string][]string{}
	for _, group := range groups {
		for node := range group.Nodes.All() {
			byNode[node] = append(byNode[node], group.String())
		}
	}
	return byNode, err
}

// bootRulesByNode returns each node's [Description.BootRules].
func (c *Cluster) bootRulesByNode(ctx context.Context, nodes nodeset.Set) (map[string][]string, error) {
	byNode := map[string][]string{}
	var errs []error
	for _, rule := range c.settings.BootPaths {
		matched, err := c.Select(ctx, rule.Nodes)
		errs = append(errs, err)
		for node := range matched.Intersect(nodes).All() {
			byNode[node] = append(byNode[node], rule.Path)
		}
	}
	return byNode, errors.Join(errs...)
}

// An Attribute is one value of an attribute, and the nodes that have it.
type Attribute struct {
	Name  string
	Value string
	Nodes nodeset.Set
}

// Attributes returns the attributes of the nodes, sorted by name and value. Unknown
// nodes are treated as by [Cluster.Inventory].
func (c *Cluster) Attributes(nodes nodeset.Set) ([]Attribute, error) {
	type pair struct{ name, value string }
	known, err := c.inInventory(nodes)
	members := map[pair][]string{}
	for node := range known.All() {
		for name, value := range c.inventory.Node(node).Attributes {
			key := pair{name: name, value: value}
			members[key] = append(members[key], node)
		}
	}
	var attributes []Attribute
	for key, names := range members {
		attributes = append(attributes, Attribute{Name: key.name, Value: key.value, Nodes: nodeset.OfValid(names...)})
	}
	slices.SortFunc(attributes, func(a, b Attribute) int {
		return cmp.Or(compareNaturally(a.Name, b.Name), compareNaturally(a.Value, b.Value))
	})
	return attributes, err
}
