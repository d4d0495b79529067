package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/status"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// printStatuses gives each node a row, except that those with no fault share a line, outside
// the table so that their long set does not push every verdict off the screen.
func printStatuses(p *render.Printer, results fanout.Results[*status.Node]) {
	faulty := func(r statusResult) bool { return r.Err != nil && r.Value.Verdict != status.Unconfirmed }
	alike := fanout.GroupBy(slices.DeleteFunc(slices.Clone(results), faulty), func(r statusResult) string {
		return r.Value.Summary
	})
	alike = slices.DeleteFunc(alike, func(g fanout.Group[*status.Node]) bool { return g.Nodes.Len() == 1 })
	rows := slices.DeleteFunc(slices.Clone(results), func(r statusResult) bool {
		return slices.ContainsFunc(alike, func(g fanout.Group[*status.Node]) bool { return g.Nodes.Contains(r.Node) })
	})
	if len(rows) > 0 {
		p.Table(statusTable(rows))
	}
	for _, g := range alike {
		p.Linef("%v (%d): %s", g.Nodes, g.Nodes.Len(), g.First.Value.Summary)
	}
	if p.Wide {
		printEvidence(p, rows)
	} else {
		printClues(p, rows)
	}
	printGaps(p, results)
}

func statusTable(rows fanout.Results[*status.Node]) *render.Table {
	table := render.NewTable("NODE", "SLURM?", "POWER?", "HW?", "SSH", "IB?", "BOOT?", "VERDICT")
	for _, r := range rows {
		n := r.Value
		table.Add(r.Node,
			readingCell(n.Slurm, slurmCell),
			readingCell(n.Power, func(s bmc.PowerState) string { return strings.ToLower(string(s)) }),
			readingCell(n.Health, func(h bmc.Health) string { return healthCells[h.Severity] }),
			readingCell(n.SSH, func(l status.Login) string { return sshCells[l.State] }),
			readingCell(n.Fabric, func(l []fabric.Link) string { return cmp.Or(linkCells[worstLink(l)], "init") }),
			readingCell(n.Boot, bootCell), n.Summary)
	}
	return table
}

// The cells are short, to leave the verdict its room on 80 columns.
var (
	healthCells = map[bmc.Severity]string{bmc.OK: "ok", bmc.Warning: "warn", bmc.Critical: "crit"}
	linkCells   = map[fabric.LinkState]string{fabric.Active: "up", fabric.Down: "down"}
	sshCells    = map[status.SSHState]string{
		status.SSHWorks: "ok", status.SSHClosed: "no", status.SSHSilent: "no", status.SSHUntrusted: "key", status.SSHDenied: "auth",
	}
)

func readingCell[T any](r status.Reading[T], word func(T) string) string {
	switch {
	case r.Known():
		return word(r.Value)
	case r.Asked:
		return "?"
	}
	return ""
}

func slurmCell(n *slurm.Node) string {
	if n == nil {
		return ""
	}
	word := string(n.State.Base)
	switch state := n.State; {
	case state.Has(slurm.Drain):
		word = "drain"
	case state.Has(slurm.Fail):
		word = "fail"
	case state.Has(slurm.Maintenance) && state.Base != slurm.Down:
		word = "maint"
	case state.Base == slurm.Allocated:
		word = "alloc"
	}
	if n.State.Has(slurm.NotResponding) {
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

// printGaps says why sources failed. Errors often name a node's own address, so only the
// first few of a source are shown unless the output is wide.
func printGaps(p *render.Printer, results fanout.Results[*status.Node]) {
	var gaps fanout.Results[StatusGap]
	for _, r := range results {
		for _, g := range statusGaps(r.Value, p.Wide) {
			gaps = append(gaps, fanout.Result[StatusGap]{Node: r.Node, Value: g})
		}
	}
	for _, source := range fanout.GroupBy(gaps, func(r fanout.Result[StatusGap]) string { return r.Value.Source }) {
		own := slices.DeleteFunc(slices.Clone(gaps), func(r fanout.Result[StatusGap]) bool {
			return r.Value.Source != source.First.Value.Source
		})
		causes := fanout.GroupBy(own, func(r fanout.Result[StatusGap]) string { return r.Value.Error })
		for i, g := range causes {
			if i == 3 && !p.Wide {
				p.ErrLine(fmt.Sprintf("%s unknown for %v in all; -o wide says why", g.First.Value.Source, source.Nodes))
				break
			}
			p.ErrLine(fmt.Sprintf("%s unknown for %v: %s", g.First.Value.Source, g.Nodes, g.First.Value.Error))
		}
	}
}
