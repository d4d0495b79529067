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

func (p PDU) cells(row *render.Row) {
	row.Cell("RACK", p.Rack)
	row.Cell("PDU", p.Host)
	row.Cell("NODES", p.Nodes.String())
	row.Cell("NOTE?", textIf(p.Assumed, "no outlets recorded"))
}

// PDUs is the result of pdu list.
func PDUs(pdus []cluster.RackPDU) render.Result {
	rows := convert(pdus, func(p cluster.RackPDU) PDU { return PDU(p) })
	result := list(rows)
	result.Nodes = unionOf(rows, func(p PDU) nodeset.Set { return p.Nodes })
	return result
}

// PDUStatus is the JSON of what a PDU says.
type PDUStatus struct {
	PDU      string         `json:"pdu"`
	Model    string         `json:"model,omitempty"`
	Watts    *float64       `json:"watts,omitempty"`
	Amps     []float64      `json:"amps"` // by phase
	BankAmps []float64      `json:"bankAmps,omitempty"`
	Outlets  []OutletStatus `json:"outlets"`
	Error    string         `json:"error,omitempty"`
}

// OutletStatus is the JSON of one outlet.
type OutletStatus struct {
	Number int            `json:"outlet"`
	Name   string         `json:"name"`
	State  pdu.PowerState `json:"state"`
	Nodes  nodeset.Set    `json:"nodes"`
}

func newPDUStatus(r fanout.Result[pdu.Status]) PDUStatus {
	s := PDUStatus{
		PDU:      r.Node,
		Model:    r.Value.Model,
		Watts:    r.Value.Watts,
		Amps:     r.Value.Amps,
		BankAmps: r.Value.BankAmps,
		Error:    ErrorText(r.Err),
	}
	for _, o := range r.Value.Outlets {
		s.Outlets = append(s.Outlets, OutletStatus(o))
	}
	return s
}

func (s PDUStatus) cells(row *render.Row) {
	row.Cell("PDU", s.PDU)
	row.Cell("MODEL", s.Model)
	row.Cell("WATTS", ifSet(s.Watts, decimal))
	row.Cell("AMPS", strings.Join(convert(s.Amps, decimal), "/"))
	row.Cell("BANK AMPS?", strings.Join(convert(s.BankAmps, decimal), "/"))
	row.Cell("ERROR?", s.Error)
}

// outletSheet joins the two tables of pdu status: each outlet has a row, with the cells of its PDU.
func outletSheet(pdus []PDUStatus) *render.Table {
	type line struct {
		pdu    PDUStatus
		outlet OutletStatus
	}
	var lines []line
	for _, s := range pdus {
		if len(s.Outlets) == 0 {
			lines = append(lines, line{pdu: s})
		}
		for _, o := range s.Outlets {
			lines = append(lines, line{pdu: s, outlet: o})
		}
	}
	return render.TableOf(lines, func(l line, row *render.Row) {
		l.pdu.cells(row)
		row.Cell("OUTLET", unlessZero(l.outlet.Number))
		row.Cell("STATE", string(l.outlet.State))
		row.Cell("NAME", l.outlet.Name)
		row.Cell("NODES", l.outlet.Nodes.String())
	})
}

// PDUStatuses is the result of pdu status: a table of the PDUs, and a table of their
// outlets. Its nodes are those that the outlets feed.
func PDUStatuses(results fanout.Results[pdu.Status]) render.Result {
	rows := convert(results, newPDUStatus)
	var outlets []OutletStatus
	outletTable := render.NewTable("PDU", "OUTLET", "STATE", "NAME", "NODES")
	for _, s := range rows {
		for _, o := range s.Outlets {
			outlets = append(outlets, o)
			outletTable.Add(s.PDU, strconv.Itoa(o.Number), string(o.State), o.Name, o.Nodes.String())
		}
	}
	result := list(rows)
	result.Nodes = unionOf(outlets, func(o OutletStatus) nodeset.Set { return o.Nodes })
	result.Table = nil
	result.Text = func(p *render.Printer) {
		if p.CSV {
			p.Table(outletSheet(rows))
			return
		}
		p.Table(render.TableOf(rows, PDUStatus.cells))
		if len(outlets) > 0 {
			p.Line("")
			p.Table(outletTable)
		}
	}
	return result
}

// NodeOutlets is the JSON of an action on one node's outlets.
type NodeOutlets struct {
	Node    string         `json:"node"`
	Result  change.Outcome `json:"result"` // or unchanged
	Outlets []OutletChange `json:"outlets"`
	Error   string         `json:"error,omitempty"`

	// summaries say in words what became of each outlet, for the table.
	summaries []string
}

// OutletChange is the JSON of what became of one outlet.
type OutletChange struct {
	PDU    string            `json:"pdu"`
	Outlet int               `json:"outlet"`
	Before pdu.PowerState    `json:"before,omitempty"`
	Sent   []pdu.PowerAction `json:"sent"`
	After  pdu.PowerState    `json:"after,omitempty"`
}

type outletsResult = fanout.Result[[]pdu.PowerChange]

// anySwitched reports whether an action was sent to any of a node's outlets.
func anySwitched(r outletsResult) bool {
	return slices.ContainsFunc(r.Value, func(c pdu.PowerChange) bool { return c.Sent != nil })
}

func newNodeOutlets(r outletsResult) NodeOutlets {
	n := NodeOutlets{Node: r.Node, Result: change.OutcomeOf(r.Err), Error: ErrorText(r.Err)}
	if anySwitched(r) {
		n.Error = fullErrorText(r.Err)
	} else if r.Err == nil {
		n.Result = "unchanged"
	}
	for _, c := range r.Value {
		n.Outlets = append(n.Outlets, OutletChange{
			PDU:    c.Outlet.PDU,
			Outlet: c.Outlet.Number,
			Before: c.Before,
			Sent:   c.Sent,
			After:  c.After,
		})
		n.summaries = append(n.summaries, outletSummary(c, r.Err))
	}
	return n
}

// outletSummary names an outlet and the actions that were sent to it. It adds the
// outlet's state if the actions do not tell it: when nothing was sent, or after an error.
func outletSummary(c pdu.PowerChange, nodeErr error) string {
	words := []string{c.Outlet.String()}
	for _, action := range c.Sent {
		words = append(words, string(action))
	}
	if c.After != "" && (c.Sent == nil || nodeErr != nil) {
		words = append(words, fmt.Sprintf("(is %s)", c.After))
	}
	return strings.Join(words, " ")
}

func (n NodeOutlets) cells(row *render.Row) {
	row.Cell("NODE", n.Node)
	row.Cell("RESULT", string(n.Result))
	row.Cell("OUTLETS", strings.Join(n.summaries, ", "))
	row.Cell("ERROR?", n.Error)
}

// OutletChanges is the result of pdu outlet.
func OutletChanges(results fanout.Results[[]pdu.PowerChange]) render.Result {
	result := perNode(results, newNodeOutlets)
	result.Changed = results.Nodes(anySwitched)
	return result
}
