package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/repair"
)

// Repair is the JSON of provision repair.
type Repair struct {
	DryRun bool `json:"dryRun"`
	// ID is that of the run, if one began.
	ID    string       `json:"id,omitempty"`
	Nodes []RepairNode `json:"nodes"`
}

// RepairNode is the JSON of one node that was out of service.
type RepairNode struct {
	Node      string          `json:"node"`
	Reason    string          `json:"reason"`
	Found     []RepairFinding `json:"found"`
	FirstRung repair.Rung     `json:"firstRung,omitempty"`
	Tried     []repair.Rung   `json:"tried"`
	Remaining []RepairFinding `json:"remaining"`
	Outcome   repair.Outcome  `json:"outcome"`
	Why       string          `json:"why,omitempty"`
	Ticket    repair.Ticket   `json:"ticket,omitzero"`
}

// RepairFinding is the JSON of something that is amiss on a node.
type RepairFinding struct {
	Check    string `json:"check"`
	Severity string `json:"severity"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}

func newRepairFinding(f check.Finding) RepairFinding {
	return RepairFinding{Check: f.Check, Severity: f.Severity.String(), Evidence: f.Evidence, Remedy: f.Remedy.String()}
}

func newRepairNode(n repair.Node) RepairNode {
	return RepairNode{
		Node:      n.Name,
		Reason:    n.Reason,
		Found:     convert(n.Found, newRepairFinding),
		FirstRung: n.First,
		Tried:     n.Tried,
		Remaining: convert(n.Remaining, newRepairFinding),
		Outcome:   n.Outcome,
		Why:       n.Why,
		Ticket:    n.Ticket,
	}
}

// RepairPlan is the result of a dry run. Its nodes are those that would be worked on.
func RepairPlan(plan *repair.Plan) render.Result {
	rows := convert(plan.Nodes, newRepairNode)
	return repairResult(Repair{DryRun: true, Nodes: rows}, func(n RepairNode, row *render.Row) {
		row.Cell("FIRST RUNG", firstRungCell(n))
	})
}

func firstRungCell(n RepairNode) string {
	switch n.Outcome {
	case repair.LeftAlone:
		return "leave alone: " + n.Why
	case repair.LeftDrained:
		return "leave drained: " + n.Why
	case repair.Resumed:
		return "check only"
	default:
		return string(n.FirstRung)
	}
}

// NoRepair is the result if no node wants repair. For a timer's sake it shows nothing, unless this is
// a dry run or a person must act.
func NoRepair(plan *repair.Plan, dryRun bool) render.Result {
	result := Repairs(repair.Result{Nodes: plan.Nodes})
	if dryRun {
		result = RepairPlan(plan)
	}
	if len(plan.Nodes) == 0 || !dryRun && plan.Err() == nil {
		show := result.Text
		result.Text = func(out *render.Printer) {
			if out.CSV {
				show(out)
			}
		}
	}
	result.Outcomes = nil
	return result
}

// Repairs is the result of a repair. Its nodes are those that were worked on.
func Repairs(r repair.Result) render.Result {
	rows := convert(r.Nodes, newRepairNode)
	result := repairResult(Repair{ID: r.RunID, Nodes: rows}, func(n RepairNode, row *render.Row) {
		row.Cell("TRIED", strings.Join(convert(n.Tried, func(rung repair.Rung) string { return string(rung) }), ", "))
		row.Cell("REACHED", strings.TrimSuffix(string(n.Outcome)+": "+n.Why, ": "))
	})
	result.Outcomes = r.Errors()
	result.Changed = *result.Nodes
	return result
}

// repairResult returns a table whose last columns come from moreCells, with the findings below it.
func repairResult(value Repair, moreCells func(RepairNode, *render.Row)) render.Result {
	const longestReason = 48
	var worked []string
	for _, n := range value.Nodes {
		if n.Outcome != repair.LeftAlone {
			worked = append(worked, n.Node)
		}
	}
	nodes := nodeset.OfValid(worked...)
	text := func(out *render.Printer) {
		out.Table(render.TableOf(value.Nodes, func(n RepairNode, row *render.Row) {
			reason := n.Reason
			if !out.Wide && !out.CSV {
				reason = fault.Excerpt(reason, longestReason)
			}
			row.Cell("NODE", n.Node)
			row.Cell("REASON", reason)
			row.Cell("FOUND", foundCell(n))
			moreCells(n, row)
		}))
		var lines []string
		for _, n := range value.Nodes {
			lines = append(lines, repairDetails(n, out.Wide)...)
		}
		if len(lines) > 0 {
			out.Line("")
		}
		for _, line := range lines {
			out.Line(line)
		}
	}
	return render.Result{Value: value, Text: text, Nodes: &nodes}
}

// foundCell names the checks that have findings. The evidence is below the table.
func foundCell(n RepairNode) string {
	var names []string
	for _, f := range n.Found {
		if !slices.Contains(names, f.Check) {
			names = append(names, f.Check)
		}
	}
	if n.Outcome == repair.LeftAlone {
		return strings.Join(names, ", ")
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}

// repairDetails returns the lines on one node that come below the table.
func repairDetails(n RepairNode, withTicket bool) []string {
	var lines []string
	add := func(words ...string) {
		words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
		lines = append(lines, n.Node+": "+strings.Join(words, " "))
	}
	for _, f := range n.Found {
		add(f.Check+":", f.Evidence, "("+f.Severity+")")
	}
	for _, f := range n.Remaining {
		add("afterwards:", f.Check+":", f.Evidence, "("+f.Severity+")")
	}
	if !withTicket || n.Outcome != repair.LeftDrained || len(n.Tried) == 0 {
		return lines
	}
	add("machine:", n.Ticket.Model, "serial", cmp.Or(n.Ticket.Serial, "unknown"))
	for _, part := range n.Ticket.Parts {
		add("part:", part.Name, part.Model, labelled("part number", part.PartNumber), labelled("serial", part.Serial),
			labelled("-", part.Problem))
	}
	for _, line := range n.Ticket.Log {
		add("log:", line)
	}
	return lines
}

// labelled returns the value behind its label, or nothing for an empty value.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}
