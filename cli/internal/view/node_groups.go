package view

import (
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// Members is the JSON of the nodes that share an attribute, a group or a place.
type Members struct {
	Count   int         `json:"count"`
	NodeSet nodeset.Set `json:"nodeset"`
}

func membersOf(nodes nodeset.Set) Members { return Members{Count: nodes.Len(), NodeSet: nodes} }

// membersTable is the result whose rows each have two keys and then some nodes.
func membersTable[T, Row any](items []T, row func(T) (Row, [2]string, nodeset.Set), headers ...string) render.Result {
	rows := make([]Row, len(items))
	sets := make([]nodeset.Set, len(items))
	table := render.NewTable(append(headers, "COUNT", "NODES")...)
	for i, item := range items {
		var keys [2]string
		rows[i], keys, sets[i] = row(item)
		table.Add(keys[0], keys[1], strconv.Itoa(sets[i].Len()), sets[i].String())
	}
	return render.Result{Value: rows, Table: table, Nodes: new(nodeset.Set{}.Union(sets...))}
}

// Attribute is the JSON of one value of an attribute.
type Attribute struct {
	Attribute string `json:"attribute"`
	Value     string `json:"value"`
	Members
}

// Attributes is the result of node attrs.
func Attributes(attributes []cluster.Attribute) render.Result {
	return membersTable(attributes, func(a cluster.Attribute) (Attribute, [2]string, nodeset.Set) {
		return Attribute{
			Attribute: a.Name,
			Value:     a.Value,
			Members:   membersOf(a.Nodes),
		}, [2]string{a.Name, a.Value}, a.Nodes
	}, "ATTRIBUTE", "VALUE")
}

// NodeGroup is the JSON of a group.
type NodeGroup struct {
	Source string `json:"source"`
	Group  string `json:"group"`
	Members
}

// Groups is the result of node groups.
func Groups(groups []cluster.Group) render.Result {
	return membersTable(groups, func(g cluster.Group) (NodeGroup, [2]string, nodeset.Set) {
		return NodeGroup{
			Source:  g.Source,
			Group:   g.Name,
			Members: membersOf(g.Nodes),
		}, [2]string{g.Source, g.Name}, g.Nodes
	}, "SOURCE", "GROUP")
}

// Rack is the JSON of a rack.
type Rack struct {
	Rack string `json:"rack"`
	Members
	Levels []RackLevel `json:"levels"`
}

// RackLevel is the JSON of one place in a rack.
type RackLevel struct {
	Level string `json:"level"`
	Members
}

// Racks is the result of node rack.
func Racks(racks []cluster.Rack) render.Result {
	rows := make([]Rack, len(racks))
	sets := make([]nodeset.Set, len(racks))
	table := render.NewTable("RACK", "LEVEL", "NODES")
	for i, rack := range racks {
		rows[i] = Rack{Rack: rack.Name, Members: membersOf(rack.Nodes)}
		sets[i] = rack.Nodes
		for _, level := range rack.Levels {
			rows[i].Levels = append(rows[i].Levels, RackLevel{Level: level.Level, Members: membersOf(level.Nodes)})
			table.Add(rack.Name, level.Level, level.Nodes.String())
		}
	}
	return render.Result{Value: rows, Table: table, Nodes: new(nodeset.Set{}.Union(sets...))}
}
