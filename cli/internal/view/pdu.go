package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// PDU is the JSON of one PDU of a rack.
type PDU struct {
	Rack    string      `json:"rack"`
	Host    string      `json:"pdu"`
	Nodes   nodeset.Set `json:"nodes"`
	Assumed bool        `json:"assumed"`
}

// PDUs is the result of pdu list.
func PDUs(pdus []cluster.RackPDU) render.Result {
	rows := []PDU{}
	table := render.NewTable("RACK", "PDU", "NODES", "NOTE?")
	fed := []nodeset.Set{}
	for _, p := range pdus {
		var note string
		if p.Assumed {
			note = "no outlets recorded"
		}
		rows = append(rows, PDU(p))
		fed = append(fed, p.Nodes)
		table.Add(p.Rack, p.Host, p.Nodes.String(), note)
	}
	return render.Result{Value: rows, Table: table, Nodes: new(nodeset.Set{}.Union(fed...))}
}

// PDUStatus is the JSON of what a PDU says.
type PDUStatus struct {
	PDU     string         `json:"pdu"`
	Model   string         `json:"model,omitempty"`
	Watts   *float64       `json:"watts,omitempty"`
	Amps    []float64      `json:"amps"`
	Outlets []OutletStatus `json:"outlets"`
	Error   string         `json:"error,omitempty"`
}

// OutletStatus is the JSON of one outlet.
type OutletStatus struct {
	Number int            `json:"outlet"`
	Name   string         `json:"name"`
	State  pdu.PowerState `json:"state"`
	Nodes  nodeset.Set    `json:"nodes"`
}

// PDUStatuses is the result of pdu status: a table of PDUs, and one of outlets.
func PDUStatuses(results fanout.Results[pdu.Status]) render.Result {
	var rows []PDUStatus
	var fed []nodeset.Set
	load := render.NewTable("PDU", "MODEL", "WATTS", "AMPS", "ERROR?")
	outlets := render.NewTable("PDU", "OUTLET", "STATE", "NAME", "NODES")
	decimal := func(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
	for _, r := range results {
		row := PDUStatus{
			PDU:   r.Node,
			Model: r.Value.Model,
			Watts: r.Value.Watts,
			Amps:  r.Value.Amps,
			Error: ErrorText(r.Err),
		}
		for _, o := range r.Value.Outlets {
			row.Outlets = append(row.Outlets, OutletStatus(o))
			fed = append(fed, o.Nodes)
			outlets.Add(r.Node, strconv.Itoa(o.Number), string(o.State), o.Name, o.Nodes.String())
		}
		var watts string
		if row.Watts != nil {
			watts = decimal(*row.Watts)
		}
		var amps []string
		for _, phase := range row.Amps {
			amps = append(amps, decimal(phase))
		}
		rows = append(rows, row)
		load.Add(row.PDU, row.Model, watts, strings.Join(amps, "/"), row.Error)
	}
	return render.Result{
		Value: rows,
		Table: load,
		Nodes: new(nodeset.Set{}.Union(fed...)),
		Text: func(out *render.Printer) {
			if len(fed) > 0 {
				out.Line("")
				out.Table(outlets)
			}
		},
	}
}

// NodeOutlets is the JSON of an action on one node's outlets.
type NodeOutlets struct {
	Node    string         `json:"node"`
	Result  change.Outcome `json:"result"` // or unchanged
	Outlets []OutletChange `json:"outlets"`
	Error   string         `json:"error,omitempty"`
}

// OutletChange is the JSON of what became of one outlet.
type OutletChange struct {
	PDU    string            `json:"pdu"`
	Outlet int               `json:"outlet"`
	Before pdu.PowerState    `json:"before,omitempty"`
	Sent   []pdu.PowerAction `json:"sent"`
	After  pdu.PowerState    `json:"after,omitempty"`
}

// OutletChanges is the result of pdu outlet.
func OutletChanges(results fanout.Results[[]pdu.PowerChange]) render.Result {
	switched := func(r fanout.Result[[]pdu.PowerChange]) bool {
		return slices.ContainsFunc(r.Value, func(c pdu.PowerChange) bool { return c.Sent != nil })
	}
	result := PerNode(results, func(r fanout.Result[[]pdu.PowerChange]) (NodeOutlets, []string) {
		row := NodeOutlets{Node: r.Node, Result: change.OutcomeOf(r.Err), Error: ErrorText(r.Err)}
		if r.Err == nil && !switched(r) {
			row.Result = "unchanged"
		} else if r.Err != nil && switched(r) {
			row.Error = Explain(r.Err) // it says where the node was left
		}
		var outlets []string
		for _, c := range r.Value {
			row.Outlets = append(row.Outlets, OutletChange{
				PDU:    c.Outlet.PDU,
				Outlet: c.Outlet.Number,
				Before: c.Before,
				Sent:   c.Sent,
				After:  c.After,
			})
			story := []string{c.Outlet.String()}
			for _, action := range c.Sent {
				story = append(story, string(action))
			}
			if c.After != "" && (c.Sent == nil || r.Err != nil) {
				story = append(story, fmt.Sprintf("(is %s)", c.After))
			}
			outlets = append(outlets, strings.Join(story, " "))
		}
		return row, []string{row.Node, string(row.Result), strings.Join(outlets, ", "), row.Error}
	}, "NODE", "RESULT", "OUTLETS", "ERROR?")
	result.Changed = results.Nodes(switched)
	return result
}
