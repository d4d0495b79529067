package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// A Node is what the inventory and the naming rules say of one machine. It is the
// caller's own copy. What is not recorded is zero.
type Node struct {
	Name string
	// Host and BMC are as from [Cluster.HostName] and [Cluster.BMCAddress].
	Host, BMC   string
	Rack, Level string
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
	PDU    string // its number in the node's rack, or its host name
	Outlet int
}

// Node returns the node of exactly that name, as [Cluster.Select] gives it.
func (c *Cluster) Node(name string) (_ Node, ok bool) {
	n := c.inventory.Node(name)
	if n == nil {
		return Node{}, false
	}
	node := Node{
		Name: name, Host: c.HostName(name), BMC: c.BMCAddress(name), Rack: n.Attributes["rack"], Level: n.Attributes["level"],
		Attributes: maps.Clone(n.Attributes), Address: n.Address, CID: n.CID, BootPath: n.BootPath,
	}
	for _, mac := range n.MACs {
		node.MACs = append(node.MACs, slices.Clone(mac))
	}
	for _, outlet := range n.Outlets {
		node.Outlets = append(node.Outlets, NodeOutlet(outlet))
	}
	return node, true
}

// known returns those of the nodes that the inventory has, and an error for the rest.
func (c *Cluster) known(nodes nodeset.Set) (_ nodeset.Set, err error) {
	if strangers := nodes.Difference(c.Nodes()); !strangers.IsEmpty() {
		err = fault.Errorf(fault.Usage, "not in the inventory: %v; check the name, or add it to a NodeInventory", strangers)
	}
	return nodes.Intersect(c.Nodes()), err
}

// Inventory returns the nodes in order. If some are not in the inventory, it
// returns the others, and a usage error.
func (c *Cluster) Inventory(nodes nodeset.Set) ([]Node, error) {
	nodes, err := c.known(nodes)
	list := make([]Node, 0, nodes.Len())
	for name := range nodes.All() {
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
	list, unknown := c.Inventory(nodes)
	nodes = nodes.Intersect(c.Nodes())
	groups, groupsErr := c.GroupsOf(ctx, nodes)
	protected, protectedErr := c.protected(ctx, nodes)
	err := errors.Join(unknown, groupsErr, protectedErr)
	memberships, paths := map[string][]string{}, map[string][]string{}
	for _, group := range groups {
		for name := range group.Nodes.All() {
			memberships[name] = append(memberships[name], group.String())
		}
	}
	for _, rule := range c.settings.BootPaths {
		matched, ruleErr := c.Select(ctx, rule.Nodes)
		for name := range matched.Intersect(nodes).All() {
			paths[name] = append(paths[name], rule.Path)
		}
		err = errors.Join(err, ruleErr)
	}
	descriptions := make([]Description, len(list))
	for i, node := range list {
		// The gate refuses every change while it cannot tell what is protected.
		descriptions[i] = Description{node, protectedErr != nil || protected.Contains(node.Name), memberships[node.Name], paths[node.Name]}
	}
	return descriptions, err
}

// An Attribute is one value of an attribute, and the nodes that have it.
type Attribute struct {
	Name, Value string
	Nodes       nodeset.Set
}

// Attributes returns those of the nodes, by name and value. Unknown nodes are
// treated as by [Cluster.Inventory].
func (c *Cluster) Attributes(nodes nodeset.Set) ([]Attribute, error) {
	nodes, err := c.known(nodes)
	members := map[[2]string][]string{}
	for node := range nodes.All() {
		for name, value := range c.inventory.Node(node).Attributes {
			members[[2]string{name, value}] = append(members[[2]string{name, value}], node)
		}
	}
	var attributes []Attribute
	for pair, names := range members {
		attributes = append(attributes, Attribute{pair[0], pair[1], setOfKnown(names)})
	}
	slices.SortFunc(attributes, func(a, b Attribute) int {
		return cmp.Or(compareNaturally(a.Name, b.Name), compareNaturally(a.Value, b.Value))
	})
	return attributes, err
}

// A Rack is the nodes with one value of the attribute rack.
type Rack struct {
	Name  string
	Nodes nodeset.Set
	// Levels come lowest first, after any nodes that have none.
	Levels []RackLevel
}

// A RackLevel is one place in a rack, which a chassis fills with several nodes.
type RackLevel struct {
	Level string
	Nodes nodeset.Set
}

// Racks returns all racks, in natural order.
func (c *Cluster) Racks() (racks []Rack) {
	byName := c.inventory.ByAttribute("rack")
	for _, name := range slices.SortedFunc(maps.Keys(byName), compareNaturally) {
		rack, members := Rack{Name: name, Nodes: byName[name]()}, map[string][]string{}
		for node := range rack.Nodes.All() {
			level := c.inventory.Node(node).Attributes["level"]
			members[level] = append(members[level], node)
		}
		for _, level := range slices.SortedFunc(maps.Keys(members), compareNaturally) {
			rack.Levels = append(rack.Levels, RackLevel{level, setOfKnown(members[level])})
		}
		racks = append(racks, rack)
	}
	return racks
}

// Rack returns the rack of that name, or else the only one that differs from it
// just in case or padding.
func (c *Cluster) Rack(name string) (Rack, error) {
	var names []string
	var alike []Rack
	for _, rack := range c.Racks() {
		if names = append(names, rack.Name); rack.Name == name {
			return rack, nil
		} else if loose(rack.Name) == loose(name) {
			alike = append(alike, rack)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	return Rack{}, fault.Errorf(fault.Usage, "the inventory has no rack %q%s", name, config.Suggest(name, names))
}

// setOfKnown is for names that came out of a set, and so cannot be refused.
func setOfKnown(names []string) nodeset.Set {
	nodes, _ := nodeset.Of(names...)
	return nodes
}

// compareNaturally puts r2 before r10.
func compareNaturally(a, b string) int {
	const digits = "0123456789"
	for x, y := a, b; x != "" && y != ""; {
		m, n := len(x)-len(strings.TrimLeft(x, digits)), len(y)-len(strings.TrimLeft(y, digits))
		if m == 0 || n == 0 {
			m, n = 1, 1
		}
		p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
		if order := cmp.Or(len(p)-len(q), strings.Compare(p, q)); order != 0 {
			return order
		}
		if x, y = x[m:], y[n:]; (x == "") != (y == "") {
			return len(x) - len(y)
		}
	}
	return strings.Compare(a, b)
}
