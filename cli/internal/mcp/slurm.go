package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const defaultRows = 20

// A subject is what query_slurm lists.
type subject string

// queries are the command behind each subject, and the filters that it takes.
var queries = map[subject]struct{ command, filters []string }{
	"nodes":      {[]string{"slurm", "node", "list"}, []string{"nodes", "state", "partition"}},
	"queue":      {[]string{"slurm", "job", "list"}, []string{"nodes", "state", "partition", "user"}},
	"history":    {[]string{"slurm", "job", "history"}, []string{"nodes", "state", "partition", "user", "since", "jobs"}},
	"summary":    {[]string{"slurm", "job", "summary"}, []string{"nodes", "state", "partition", "user"}},
	"partitions": {[]string{"slurm", "partition"}, []string{"partition"}},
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

func (in slurmInput) args() ([]string, error) {
	query := queries[in.What]
	args := slices.Clone(query.command)
	for _, filter := range [][2]string{
		{"nodes", in.Nodes}, {"state", in.State}, {"user", in.User}, {"since", in.Since}, {"jobs", in.Jobs}, {"partition", in.Partition},
	} {
		switch name, value := filter[0], filter[1]; {
		case value == "":
		case !slices.Contains(query.filters, name):
			return nil, fault.Errorf(fault.Usage, "%s is no filter of %s; leave it out", name, in.What)
		case in.What == "partitions":
			args = append(args, "--", value)
		default:
			args = append(args, "--"+name+"="+value)
		}
	}
	return args, nil
}

// slurmAnswer has the one list that was asked for, even if it is empty.
type slurmAnswer struct {
	Total      int                   `json:"total" jsonschema:"The rows that match, listed or not"`
	States     []nodeState           `json:"states,omitzero"`
	Nodes      []view.SlurmNode      `json:"nodes,omitzero"`
	Queue      []view.SlurmJob       `json:"queue,omitzero"`
	History    []view.SlurmPastJob   `json:"history,omitzero"`
	Partitions []view.SlurmPartition `json:"partitions,omitzero"`
	Summary    []view.SlurmJobCount  `json:"summary,omitzero"`
	remarks
}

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
	out := &slurmAnswer{}
	limit := cmp.Or(in.Limit, defaultRows)
	listed := 0
	switch rows := result.Value.(type) {
	case []view.SlurmNode:
		out.States = slurmStates(rows)
		out.Total = len(rows)
		listed = firstRows(&out.Nodes, rows, limit)
	case []view.SlurmJob:
		out.Total = len(rows)
		listed = firstRows(&out.Queue, rows, limit)
	case []view.SlurmPastJob:
		slices.Reverse(rows)
		out.Total = len(rows)
		listed = firstRows(&out.History, rows, limit)
		slices.Reverse(out.History)
	case []view.SlurmPartition:
		out.Total = len(rows)
		listed = firstRows(&out.Partitions, rows, limit)
	case []view.SlurmJobCount:
		out.Total = len(rows)
		listed = firstRows(&out.Summary, rows, limit)
	}
	if listed < min(limit, out.Total) {
		c.note(fmt.Sprintf("%d of %d rows fit into %d KiB; narrow the query", listed, out.Total, maxOutput>>10))
	} else if listed < out.Total {
		c.note(fmt.Sprintf("%d of %d rows are listed; narrow the query, or raise limit", listed, out.Total))
	}
	return out, nil
}

// firstRows keeps as many rows as the limit and the size of a result allow, and counts them.
func firstRows[T any](kept *[]T, rows []T, limit int) int {
	n := 0
	for size := 0; n < min(limit, len(rows)); n++ {
		text, _ := render.Marshal(rows[n], "", "") // the whole result would have the same error
		size += len(text) + 1
		if size > maxOutput {
			break
		}
	}
	*kept = rows[:n]
	return n
}
