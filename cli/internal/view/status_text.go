package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/status"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

type statusGroup = fanout.Group[*status.Node]

// printStatuses writes the result of node status for people.
//
// Each node gets a row, except that nodes with no fault and the same summary share a
// line. That line is outside the table, so that a long set of nodes does not push
// every verdict off the screen.
func printStatuses(p *render.Printer, results fanout.Results[*status.Node]) {
	if p.CSV {
		p.Table(render.TableOf(results, statusCells))
		printGaps(p, results)
		return
	}
	faultless := filter(results, func(r statusResult) bool {
		return r.Err == nil || r.Value.Verdict == status.Unconfirmed
	})
	groups := fanout.GroupBy(faultless, func(r statusResult) string { return r.Value.Summary })
	groups = filter(groups, func(g statusGroup) bool { return g.Nodes.Len() > 1 })
	grouped := unionOf(groups, func(g statusGroup) nodeset.Set { return g.Nodes })
	rows := filter(results, func(r statusResult) bool { return !grouped.Contains(r.Node) })

	if len(rows) > 0 {
		p.Table(render.TableOf(rows, statusCells))
	}
	for _, g := range groups {
		p.Linef("%v (%d): %s", g.Nodes, g.Nodes.Len(), g.First.Value.Summary)
	}
	if p.Wide {
		printEvidence(p, rows)
	}
	printFacts(p, results, func(r statusResult) []fact {
		switch {
		case grouped.Contains(r.Node): // a warning must not get lost with the row
			return checkFacts(r.Value)
		case p.Wide:
			return nil
		}
		return keyFacts(r.Node, r.Value)
	})
	printGaps(p, results)
}

// statusCells adds a node's columns. They are short, to leave the verdict its room on 80 columns.
func statusCells(r statusResult, row *render.Row) {
	n := cmp.Or(r.Value, &status.Node{}) // an empty table asks for its headers
	row.Cell("NODE", r.Node)
	row.Cell("SLURM?", readingCell(n.Slurm, slurmCell))
	row.Cell("POWER?", readingCell(n.Power, powerCell))
	row.Cell("HW?", healthCell(n.Health))
	row.Cell("SSH", readingCell(n.SSH, sshCell))
	row.Cell("CHECK?", readingCell(n.Checks, checksCell))
	row.Cell("IB?", readingCell(n.Fabric, linkCell))
	row.Cell("BOOT?", readingCell(n.Boot, bootCell))
	row.Cell("VERDICT", n.Summary)
}

// readingCell words a reading. The cell is "?" if the source failed, and empty if it was not asked.
func readingCell[T any](r status.Reading[T], word func(T) string) string {
	switch {
	case r.Known():
		return word(r.Value)
	case r.Asked:
		return "?"
	}
	return ""
}

func powerCell(s bmc.PowerState) string { return strings.ToLower(string(s)) }

var shortSeverities = map[bmc.Severity]string{bmc.OK: "ok", bmc.Warning: "warn", bmc.Critical: "crit"}

// healthCell shows a fault that was seen, even if another part of the health could not be read.
func healthCell(r status.Reading[bmc.Health]) string {
	if r.Value.Severity > bmc.OK {
		return shortSeverities[r.Value.Severity]
	}
	return readingCell(r, func(h bmc.Health) string { return shortSeverities[h.Severity] })
}

func sshCell(l status.Login) string {
	switch l.State {
	case status.SSHWorks:
		return "ok"
	case status.SSHClosed, status.SSHSilent:
		return "no"
	case status.SSHUntrusted:
		return "key"
	case status.SSHDenied:
		return "auth"
	}
	return ""
}

func checksCell(r check.Report) string {
	switch r.Verdict() {
	case check.OK:
		return "ok"
	case check.Warning:
		return "warn"
	case check.Failed:
		return "fail"
	}
	return textIf(len(r.Findings) > 0, "?")
}

func linkCell(links []fabric.Link) string {
	switch worstLink(links) {
	case fabric.Active:
		return "up"
	case fabric.Down:
		return "down"
	}
	return "init"
}

func slurmCell(n *slurm.Node) string {
	if n == nil {
		return ""
	}
	state := n.State
	word := string(state.Base)
	switch {
	case state.Has(slurm.Drain):
		word = "drain"
	case state.Has(slurm.Fail):
		word = "fail"
	case state.Has(slurm.Maintenance) && state.Base != slurm.Down:
		word = "maint"
	case state.Base == slurm.Allocated:
		word = "alloc"
	}
	if state.Has(slurm.NotResponding) {
		word += "*"
	}
	return word
}

func bootCell(b provision.BootState) string {
	switch {
	case b.Once != "":
		return "once"
	case b.Persistent != "":
		return "always"
	}
	return ""
}

// maxGapCauses is the number of errors that are shown for one source, unless the output
// is wide. Errors often name a node's own address, and so rarely fall together.
const maxGapCauses = 3

// printGaps says on stderr which sources failed for which nodes, and why.
func printGaps(p *render.Printer, results fanout.Results[*status.Node]) {
	gapsOf := verdictGaps
	if p.Wide {
		gapsOf = allGaps
	}
	var bySource grouper[string]
	var byCause grouper[StatusGap]
	for _, r := range results {
		for _, gap := range gapsOf(r.Value) {
			bySource.add(gap.Source, r.Node)
			byCause.add(gap, r.Node)
		}
	}
	allCauses := byCause.groups()
	for _, source := range bySource.groups() {
		causes := filter(allCauses, func(g nodeset.Group[StatusGap]) bool { return g.Key.Source == source.Key })
		for i, cause := range causes {
			if i == maxGapCauses && !p.Wide {
				p.ErrLine(fmt.Sprintf("%s unknown for %v in all; -o wide says why", source.Key, source.Nodes))
				break
			}
			p.ErrLine(fmt.Sprintf("%s unknown for %v: %s", source.Key, cause.Nodes, cause.Key.Error))
		}
	}
}
