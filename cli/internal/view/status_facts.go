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
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/pkg/status"
)

// A fact is one line about a node.
type fact struct {
	label string // the source, such as "Slurm"
	text  string
}

// recent is the age up to which an event of the BMC or a change is worth a line.
const recent = 24 * time.Hour

// printFacts writes the few facts that the verdicts have no room for. Nodes with
// the same fact share its line.
func printFacts(p *render.Printer, results fanout.Results[*status.Node], factsOf func(statusResult) []fact) {
	var byFact grouper[fact]
	for _, r := range results {
		for _, f := range factsOf(r) {
			byFact.add(f, r.Node)
		}
	}
	groups := byFact.groups()
	if len(groups) > 0 {
		p.Line("")
	}
	for _, g := range groups {
		p.Linef("%v: %s: %s", g.Nodes, g.Key.label, g.Key.text)
	}
}

// keyFacts returns the facts that help most to explain a node's verdict.
func keyFacts(name string, n *status.Node) []fact {
	var facts []fact
	if err := n.SSH.Value.Err; err != nil && n.Verdict != status.PoweredOff && !n.Verdict.OK() {
		facts = append(facts, fact{label: "ssh", text: ErrorText(err)})
	}
	if s := n.Slurm.Value; s != nil && s.Reason.Text != "" && !strings.Contains(n.Summary, s.Reason.Text) {
		facts = append(facts, fact{label: "Slurm", text: s.Reason.Text})
	}
	if problems := n.Health.Value.Problems; len(problems) > 0 {
		facts = append(facts, fact{label: "health", text: problems[0].String()})
	}
	facts = append(facts, checkFacts(n)...)
	faulty := !n.Verdict.OK() && n.Verdict != status.Unconfirmed
	if e := n.Critical; e != nil && (faulty || time.Since(e.Time) < recent) {
		facts = append(facts, fact{label: "BMC log", text: agoText(e.Time) + ": " + e.Message})
	}
	if changes := n.Changes.Value; len(changes) > 0 {
		last := changes[len(changes)-1]
		isRecent := time.Since(last.Time) < recent
		// What the team has done may be news to the reader, so less is needed to show it.
		if (faulty && isRecent) || (last.Shared && (faulty || isRecent)) {
			facts = append(facts, changeFact(name, last))
		}
	}
	return facts
}

// checkFacts returns the worst finding of each check that has failed or warns.
func checkFacts(n *status.Node) []fact {
	findings := n.Checks.Value.With(check.Failed, check.Warning)
	findings = slices.CompactFunc(findings, func(a, b check.Finding) bool { return a.Check == b.Check })
	return convert(findings, func(f check.Finding) fact { return fact{label: f.Check, text: findingText(f)} })
}

func findingText(f check.Finding) string {
	text := textIf(f.Severity == check.Warning, "warning: ") + f.Evidence
	return text + textIf(f.Remedy != check.Nothing, " (remedy: "+f.Remedy.String()+")")
}

// printEvidence writes a block with all the facts of each node, for -o wide.
func printEvidence(p *render.Printer, rows fanout.Results[*status.Node]) {
	for _, r := range rows {
		p.Line("")
		p.Linef("%s: %s", r.Node, r.Value.Summary)
		facts := slices.Concat(presentFacts(r.Value), pastFacts(r.Node, r.Value))
		for i, f := range facts {
			label := f.label
			if i > 0 && facts[i-1].label == label {
				label = ""
			}
			p.Linef("  %-7s  %s", label, f.text)
		}
	}
}

// presentFacts says what state the node is in now.
func presentFacts(n *status.Node) []fact {
	var facts []fact
	add := func(label, format string, args ...any) {
		facts = append(facts, fact{label: label, text: fmt.Sprintf(format, args...)})
	}
	if s := n.Slurm.Value; s != nil && s.Reason.Text != "" {
		author := cmp.Or(s.Reason.User, "Slurm")
		add("Slurm", "%v, by %s %s: %s", s.State, author, agoText(s.Reason.Time), s.Reason.Text)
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
	for _, f := range n.Checks.Value.With(check.Failed, check.Warning) {
		add("checks", "%s: %s", f.Check, findingText(f))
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
	if n.Override.Value.DivertsOnce() {
		add("boot", "BMC override: %s, once", n.Override.Value.Source)
	}
	if at := n.DHCP.Value; !at.IsZero() {
		add("DHCP", "last request %s", agoText(at))
	}
	return facts
}

// pastFacts lists what has happened on the node: events of its BMC, jobs and changes.
func pastFacts(name string, n *status.Node) []fact {
	var facts []fact
	entries := n.Log.Value
	// The last critical event is shown even if it is older than the entries that were kept.
	if n.Critical != nil && !slices.Contains(entries, *n.Critical) {
		entries = slices.Concat([]bmc.LogEntry{*n.Critical}, entries)
	}
	for _, e := range entries {
		severity := cmp.Or(shortSeverities[e.Severity], "-")
		text := fmt.Sprintf("%-10s  %-4s  %s", agoText(e.Time), severity, e.Message)
		facts = append(facts, fact{label: "BMC log", text: text})
	}
	for _, j := range n.Jobs.Value {
		when := agoText(cmp.Or(j.End, j.Start))
		text := fmt.Sprintf("%-10s  %s %s: %s of %s", when, j.ID, j.State, j.Name, j.User)
		facts = append(facts, fact{label: "jobs", text: text})
	}
	for _, c := range n.Changes.Value {
		facts = append(facts, changeFact(name, c))
	}
	return facts
}

// changeFact describes a change of the audit log, with its outcome for the named node.
func changeFact(name string, c record.Change) fact {
	text := fmt.Sprintf("%s: %s it, by %s", agoText(c.Time), c.Action, c.User)
	if outcome := c.Outcome(name); outcome != change.OK {
		text += " (" + string(outcome) + ")"
	}
	if c.Note != "" {
		text += "; note: " + c.Note
	}
	return fact{label: "change", text: text}
}

func agoText(then time.Time) string {
	if then.IsZero() {
		return "undated"
	}
	return age(then) + " ago"
}
