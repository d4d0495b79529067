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
	"github.com/clusterctl/clusterctl/pkg/status"
)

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
