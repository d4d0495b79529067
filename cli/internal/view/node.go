package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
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
		BMC:        n.BMC,
		Rack:       n.Rack,
		Level:      n.Level,
		Attributes: n.Attributes,
		MACs:       []string{},
		CID:        n.CID,
		BootPath:   n.BootPath,
		Outlets:    []NodeOutlet{},
	}
	if n.Address.IsValid() {
		row.Address = n.Address.String()
	}
	for _, mac := range n.MACs {
		row.MACs = append(row.MACs, mac.String())
	}
	for _, outlet := range n.Outlets {
		row.Outlets = append(row.Outlets, NodeOutlet(outlet))
	}
	return row
}

// otherAttributes are those that have no column of their own.
func (n InventoryNode) otherAttributes() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(n.Attributes)) {
		if name != "rack" && name != "level" {
			pairs = append(pairs, name+"="+n.Attributes[name])
		}
	}
	return pairs
}

// foldNames is nil if a name cannot be part of a set.
func foldNames(names []string) *nodeset.Set {
	if nodes, err := nodeset.Of(names...); err == nil {
		return &nodes
	}
	return nil
}

// InventoryNodes is the result of node list.
func InventoryNodes(nodes []cluster.Node) render.Result {
	rows := make([]InventoryNode, len(nodes))
	names := make([]string, len(nodes))
	table := render.NewTable("NODE", "+HOST", "RACK?", "LEVEL?", "ADDRESS?", "BMC?", "+MACS?", "+CID?", "+BOOT PATH?", "ATTRIBUTES?")
	for i, node := range nodes {
		n := newInventoryNode(node)
		rows[i] = n
		names[i] = n.Node
		table.Add(n.Node, n.Host, n.Rack, n.Level, n.Address, n.BMC, strings.Join(n.MACs, ","), n.CID, n.BootPath, strings.Join(n.otherAttributes(), ","))
	}
	return render.Result{Value: rows, Table: table, Nodes: foldNames(names)}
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

func (d NodeDescription) print(p *render.Printer) {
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

// Members is the JSON of the nodes that share an attribute, a group or a place.
type Members struct {
	Count   int         `json:"count"`
	NodeSet nodeset.Set `json:"nodeset"`
}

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

func membersOf(nodes nodeset.Set) Members { return Members{Count: nodes.Len(), NodeSet: nodes} }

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
			if p.Wide {
				p.Table(table)
			} else {
				render.Lines(names).Text(p)
			}
		},
	}
}

// Hardware is the JSON of what a node says of itself.
type Hardware struct {
	Node        string `json:"node"`
	Vendor      string `json:"vendor,omitempty"`
	Model       string `json:"model,omitempty"`
	Serial      string `json:"serial,omitempty"`
	BIOS        string `json:"bios,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Sockets     int    `json:"sockets,omitempty"`
	CPUs        int    `json:"cpus,omitempty"`
	MemoryBytes int64  `json:"memoryBytes,omitempty"`
	Error       string `json:"error,omitempty"`
}

// NodeHardware is the result of node hardware.
func NodeHardware(results fanout.Results[cluster.Hardware]) render.Result {
	ifKnown := func(n float64, format string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf(format, n)
	}
	return PerNode(results, func(r fanout.Result[cluster.Hardware]) (Hardware, []string) {
		h := r.Value
		row := Hardware{
			Node:        r.Node,
			Vendor:      h.Vendor,
			Model:       h.Model,
			Serial:      h.Serial,
			BIOS:        h.BIOS,
			CPU:         h.CPU,
			Sockets:     h.Sockets,
			CPUs:        h.CPUs,
			MemoryBytes: h.MemoryBytes,
			Error:       ErrorText(r.Err),
		}
		return row, []string{
			r.Node, h.Vendor, h.Model, h.Serial, h.BIOS, ifKnown(float64(h.MemoryBytes)/(1<<30), "%.1f GiB"),
			ifKnown(float64(h.Sockets), "%.0f"), ifKnown(float64(h.CPUs), "%.0f"), h.CPU, row.Error,
		}
	}, "NODE", "VENDOR", "MODEL", "SERIAL", "BIOS", "MEMORY", "+SOCKETS", "CPUS", "CPU", "ERROR?")
}
