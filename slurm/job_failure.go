package slurm

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A NodeFailure is a node that took a job down with it.
type NodeFailure struct {
	Node string
	// Reason is the one with which Slurm took the node out of service then, if that is known.
	Reason string
}

// failureWindow is how far apart the end of a job and the event of its node may be, to belong together.
const failureWindow = 2 * time.Minute

// findFailures sets the Failures of the jobs that a node has ended.
func (c *Client) findFailures(ctx context.Context, jobs []JobDetail) error {
	var failed []*JobDetail
	var nodes []nodeset.Set
	var ids []string
	earliest := time.Now()
	for i, d := range jobs {
		if (d.State == JobNodeFail || d.State == "boot_fail") && !d.End.IsZero() {
			failed = append(failed, &jobs[i])
			nodes = append(nodes, d.Nodes)
			job, _, _ := strings.Cut(d.ID, "_")
			ids = append(ids, job)
			earliest = slices.MinFunc([]time.Time{earliest, d.End}, time.Time.Compare)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	// Slurm records the node since 23.02. An older one refuses the field, and the events have to do.
	blamed, _ := sacctRows(ctx, c, append(listOption("--jobs", slices.Compact(ids)), "--allusers"), blameFields, readBlame)
	// The hour allows for a cluster whose clock differs from ours.
	events, err := c.NodeEvents(ctx, nodeset.Set{}.Union(nodes...), time.Since(earliest)+time.Hour)
	for _, d := range failed {
		d.Failures = failuresOf(d.Job, blamed, events)
	}
	return err
}

// A blame is the node that the database holds responsible for the end of a run.
type blame struct {
	id   string
	end  time.Time
	node string
}

var blameFields = []string{"JobID", "End", "FailedNode"}

func readBlame(r *report.Row) blame { return blame{id: r.Text(), end: r.Time(), node: r.Text()} }

// failuresOf returns the node that Slurm blames, the job's only node, or else its nodes that went down as it ended.
func failuresOf(j Job, blamed []blame, events []NodeEvent) []NodeFailure {
	reasons := map[string]string{}
	var wentDown []string
	for _, e := range events {
		if e.IsOutage() && j.Nodes.Contains(e.Node) && e.Start.Sub(j.End).Abs() <= failureWindow {
			reasons[e.Node] = e.Reason
			// A mere drain ends no job, but a node that does not respond may be drained as well.
			if !e.IsDrain() || strings.HasSuffix(e.State, "*") {
				wentDown = append(wentDown, e.Node)
			}
		}
	}
	suspects := nodeset.OfValid(wentDown...)
	if j.Nodes.Len() == 1 {
		suspects = j.Nodes
	}
	for _, b := range blamed {
		if b.id == j.ID && b.end.Equal(j.End) && b.node != "" {
			return []NodeFailure{{Node: b.node, Reason: reasons[b.node]}}
		}
	}
	var failures []NodeFailure
	for node := range suspects.All() {
		failures = append(failures, NodeFailure{Node: node, Reason: reasons[node]})
	}
	return failures
}
