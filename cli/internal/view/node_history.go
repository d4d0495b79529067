package view

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/pkg/timeline"
)

// NodeHistory is the JSON of node history.
type NodeHistory struct {
	Since  time.Time      `json:"since"`
	Events []HistoryEvent `json:"events"`
	Gaps   []HistoryGap   `json:"gaps"`
}

// HistoryEvent is the JSON of one event of a timeline.
type HistoryEvent struct {
	Time time.Time `json:"time,omitzero"`
	// Ended is when a change or a state of Slurm ended.
	Ended   time.Time       `json:"ended,omitzero"`
	Source  timeline.Source `json:"source"`
	NodeSet nodeset.Set     `json:"nodeset"`
	// Event is the action of a change, the state of a node or a job, or the severity of a BMC's entry.
	Event string `json:"event"`
	User  string `json:"user,omitempty"`
	// Text is a reason, a job's name and exit code, or a BMC's message.
	Text    string `json:"text,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Note    string `json:"note,omitempty"`
	Job     string `json:"job,omitempty"`

	// action is the Event of a change as the table shows it.
	action string
}

// HistoryGap is the JSON of a source that has not told.
type HistoryGap struct {
	Source  timeline.Source `json:"source"`
	NodeSet nodeset.Set     `json:"nodeset"`
	Error   string          `json:"error"`
}

func newHistoryGap(gap timeline.Gap) HistoryGap {
	return HistoryGap{Source: gap.Source, NodeSet: gap.Nodes, Error: ErrorText(gap.Err)}
}

// GapNote words what a timeline lacks, and why.
func GapNote(gap timeline.Gap) string {
	missing := map[timeline.Source]string{
		timeline.Changes: "the changes of the audit log",
		timeline.Slurm:   "Slurm's node events",
		timeline.Jobs:    "failed jobs",
		timeline.BMC:     "BMC log entries of " + gap.Nodes.String(),
	}
	return missing[gap.Source] + " are missing: " + ErrorText(gap.Err)
}

func newHistoryEvent(e timeline.Event) HistoryEvent {
	row := HistoryEvent{Time: e.Time.UTC(), Source: e.Source, NodeSet: e.Nodes}
	switch e.Source {
	case timeline.Changes:
		row.Ended = e.Change.Ended.UTC()
		row.Event = e.Change.Action
		row.action = actionText(*e.Change)
		row.User = e.Change.User
		row.Text = givenReason(*e.Change)
		row.Outcome = outcomeText(narrowed(*e.Change, e.Nodes))
		row.Note = e.Change.Note
	case timeline.Slurm:
		row.Ended = e.State.End
		row.Event = e.State.State
		row.User = e.State.User
		row.Text = e.State.Reason
	case timeline.Jobs:
		row.Event = string(e.Job.State)
		row.User = e.Job.User
		row.Job = e.Job.ID
		row.Text = fmt.Sprintf("job %s (%s), exit %d", e.Job.ID, e.Job.Name, e.Job.ExitCode) +
			textIf(e.Job.Signal != 0, fmt.Sprint(", signal ", e.Job.Signal))
	case timeline.BMC:
		row.Event = e.Entry.Severity.String()
		row.Text = e.Entry.Message
	}
	return row
}

// narrowed returns a change with the outcomes of some nodes only.
func narrowed(c record.Change, nodes nodeset.Set) record.Change {
	outcomes := map[change.Outcome]nodeset.Set{}
	for outcome, members := range c.Outcomes {
		if common := members.Intersect(nodes); !common.IsEmpty() {
			outcomes[outcome] = common
		}
	}
	c.Outcomes = outcomes
	return c
}

func (e HistoryEvent) cells(row *render.Row) {
	when := "unknown"
	if !e.Time.IsZero() {
		when = localTime(e.Time)
	}
	lasted := ""
	if e.Source == timeline.Slurm {
		lasted = "still"
		if !e.Ended.IsZero() {
			lasted = uptimeText(e.Ended.Sub(e.Time))
		}
	}
	details := []string{textIf(e.Outcome != string(change.OK), e.Outcome), e.Text, textIf(e.Note != "", "note: "+e.Note)}
	row.Cell("TIME", when)
	row.Cell("NODES", e.NodeSet.String())
	row.Cell("SOURCE", string(e.Source))
	row.Cell("EVENT", cmp.Or(e.action, e.Event))
	row.Cell("LASTED?", lasted)
	row.Cell("USER?", e.User)
	row.Cell("DETAILS", strings.Join(filter(details, func(part string) bool { return part != "" }), "; "))
}

// Timeline is the result of node history. Its table is in local time.
func Timeline(t timeline.Timeline) render.Result {
	events := convert(t.Events, newHistoryEvent)
	result := list(events)
	result.Value = NodeHistory{Since: t.Since.UTC(), Events: events, Gaps: convert(t.Gaps, newHistoryGap)}
	result.Nodes = unionOf(events, func(e HistoryEvent) nodeset.Set { return e.NodeSet })
	return result
}

// HistorySummary is the JSON of node history --summary.
type HistorySummary struct {
	Since time.Time    `json:"since"`
	Nodes []NodeTally  `json:"nodes"`
	Gaps  []HistoryGap `json:"gaps"`
}

// NodeTally is the JSON of what went wrong with one node. What no source has told is null.
type NodeTally struct {
	Node                string `json:"node"`
	Drains              int    `json:"drains"`
	Downs               *int   `json:"downs"`
	Restarts            int    `json:"restarts"`
	FailedJobs          *int   `json:"failedJobs"`
	OutOfServiceSeconds *int   `json:"outOfServiceSeconds"`
	LastReason          string `json:"lastReason,omitempty"`
}

func (t NodeTally) cells(row *render.Row) {
	orUnknown := func(value *int, format func(int) string) string {
		if value == nil {
			return "unknown"
		}
		return format(*value)
	}
	asDuration := func(seconds int) string { return uptimeText(time.Duration(seconds) * time.Second) }
	row.Cell("NODE", t.Node)
	row.Cell("DRAINS", strconv.Itoa(t.Drains))
	row.Cell("DOWNS", orUnknown(t.Downs, strconv.Itoa))
	row.Cell("RESTARTS", strconv.Itoa(t.Restarts))
	row.Cell("OUT OF SERVICE", orUnknown(t.OutOfServiceSeconds, asDuration))
	row.Cell("FAILED JOBS", orUnknown(t.FailedJobs, strconv.Itoa))
	row.Cell("LAST REASON?", t.LastReason)
}

// Ranking is the result of node history --summary. Its JSON has every node. Its table and its set
// have those to which something happened.
func Ranking(t timeline.Timeline) render.Result {
	var all, troubled []NodeTally
	for _, tally := range t.Rank() {
		row := NodeTally{Node: tally.Node, Drains: tally.Drains, Restarts: tally.Restarts, LastReason: tally.LastReason}
		if !t.Lacks(timeline.Slurm) {
			row.Downs = new(tally.Downs)
			row.OutOfServiceSeconds = new(int(tally.OutOfService / time.Second))
		}
		if !t.Lacks(timeline.Jobs) {
			row.FailedJobs = new(tally.FailedJobs)
		}
		all = append(all, row)
		if tally != (timeline.Tally{Node: tally.Node}) {
			troubled = append(troubled, row)
		}
	}
	result := list(troubled)
	result.Value = HistorySummary{Since: t.Since.UTC(), Nodes: all, Gaps: convert(t.Gaps, newHistoryGap)}
	result.Nodes = unionOf(troubled, func(row NodeTally) nodeset.Set { return nodeset.OfValid(row.Node) })
	if quiet := t.Nodes.Difference(*result.Nodes); !quiet.IsEmpty() {
		result.Text = func(p *render.Printer) {
			p.ErrLine(fmt.Sprintf("nothing found since %s: %v", localTime(t.Since), quiet))
		}
	}
	return result
}
