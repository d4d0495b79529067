package view

import (
	"strconv"
	"time"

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

// addCells adds the columns that follow the name of an attribute or a group.
func (m Members) addCells(row *render.Row) {
	row.Cell("COUNT", strconv.Itoa(m.Count))
	row.Cell("NODES", m.NodeSet.String())
}

// Attribute is the JSON of one value of an attribute.
type Attribute struct {
	Attribute string `json:"attribute"`
	Value     string `json:"value"`
	Members
}

func (a Attribute) cells(row *render.Row) {
	row.Cell("ATTRIBUTE", a.Attribute)
	row.Cell("VALUE", a.Value)
	a.addCells(row)
}

// Attributes is the result of node attrs.
func Attributes(attributes []cluster.Attribute) render.Result {
	rows := convert(attributes, func(a cluster.Attribute) Attribute {
		return Attribute{Attribute: a.Name, Value: a.Value, Members: membersOf(a.Nodes)}
	})
	result := list(rows)
	result.Nodes = unionOf(rows, func(a Attribute) nodeset.Set { return a.NodeSet })
	return result
}

// NodeGroup is the JSON of a group.
type NodeGroup struct {
	Source string `json:"source"`
	Group  string `json:"group"`
	Members
	SavedBy string    `json:"savedBy,omitempty"`
	SavedAt time.Time `json:"savedAt,omitzero"`
	Note    string    `json:"note,omitempty"`
}

func (g NodeGroup) cells(row *render.Row) {
	row.Cell("SOURCE", g.Source)
	row.Cell("GROUP", g.Group)
	g.addCells(row)
	row.Cell("SAVED BY?", g.SavedBy)
	row.Cell("SAVED AT?", textIf(!g.SavedAt.IsZero(), localTime(g.SavedAt)))
	row.Cell("NOTE?", g.Note)
}

// Groups is the result of node groups.
func Groups(groups []cluster.Group) render.Result {
	rows := convert(groups, func(g cluster.Group) NodeGroup {
		return NodeGroup{Source: g.Source, Group: g.Name, Members: membersOf(g.Nodes), SavedBy: g.SavedBy, SavedAt: g.SavedAt, Note: g.Note}
	})
	result := list(rows)
	result.Nodes = unionOf(rows, func(g NodeGroup) nodeset.Set { return g.NodeSet })
	return result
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
	table := render.NewTable("RACK", "LEVEL", "NODES")
	for i, rack := range racks {
		rows[i] = Rack{Rack: rack.Name, Members: membersOf(rack.Nodes)}
		for _, level := range rack.Levels {
			rows[i].Levels = append(rows[i].Levels, RackLevel{Level: level.Level, Members: membersOf(level.Nodes)})
			table.Add(rack.Name, level.Level, level.Nodes.String())
		}
	}
	nodes := unionOf(rows, func(r Rack) nodeset.Set { return r.NodeSet })
	return render.Result{Value: rows, Table: table, Nodes: nodes}
}
