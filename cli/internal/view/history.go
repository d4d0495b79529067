package view

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
)

// PastChange is the JSON of one change of the audit log.
type PastChange struct {
	Time    time.Time   `json:"time"`
	Ended   time.Time   `json:"ended,omitzero"`
	User    string      `json:"user"`
	Context string      `json:"context"`
	Action  string      `json:"action"`
	NodeSet nodeset.Set `json:"nodeset"`
	// Outcome is refused, the outcome that all nodes share, or mixed.
	Outcome  string                         `json:"outcome"`
	Outcomes map[change.Outcome]nodeset.Set `json:"outcomes"`
	Forced   nodeset.Set                    `json:"forced,omitzero"`
	Notes    []string                       `json:"notes,omitempty"`
	Note     string                         `json:"note,omitempty"`
	// Reason is why the change was refused, or else the reason of a drain.
	Reason string `json:"reason,omitempty"`
	Trace  string `json:"trace"`
}

// newPastChange also words the outcome for people.
func newPastChange(c record.Change) PastChange {
	return PastChange{
		Time:     c.Time,
		Ended:    c.Ended,
		User:     c.User,
		Context:  c.Context,
		Action:   c.Action,
		NodeSet:  c.Nodes,
		Outcome:  overallOutcome(c),
		Outcomes: c.Outcomes,
		Forced:   c.Forced,
		Notes:    c.Notes,
		Note:     c.Note,
		Reason:   c.Reason,
		Trace:    c.Trace,
	}
}

// overallOutcome returns the value of [PastChange.Outcome].
func overallOutcome(c record.Change) string {
	outcomes := slices.Collect(maps.Keys(c.Outcomes))
	switch {
	case c.Phase == change.Refused:
		return string(c.Phase)
	case len(outcomes) == 0:
		return string(change.Unknown)
	case len(outcomes) == 1:
		return string(outcomes[0])
	}
	return "mixed"
}

// outcomeText is overallOutcome for people. It gives the reason for a refusal, and
// the nodes of each outcome if the outcomes are mixed.
func outcomeText(c record.Change) string {
	if c.Phase == change.Refused {
		reason := strings.TrimPrefix(c.Reason, "refused: ")
		return "refused: " + strings.ReplaceAll(reason, "\n", "; ")
	}
	if len(c.Outcomes) <= 1 {
		return overallOutcome(c)
	}
	var parts []string
	for _, outcome := range slices.Sorted(maps.Keys(c.Outcomes)) {
		parts = append(parts, string(outcome)+": "+c.Outcomes[outcome].String())
	}
	return strings.Join(parts, "; ")
}

// actionText returns a change's action as it reads with no nodes behind it: "run ls" for "run ls on".
func actionText(c record.Change) string {
	// An action on no nodes may end in a name, such as that of a tunnel.
	if c.Nodes.IsEmpty() || c.Action == "power on" {
		return c.Action
	}
	for _, preposition := range []string{" on", " of", " to", " from", " through"} {
		if action, found := strings.CutSuffix(c.Action, preposition); found {
			return action
		}
	}
	return c.Action
}

// givenReason returns the reason that the operator gave. That of a refusal is part of the outcome.
func givenReason(c record.Change) string {
	if c.Phase == change.Refused {
		return ""
	}
	return c.Reason
}

// History is the result of history. Its table is in local time.
func History(changes []record.Change, withContext bool) render.Result {
	contextHeader := "+CONTEXT?"
	if withContext {
		contextHeader = "CONTEXT"
	}
	table := render.TableOf(changes, func(c record.Change, row *render.Row) {
		took := ""
		if !c.Ended.IsZero() {
			took = c.Ended.Sub(c.Time).Round(10 * time.Millisecond).String()
		}
		row.Cell("TIME", localTime(c.Time))
		row.Cell("+TOOK", took)
		row.Cell("USER", c.User)
		row.Cell(contextHeader, c.Context)
		row.Cell("+TRACE", c.Trace)
		row.Cell("ACTION", actionText(c))
		row.Cell("NODES", c.Nodes.String())
		row.Cell("FORCED?", c.Forced.String())
		row.Cell("OUTCOME", outcomeText(c))
		row.Cell("+REASON?", givenReason(c))
		row.Cell("+NOTE?", c.Note)
		row.Cell("+NOTES?", strings.Join(c.Notes, "; "))
	})
	return render.Result{
		Value: convert(changes, newPastChange),
		Table: table,
		Nodes: unionOf(changes, func(c record.Change) nodeset.Set { return c.Nodes }),
	}
}
