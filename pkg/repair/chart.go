package repair

import (
	"encoding/json"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/provision"
)

const (
	// factChart is the key of [provision.Node.Facts] that holds a node's chart.
	factChart = "repair"
	// maxFindings bounds what a journal keeps of one examination.
	maxFindings = 8
)

// A chart is all that a repair knows of one node. The run's journal stores it as JSON, so its keys are
// a part of the journal's format.
type chart struct {
	// Reason is the one for which the node was chosen.
	Reason string `json:"reason"`
	// Repairs counts the node's recent repairs.
	Repairs int `json:"repairs,omitempty"`
	// IsStuck says that the node has a job which Slurm cannot end.
	IsStuck bool `json:"stuck,omitempty"`

	// Found is from the examination before any restart, and Remaining from the last after one.
	Found     []storedFinding `json:"found,omitempty"`
	Remaining []storedFinding `json:"remaining,omitempty"`
	Tried     []Rung          `json:"tried,omitempty"`
	// Setback is what has gone wrong in the current rung. The rung's other stages then do nothing.
	Setback *storedFinding `json:"setback,omitempty"`
	Next    decision       `json:"next,omitzero"`
	// KeepsReason says that the work has failed through no fault of the node, so a later repair may try again.
	KeepsReason bool   `json:"keepsReason,omitempty"`
	Ticket      Ticket `json:"ticket,omitzero"`
}

// chartOf reads the chart among a node's facts. One that cannot be read is empty, and has no outcome
// that would resume the node.
func chartOf(facts map[string]string) chart {
	var c chart
	if err := json.Unmarshal([]byte(facts[factChart]), &c); err != nil {
		return chart{}
	}
	return c
}

func (c chart) String() string {
	text, _ := json.Marshal(c) // a chart has only texts, numbers and flags
	return string(text)
}

// updateChart changes the chart among the node's facts.
func updateChart(n *provision.Node, update func(*chart)) {
	c := chartOf(n.Facts)
	update(&c)
	n.Facts[factChart] = c.String()
}

func (c chart) highestRung() Rung {
	if len(c.Tried) == 0 {
		return CheckOnly
	}
	return c.Tried[len(c.Tried)-1]
}

func (c chart) wasRestarted() bool {
	return c.highestRung().isAbove(CheckOnly)
}

// try notes that a rung has begun. A resume may begin it again.
func (c *chart) try(rung Rung) {
	if !slices.Contains(c.Tried, rung) {
		c.Tried = append(c.Tried, rung)
	}
}

// note takes an examination, and decides what follows.
func (c *chart) note(e examination, upTo Rung) {
	if c.Setback != nil {
		e.findings = slices.Insert(e.findings, 0, c.Setback.finding())
	}
	c.Next = c.decide(e, upTo)

	problems := check.Report{Findings: e.findings}.With(check.Failed, check.Unknown, check.Warning)
	slices.SortStableFunc(problems, func(a, b check.Finding) int { return weight(b) - weight(a) })
	var stored []storedFinding
	for _, f := range problems[:min(len(problems), maxFindings)] {
		stored = append(stored, storedFindingOf(f))
	}
	if c.wasRestarted() {
		c.Remaining = stored
	} else {
		c.Found = stored
	}
}

// maySettle reports whether a node that has just come back has a problem which it did not have before.
// That may be no more than a mount or a port which is still coming up.
func (c chart) maySettle(e examination) bool {
	if !c.wasRestarted() || c.Setback != nil || e.accessErr != nil || e.isOff || e.hasCriticalPart {
		return false
	}
	earlier := slices.Concat(c.Found, c.Remaining)
	problems := check.Report{Findings: e.findings}.With(check.Failed, check.Unknown)
	return slices.ContainsFunc(problems, func(f check.Finding) bool { return !slices.Contains(earlier, storedFindingOf(f)) })
}

// weight orders findings by how much they keep a node out of service.
func weight(f check.Finding) int {
	switch f.Severity {
	case check.Failed:
		return 2 + int(f.Remedy)
	case check.Unknown:
		return 1
	default:
		return 0
	}
}

// A storedFinding is a [check.Finding] with words in place of its numbers.
type storedFinding struct {
	Check    string `json:"check"`
	Severity string `json:"severity"`
	Evidence string `json:"evidence"`
	Remedy   string `json:"remedy"`
}

func storedFindingOf(f check.Finding) storedFinding {
	return storedFinding{Check: f.Check, Severity: f.Severity.String(), Evidence: f.Evidence, Remedy: f.Remedy.String()}
}

func (s storedFinding) finding() check.Finding {
	f := check.Finding{Check: s.Check, Evidence: s.Evidence}
	f.Remedy, _ = check.ParseRemedy(s.Remedy) // any other word is no remedy
	for _, severity := range []check.Severity{check.Warning, check.Failed} {
		if s.Severity == severity.String() {
			f.Severity = severity
		}
	}
	return f
}

func findingsOf(stored []storedFinding) []check.Finding {
	var findings []check.Finding
	for _, s := range stored {
		findings = append(findings, s.finding())
	}
	return findings
}

// lastFindings returns what the latest examination has found.
func (c chart) lastFindings() []check.Finding {
	if len(c.Remaining) > 0 {
		return findingsOf(c.Remaining)
	}
	return findingsOf(c.Found)
}
