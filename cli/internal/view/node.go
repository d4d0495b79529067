package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// InventoryNode is the JSON of a node of the inventory.
type InventoryNode struct {
	Node       string            `json:"node"`
	Host       string            `json:"host"`
	Address    string            `json:"address,omitempty"`
	BMC        string            `json:"bmc,omitempty"`
	Rack       string            `json:"rack,omitempty"`
	Level      string            `json:"level,omitempty"`
	Attributes map[string]string `json:"attributes"`
	MACs       []string          `json:"macs"`
	CID        string            `json:"cid,omitempty"`
	BootPath   string            `json:"bootPath,omitempty"`
	Outlets    []NodeOutlet      `json:"outlets"`
}

// NodeOutlet is the JSON of where a node is plugged in.
type NodeOutlet struct {
	PDU    string `json:"pdu"`
	Outlet int    `json:"outlet"`
}

func newInventoryNode(n cluster.Node) InventoryNode {
	row := InventoryNode{
		Node:       n.Name,
		Host:       n.Host,
		Address:    addressText(n.Address),
		BMC:        n.BMC,
		Rack:       n.Rack,
		Level:      n.Level,
		Attributes: n.Attributes,
		CID:        n.CID,
		BootPath:   n.BootPath,
	}
	for _, mac := range n.MACs {
		row.MACs = append(row.MACs, mac.String())
	}
	for _, outlet := range n.Outlets {
		row.Outlets = append(row.Outlets, NodeOutlet(outlet))
	}
	return row
}

func (n InventoryNode) cells(row *render.Row) {
	row.Cell("NODE", n.Node)
	row.Cell("+HOST", n.Host)
	row.Cell("RACK?", n.Rack)
	row.Cell("LEVEL?", n.Level)
	row.Cell("ADDRESS?", n.Address)
	row.Cell("BMC?", n.BMC)
	row.Cell("+MACS?", commas(n.MACs))
	row.Cell("+CID?", n.CID)
	row.Cell("+BOOT PATH?", n.BootPath)
	row.Cell("ATTRIBUTES?", commas(n.otherAttributes()))
}

// otherAttributes returns NAME=VALUE for the attributes that have no column of their own.
func (n InventoryNode) otherAttributes() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(n.Attributes)) {
		if name != "rack" && name != "level" {
			pairs = append(pairs, name+"="+n.Attributes[name])
		}
	}
	return pairs
}

// foldNames returns the names as a set, or nil if one of them cannot be part of a set.
func foldNames(names []string) *nodeset.Set {
	nodes, err := nodeset.Of(names...)
	if err != nil {
		return nil
	}
	return &nodes
}

// InventoryNodes is the result of node list.
func InventoryNodes(nodes []cluster.Node) render.Result {
	result := list(convert(nodes, newInventoryNode))
	names := convert(nodes, func(n cluster.Node) string { return n.Name })
	result.Nodes = foldNames(names)
	return result
}

// NodeDescription is the JSON of all that is known of a node.
type NodeDescription struct {
	InventoryNode
	BootRules []string `json:"bootRules"`
	Groups    []string `json:"groups"`
	Protected bool     `json:"protected"`
}

// NodeDescriptions is the result of node describe.
func NodeDescriptions(nodes []cluster.Description) render.Result {
	rows := make([]NodeDescription, len(nodes))
	names := make([]string, len(nodes))
	for i, d := range nodes {
		rows[i] = NodeDescription{
			InventoryNode: newInventoryNode(d.Node),
			BootRules:     d.BootRules,
			Groups:        d.Groups,
			Protected:     d.Protected,
		}
		names[i] = d.Name
	}
	return render.Result{
		Value: rows,
		Nodes: foldNames(names),
		Text: func(p *render.Printer) {
			for i, d := range rows {
				if i > 0 {
					p.Line("")
				}
				d.print(p)
			}
		},
	}
}

// print writes the node's name, and below it each field that has a value.
func (d NodeDescription) print(p *render.Printer) {
	// A field with several values has its label only on the first line.
	field := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				p.Linef("  %-12s%s", label, value)
				label = ""
			}
		}
	}
	var outlets []string
	for _, o := range d.Outlets {
		outlets = append(outlets, fmt.Sprintf("PDU %s, outlet %d", o.PDU, o.Outlet))
	}
	p.Line(d.Node)
	if d.Protected {
		field("Protected", "yes: a change needs --force")
	}
	field("Host", d.Host)
	field("Address", d.Address)
	field("MACs", d.MACs...)
	field("BMC", d.BMC)
	field("Rack", d.Rack)
	field("Level", d.Level)
	field("Outlets", outlets...)
	field("CID", d.CID)
	field("Boot path", cmp.Or(d.BootPath, strings.Join(d.BootRules, " or ")))
	field("Attributes", d.otherAttributes()...)
	field("Groups", strings.Join(d.Groups, " "))
}

// NodeName is the JSON of a node's host or BMC name.
type NodeName struct {
	Node string `json:"node"`
	Name string `json:"name"`
}

// NodeNames is the result of node fqdn: bare names, for other programs to take.
func NodeNames(rows []NodeName) render.Result {
	names := make([]string, len(rows))
	table := render.NewTable("NODE", "NAME")
	for i, row := range rows {
		names[i] = row.Name
		table.Add(row.Node, row.Name)
	}
	return render.Result{
		Value: rows,
		Nodes: foldNames(names),
		Text: func(p *render.Printer) {
			if p.Wide || p.CSV {
				p.Table(table)
				return
			}
			for _, name := range names {
				p.Line(name)
			}
		},
	}
}
