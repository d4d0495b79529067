package cluster

import (
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// A Rack is the nodes with one value of the attribute rack.
type Rack struct {
	Name  string
	Nodes nodeset.Set
	// Levels come lowest first, after any nodes that have no level.
	Levels []RackLevel
}

// A RackLevel is one place in a rack, which a chassis fills with several nodes.
type RackLevel struct {
	Level string
	Nodes nodeset.Set
}

// Racks returns all racks, in natural order.
func (c *Cluster) Racks() []Rack {
	nodesOf := c.inventory.ByAttribute("rack")
	var racks []Rack
	for _, name := range slices.SortedFunc(maps.Keys(nodesOf), compareNaturally) {
		nodes := nodesOf[name]()
		racks = append(racks, Rack{Name: name, Nodes: nodes, Levels: c.levelsOf(nodes)})
	}
	return racks
}

func (c *Cluster) levelsOf(nodes nodeset.Set) []RackLevel {
	members := map[string][]string{}
	for node := range nodes.All() {
		level := c.inventory.Node(node).Attributes["level"]
		members[level] = append(members[level], node)
	}
	var levels []RackLevel
	for _, level := range slices.SortedFunc(maps.Keys(members), compareNaturally) {
		levels = append(levels, RackLevel{Level: level, Nodes: nodeset.OfValid(members[level]...)})
	}
	return levels
}

// Rack returns the rack of that name, or else the only rack whose name differs
// just in case or padding.
func (c *Cluster) Rack(name string) (Rack, error) {
	var names []string
	var alike []Rack
	for _, rack := range c.Racks() {
		if rack.Name == name {
			return rack, nil
		}
		names = append(names, rack.Name)
		if looseName(rack.Name) == looseName(name) {
			alike = append(alike, rack)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	return Rack{}, usagef("the inventory has no rack %q%s", name, config.Suggest(name, names))
}
