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
	Reason   string                         `json:"reason,omitempty"`
	Trace    string                         `json:"trace"`
}

// newPastChange also words the outcome for people.
func newPastChange(p record.Change) (_ PastChange, outcome string) {
	row := PastChange{
		Time:     p.Time,
		Ended:    p.Ended,
		User:     p.User,
		Context:  p.Context,
		Action:   p.Action,
		NodeSet:  p.Nodes,
		Outcome:  "mixed",
		Outcomes: map[change.Outcome]nodeset.Set{},
		Forced:   p.Forced,
		Notes:    p.Notes,
		Reason:   p.Reason,
		Trace:    p.Trace,
	}
	maps.Copy(row.Outcomes, p.Outcomes)
	outcomes := slices.Sorted(maps.Keys(p.Outcomes))
	switch {
	case p.Phase == change.Refused:
		row.Outcome = string(p.Phase)
		return row, "refused: " + strings.ReplaceAll(strings.TrimPrefix(p.Reason, "refused: "), "\n", "; ")
	case len(outcomes) <= 1:
		row.Outcome = string(append(outcomes, change.Unknown)[0])
		return row, row.Outcome
	}
	var parts []string
	for _, o := range outcomes {
		parts = append(parts, string(o)+": "+p.Outcomes[o].String())
	}
	return row, strings.Join(parts, "; ")
}

// History is the result of history. Its table is in local time.
func History(changes []record.Change, withContext bool) render.Result {
	context := "+CONTEXT?"
	if withContext {
		context = "CONTEXT"
	}
	table := render.NewTable("TIME", "+TOOK", "USER", context, "+TRACE", "ACTION", "NODES", "FORCED?", "OUTCOME", "+NOTES?")
	rows := make([]PastChange, len(changes))
	sets := make([]nodeset.Set, len(changes))
	for i, p := range changes {
		var outcome, took string
		rows[i], outcome = newPastChange(p)
		sets[i] = p.Nodes
		if !p.Ended.IsZero() {
			took = p.Ended.Sub(p.Time).Round(10 * time.Millisecond).String()
		}
		table.Add(p.Time.Local().Format(time.DateTime), took, p.User, p.Context, p.Trace, p.Action, p.Nodes.String(), p.Forced.String(), outcome, strings.Join(p.Notes, "; "))
	}
	return render.Result{Value: rows, Table: table, Nodes: new(nodeset.Set{}.Union(sets...))}
}
