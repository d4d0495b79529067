package provision

import "github.com/clusterctl/clusterctl/nodeset"

// A DHCPHost is a declaration, and the node that it is an interface of, if any.
type DHCPHost struct {
	Node        string
	Declaration DHCPDeclaration
}

// Hosts returns every declaration: those of the inventory's nodes in their order,
// and then the others in the order of reading.
func (c *DHCPConfig) Hosts() []DHCPHost {
	owners := c.owners()
	hosts := make([]DHCPHost, 0, len(c.Declarations))
	for node := range c.server.Nodes.All() {
		for _, i := range c.related(node) {
			if owners[i] == node {
				hosts = append(hosts, DHCPHost{Node: node, Declaration: c.Declarations[i]})
			}
		}
	}
	for i, owner := range owners {
		if owner == "" {
			hosts = append(hosts, DHCPHost{Declaration: c.Declarations[i]})
		}
	}
	return hosts
}

// HostsOf returns what [DHCPConfig.Of] gives for each node, and the nodes for which
// that is nothing.
func (c *DHCPConfig) HostsOf(nodes nodeset.Set) (hosts []DHCPHost, undeclared nodeset.Set) {
	for node := range nodes.All() {
		for _, d := range c.Of(node) {
			hosts = append(hosts, DHCPHost{Node: node, Declaration: d})
		}
	}
	return hosts, nodes.Filter(func(node string) bool { return len(c.related(node)) == 0 })
}
