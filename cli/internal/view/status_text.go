package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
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

// A fact is one line about a node.
type fact struct{ label, text string }

// printClues adds the little that the verdicts have no room for. Nodes share equal lines.
func printClues(p *render.Printer, rows fanout.Results[*status.Node]) {
	var clues fanout.Results[fact]
	for _, r := range rows {
		for _, f := range cluesOf(r.Node, r.Value) {
			clues = append(clues, fanout.Result[fact]{Node: r.Node, Value: f})
		}
	}
	for i, g := range fanout.GroupBy(clues, func(r fanout.Result[fact]) fact { return r.Value }) {
		if i == 0 {
			p.Line("")
		}
		p.Linef("%v: %s: %s", g.Nodes, g.First.Value.label, g.First.Value.text)
	}
}

func cluesOf(name string, n *status.Node) (facts []fact) {
	if err := n.SSH.Value.Err; err != nil && n.Verdict != status.PoweredOff && !n.Verdict.OK() {
		facts = append(facts, fact{label: "ssh", text: ErrorText(err)})
	}
	if s := n.Slurm.Value; s != nil && s.Reason.Text != "" && !strings.Contains(n.Summary, s.Reason.Text) {
		facts = append(facts, fact{label: "Slurm", text: s.Reason.Text})
	}
	if problems := n.Health.Value.Problems; len(problems) > 0 {
		facts = append(facts, fact{label: "health", text: problems[0].String()})
	}
	faulty := !n.Verdict.OK() && n.Verdict != status.Unconfirmed
	if e := n.Critical; e != nil && (faulty || time.Since(e.Time) < 24*time.Hour) {
		facts = append(facts, fact{label: "BMC log", text: agoText(e.Time) + ": " + e.Message})
	}
	changes := changeFacts(name, n)
	if faulty && len(changes) > 0 && time.Since(n.Changes.Value[len(changes)-1].Time) < 24*time.Hour {
		facts = append(facts, changes[len(changes)-1])
	}
	return facts
}

func printEvidence(p *render.Printer, rows fanout.Results[*status.Node]) {
	for _, r := range rows {
		p.Line("")
		p.Linef("%s: %s", r.Node, r.Value.Summary)
		previous := ""
		for _, f := range slices.Concat(presentFacts(r.Value), pastFacts(r.Value), changeFacts(r.Node, r.Value)) {
			if f.label == previous {
				f.label = ""
			} else {
				previous = f.label
			}
			p.Linef("  %-7s  %s", f.label, f.text)
		}
	}
}

func presentFacts(n *status.Node) (facts []fact) {
	add := func(label, format string, args ...any) {
		facts = append(facts, fact{label: label, text: fmt.Sprintf(format, args...)})
	}
	if s := n.Slurm.Value; s != nil && s.Reason.Text != "" {
		add("Slurm", "%v, by %s %s: %s", s.State, cmp.Or(s.Reason.User, "Slurm"), agoText(s.Reason.Time), s.Reason.Text)
	} else if s != nil {
		add("Slurm", "%v", s.State)
	}
	for _, problem := range n.Health.Value.Problems {
		add("health", "%v", problem)
	}
	if login := n.SSH.Value; login.Err != nil {
		add("ssh", "%s", ErrorText(login.Err))
	} else if n.SSH.Known() {
		add("ssh", "up for %s", uptimeText(login.Uptime))
	}
	for _, l := range n.Fabric.Value {
		if l.Physical == "" {
			add("fabric", "%v is not seen", l.GUID)
		} else {
			add("fabric", "%s, %s %s, on %s port %d", l.State, l.Width, l.Speed, l.Peer.Description, l.Peer.Number)
		}
	}
	if b := n.Boot.Value; bootCell(b) != "" {
		add("boot", "%s: %s", bootCell(b), cmp.Or(b.Once, b.Persistent))
	}
	if n.OverriddenOnce() {
		add("boot", "BMC override: %s, once", n.Override.Value.Source)
	}
	if at := n.DHCP.Value; !at.IsZero() {
		add("DHCP", "last request %s", agoText(at))
	}
	return facts
}

func pastFacts(n *status.Node) (facts []fact) {
	entries := n.Log.Value
	if n.Critical != nil && !slices.Contains(entries, *n.Critical) {
		entries = slices.Concat([]bmc.LogEntry{*n.Critical}, entries)
	}
	for _, e := range entries {
		facts = append(facts, fact{
			label: "BMC log",
			text:  fmt.Sprintf("%-10s  %-4s  %s", agoText(e.Time), cmp.Or(healthCells[e.Severity], "-"), e.Message),
		})
	}
	for _, j := range n.Jobs.Value {
		facts = append(facts, fact{
			label: "jobs",
			text:  fmt.Sprintf("%-10s  %s %s: %s of %s", agoText(cmp.Or(j.End, j.Start)), j.ID, j.State, j.Name, j.User),
		})
	}
	return facts
}

func changeFacts(name string, n *status.Node) (facts []fact) {
	for _, c := range n.Changes.Value {
		text := fmt.Sprintf("%s: %s it, by %s", agoText(c.Time), c.Action, c.User)
		if outcome := c.Outcome(name); outcome != change.OK {
			text += " (" + string(outcome) + ")"
		}
		facts = append(facts, fact{label: "change", text: text})
	}
	return facts
}

func agoText(then time.Time) string {
	if then.IsZero() {
		return "undated"
	}
	return reasonAge(then) + " ago"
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
