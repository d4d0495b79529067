package slurm

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
)

// ErrUnknownJob is the cause when neither the queue nor the accounting database has a job.
var ErrUnknownJob = errors.New("no such job")

// NodesOfJob returns the nodes that a job has now, which are none while it waits. The ID of an
// array or of a heterogeneous job stands for all its parts. For a job that has left the queue it
// returns the nodes of the last run, from the accounting database, and sets ended.
func (c *Client) NodesOfJob(ctx context.Context, id string) (nodes nodeset.Set, ended bool, err error) {
	filter := HistoryFilter{IDs: []string{id}}
	if _, err := filter.options(); err != nil {
		return nodes, false, err
	}
	queued, err := listRows(ctx, c, []string{"squeue", "--jobs=" + id}, queueFields, readQueuedJob)
	if err != nil && !failedWith(err, "Invalid job id") {
		return nodes, false, err
	}
	if len(queued) > 0 {
		return Jobs(queued).Nodes(), false, nil
	}

	runs, err := c.History(ctx, filter)
	if err != nil {
		return nodes, false, err
	}
	if len(runs) == 0 {
		return nodes, false, fmt.Errorf("%w: %s", ErrUnknownJob, id)
	}
	return runs.lastRuns().Nodes(), true, nil
}

// lastRuns keeps one entry for each ID. An ID has several if the job was requeued, or if Slurm's
// counter has come round.
func (jobs Jobs) lastRuns() Jobs {
	var last Jobs
	indexes := map[string]int{}
	for _, j := range jobs {
		i, seen := indexes[j.ID]
		switch {
		case !seen:
			indexes[j.ID] = len(last)
			last = append(last, j)
		case !j.Start.Before(last[i].Start):
			last[i] = j
		}
	}
	return last
}
