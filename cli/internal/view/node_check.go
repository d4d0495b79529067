package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
)

// NodeCheck is the JSON of what the checks have found on one node.
type NodeCheck struct {
	Node     string          `json:"node"`
	Verdict  string          `json:"verdict"`
	Findings []StatusFinding `json:"findings"`
	Error    string          `json:"error,omitempty"`
}

// NodeChecks is the result of node check. With failedOnly it shows only the findings that
// failed, and only the nodes that have one or could not be asked.
func NodeChecks(results fanout.Results[check.Report], failedOnly bool) render.Result {
	// For @last, a node that is unfit has failed too.
	outcomes := slices.Clone(results)
	var shown fanout.Results[check.Report]
	for i, r := range results {
		outcomes[i].Err = cmp.Or(r.Err, r.Value.Err())
		if failedOnly {
			r.Value.Findings = r.Value.With(check.Failed)
		}
		if !failedOnly || outcomes[i].Err != nil {
			shown = append(shown, r)
		}
	}
	nodes := shown.Nodes(func(fanout.Result[check.Report]) bool { return true })
	return render.Result{
		Value:    convert(shown, newNodeCheck),
		Text:     func(p *render.Printer) { printFindings(p, shown) },
		Nodes:    &nodes,
		Outcomes: outcomes.Errors(),
		Metrics:  checkMetrics(results),
		Groups:   NodesOfGroups(fanout.GroupBy(results, faultsOf)),
	}
}

// faultsOf returns a text that is equal for the nodes on which the same checks have warned or failed.
func faultsOf(r fanout.Result[check.Report]) string {
	var faults []string
	for _, f := range r.Value.Findings {
		if f.Severity >= check.Warning {
			faults = append(faults, f.Check+" "+f.Severity.String())
		}
	}
	return fmt.Sprint(r.Err == nil, slices.Compact(faults))
}

func newNodeCheck(r fanout.Result[check.Report]) NodeCheck {
	return NodeCheck{
		Node:     r.Node,
		Verdict:  r.Value.Verdict().String(),
		Findings: convert(r.Value.Findings, newStatusFinding),
		Error:    ErrorText(r.Err),
	}
}

// printFindings writes each distinct finding once, the worst first.
func printFindings(p *render.Printer, results fanout.Results[check.Report]) {
	var byFinding grouper[check.Finding]
	for _, r := range results {
		for _, f := range r.Value.Findings {
			byFinding.add(f, r.Node)
		}
	}
	groups := byFinding.groups()
	slices.SortStableFunc(groups, func(a, b nodeset.Group[check.Finding]) int {
		return cmp.Or(cmp.Compare(b.Key.Severity, a.Key.Severity), cmp.Compare(a.Key.Check, b.Key.Check))
	})
	if len(groups) > 0 || p.CSV {
		p.Table(render.TableOf(groups, findingCells))
	}
	printFailures(p, results, func(r fanout.Result[check.Report]) string { return ErrorText(r.Err) })
}

func findingCells(g nodeset.Group[check.Finding], row *render.Row) {
	remedy := ""
	if g.Key.Severity >= check.Warning {
		remedy = g.Key.Remedy.String()
	}
	row.Cell("CHECK", g.Key.Check)
	row.Cell("SEVERITY", g.Key.Severity.String())
	row.Cell("REMEDY?", remedy)
	row.Cell("+COUNT", strconv.Itoa(g.Nodes.Len()))
	row.Cell("NODES", g.Nodes.String())
	row.Cell("EVIDENCE", g.Key.Evidence)
}

// CheckDescription is the JSON of a check that can be run.
type CheckDescription struct {
	Name        string `json:"name"`
	Enabled     bool   `json:"enabled"`
	Description string `json:"description,omitempty"`
	// Off is why the check is not enabled.
	Off string `json:"off,omitempty"`
}

func (d CheckDescription) cells(row *render.Row) {
	row.Cell("CHECK", d.Name)
	row.Cell("ENABLED", yesOrNo(d.Enabled))
	row.Cell("PASSES IF", d.Description)
	row.Cell("+OFF BECAUSE?", d.Off)
}

// CheckList is the result of node check --list.
func CheckList(checks []check.Check) render.Result {
	return list(convert(checks, func(c check.Check) CheckDescription {
		return CheckDescription{Name: c.Name, Enabled: c.Off == nil, Description: c.Description, Off: ErrorText(c.Off)}
	}))
}
