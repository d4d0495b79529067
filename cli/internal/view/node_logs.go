package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/check"
)

// NodeLogEntry is the JSON of one message of a node's log.
type NodeLogEntry struct {
	Node    string    `json:"node"`
	Time    time.Time `json:"time"`
	Program string    `json:"program"`
	PID     int       `json:"pid,omitempty"`
	Message string    `json:"message"`
}

// NodeLogGroup is the JSON of the messages that say the same.
type NodeLogGroup struct {
	Nodes   string    `json:"nodes"`
	Count   int       `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	Program string    `json:"program"`
	Message string    `json:"message"`
}

// MergedLogs is the result of node logs.
func MergedLogs(results fanout.Results[check.Log]) render.Result {
	entries := check.MergeLogs(results)
	printEntries := func(p *render.Printer) {
		width := 0
		for _, e := range entries {
			width = max(width, len(e.Node))
		}
		for _, e := range entries {
			program := e.Program
			if e.PID != 0 {
				program += fmt.Sprintf("[%d]", e.PID)
			}
			p.Linef("%s  %-*s  %s", logTime(p, e.Time), width, e.Node, logText(program, e.Message))
		}
	}
	rows := convert(entries, func(e check.LogEntry) NodeLogEntry {
		e.Time = e.Time.UTC()
		return NodeLogEntry(e)
	})
	return logResult(results, rows, printEntries)
}

// FoldedLogs is the result of node logs -b.
func FoldedLogs(results fanout.Results[check.Log]) render.Result {
	groups := check.FoldLogs(check.MergeLogs(results))
	printGroups := func(p *render.Printer) {
		for _, g := range groups {
			nodes := g.Nodes.String()
			if g.Nodes.Len() > 1 {
				nodes += fmt.Sprintf(" (%d)", g.Nodes.Len())
			}
			if g.Count > g.Nodes.Len() {
				nodes += fmt.Sprintf(", %d times", g.Count)
			}
			p.Linef("%s  %s  %s", logTime(p, g.Last), nodes, logText(g.Program, g.Message))
		}
	}
	rows := convert(groups, func(g check.LogGroup) NodeLogGroup {
		return NodeLogGroup{
			Nodes:   g.Nodes.String(),
			Count:   g.Count,
			First:   g.First.UTC(),
			Last:    g.Last.UTC(),
			Program: g.Program,
			Message: g.Message,
		}
	})
	return logResult(results, rows, printGroups)
}

// logResult completes a result of node logs. Its nodes are those that have an entry.
func logResult[Row any](results fanout.Results[check.Log], rows []Row, text func(*render.Printer)) render.Result {
	withEntries := results.Nodes(func(r fanout.Result[check.Log]) bool { return len(r.Value.Entries) > 0 })
	return render.Result{Value: rows, Text: text, Nodes: &withEntries, Outcomes: results.Errors()}
}

func logTime(p *render.Printer, t time.Time) string {
	if p.Wide {
		return t.Local().Format(time.DateTime + ".000000")
	}
	return localTime(t)
}

func logText(program, message string) string {
	if program == "" {
		return message
	}
	return program + ": " + message
}

// LogNotes says what the entries of node logs lack, and why. Nodes with the same note share its line.
func LogNotes(results fanout.Results[check.Log]) []string {
	var byNote grouper[string]
	for _, r := range results {
		log := r.Value
		if r.Err != nil {
			byNote.add(ErrorText(r.Err), r.Node)
		}
		if len(log.Fallbacks) > 0 {
			byNote.add("no journal to read; this is from "+strings.Join(log.Fallbacks, " and "), r.Node)
		}
		for _, unit := range log.SilentUnits {
			byNote.add(fmt.Sprintf("the log has nothing at all of the unit %q", unit), r.Node)
		}
		if log.Cut {
			byNote.add("older entries are left out; narrow the search, or raise --lines", r.Node)
		}
		if log.Unreadable > 0 {
			byNote.add("some lines of the log were not understood", r.Node)
		}
	}
	var notes []string
	for _, g := range byNote.groups() {
		notes = append(notes, fmt.Sprintf("%v: %s", g.Nodes, g.Key))
	}
	return notes
}
