package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// defaultRows is the number of rows that query_slurm lists if the agent sets no limit.
const defaultRows = 20

// A subject is what query_slurm lists.
type subject string

// A query is the command that lists a subject, and the filters that the command takes.
type query struct {
	command string
	filters []string
}

var queries = map[subject]query{
	"nodes":      {"slurm node list", []string{"nodes", "state", "partition"}},
	"queue":      {"slurm job list", []string{"nodes", "state", "partition", "user"}},
	"history":    {"slurm job history", []string{"nodes", "state", "partition", "user", "since", "jobs"}},
	"summary":    {"slurm job summary", []string{"nodes", "state", "partition", "user"}},
	"partitions": {"slurm partition", []string{"partition"}},
}

type slurmInput struct {
	What      subject `json:"what"`
	Nodes     string  `json:"nodes,omitempty" jsonschema:"Only this node set, or the jobs on it"`
	State     string  `json:"state,omitempty" jsonschema:"Of nodes: idle, alloc, drain, down, defect or one of Slurm's. Of jobs: running, pending, failed and so on. A comma means or"`
	Partition string  `json:"partition,omitempty"`
	User      string  `json:"user,omitempty" jsonschema:"Only this user's jobs"`
	Since     string  `json:"since,omitempty" jsonschema:"For history: how far back, such as 12h or 7d"`
	Jobs      string  `json:"jobs,omitempty" jsonschema:"For history: job ids, with commas"`
	Limit     int     `json:"limit,omitempty" jsonschema:"The most rows; 20 if left out. History keeps its last rows"`
}

// args returns the command line for the query.
func (in slurmInput) args() ([]string, error) {
	filters := []struct{ name, value string }{
		{"nodes", in.Nodes},
		{"state", in.State},
		{"user", in.User},
		{"since", in.Since},
		{"jobs", in.Jobs},
		{"partition", in.Partition},
	}
	q := queries[in.What]
	args := strings.Fields(q.command)
	for _, filter := range filters {
		if filter.value == "" {
			continue
		}
		if !slices.Contains(q.filters, filter.name) {
			return nil, fault.Errorf(fault.Usage, "%s is no filter of %s; leave it out", filter.name, in.What)
		}
		if in.What == "partitions" {
			args = append(args, "--", filter.value) // this command takes the partition as an argument
		} else {
			args = append(args, "--"+filter.name+"="+filter.value)
		}
	}
	return args, nil
}

// slurmAnswer has the one list that was asked for, even if it is empty.
type slurmAnswer struct {
	quotation
	Total      int                   `json:"total" jsonschema:"The rows that match, listed or not"`
	States     []nodeState           `json:"states,omitzero"`
	Nodes      []view.SlurmNode      `json:"nodes,omitzero"`
	Queue      []view.SlurmJob       `json:"queue,omitzero"`
	History    []view.SlurmPastJob   `json:"history,omitzero"`
	Partitions []view.SlurmPartition `json:"partitions,omitzero"`
	Summary    []view.SlurmJobCount  `json:"summary,omitzero"`
	remarks
}

// querySlurm is the tool query_slurm.
func querySlurm(ctx context.Context, c *call, in slurmInput) (*slurmAnswer, error) {
	args, err := in.args()
	if err != nil {
		return nil, err
	}
	result, _, err := c.read(ctx, args...)
	if fault.Of(err) == fault.Unreachable {
		return nil, advise(err, `read_command ["doctor","--remote"] checks the way to Slurm`)
	}
	if err != nil {
		return nil, err
	}

	out := &slurmAnswer{quotation: foreign}
	limit := cmp.Or(in.Limit, defaultRows)
	switch rows := result.Value.(type) {
	case []view.SlurmNode:
		out.Total = len(rows)
		out.States = slurmStates(rows)
		out.Nodes = firstRows(c, rows, limit)
	case []view.SlurmJob:
		out.Total = len(rows)
		out.Queue = firstRows(c, rows, limit)
	case []view.SlurmPastJob:
		out.Total = len(rows)
		out.History = lastRows(c, rows, limit)
	case []view.SlurmPartition:
		out.Total = len(rows)
		out.Partitions = firstRows(c, rows, limit)
	case []view.SlurmJobCount:
		out.Total = len(rows)
		out.Summary = firstRows(c, rows, limit)
	}
	return out, nil
}

// firstRows returns as many rows as the limit allows. If it leaves rows out, it says so in a note.
func firstRows[T any](c *call, rows []T, limit int) []T {
	if len(rows) <= limit {
		return rows
	}
	c.note(fmt.Sprintf("%d of %d rows are listed; narrow the query, or raise limit", limit, len(rows)))
	return rows[:limit]
}

// lastRows is firstRows from the end of the list. It reorders rows.
func lastRows[T any](c *call, rows []T, limit int) []T {
	slices.Reverse(rows)
	kept := firstRows(c, rows, limit)
	slices.Reverse(kept)
	return kept
}
