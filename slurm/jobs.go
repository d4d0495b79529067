package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A Job is an entry of the queue or of the accounting database.
type Job struct {
	// ID is 41, 41_7 for a task of an array, 41_[8-99] for the tasks that still
	// wait, or 41+1 for a part of a heterogeneous job.
	ID string
	// Count is the number of jobs that the entry stands for: 92 for 41_[8-99].
	Count         int
	State         JobState
	User, Account string
	Partition     string // a job that waits may name several, with commas
	// NodeCount and CPUs are what the job has, or asks for while it waits.
	NodeCount, CPUs int
	Nodes           nodeset.Set
	// Start and End are zero while unknown. In the queue they may be forecasts.
	Submit, Start, End time.Time
	Elapsed, TimeLimit time.Duration
	Name               string

	// Reason says why a job in the queue waits, such as Priority.
	Reason string
	// ExitCode and Signal say how a job in the history ended.
	ExitCode, Signal int
}

// Jobs is a list of jobs, in the order of their IDs.
type Jobs []Job

// readJob reads the fields that squeue and sacct have in common.
func readJob(r *report.Row) Job {
	id := r.Text()
	state, _, _ := strings.Cut(r.Text(), " ") // CANCELLED by 1000
	return Job{
		ID:        id,
		Count:     countTasks(r, id),
		State:     JobState(strings.ToLower(state)),
		User:      r.Text(),
		Account:   r.Optional(),
		Partition: r.Text(),
		NodeCount: r.Int(),
		CPUs:      r.Int(),
		Nodes:     r.Nodes(),
		Submit:    r.Time(),
		Start:     r.Time(),
		End:       r.Time(),
		Elapsed:   r.Duration(),
		TimeLimit: r.Duration(),
		Name:      r.Text(),
	}
}

// countTasks counts the tasks of an ID such as 41_[1,5-99:2%4].
func countTasks(r *report.Row, id string) int {
	if _, rest := leadingNumber(id); rest == id {
		r.Fail(id, "a job ID")
	}
	_, tasks, isArray := strings.Cut(id, "[")
	if !isArray {
		return 1
	}
	tasks, _, _ = strings.Cut(strings.TrimSuffix(tasks, "]"), "%")
	count := 0
	for part := range strings.SplitSeq(tasks, ",") {
		span, step, _ := strings.Cut(part, ":")
		first, last, _ := strings.Cut(span, "-")
		count += (r.Count(cmp.Or(last, first))-r.Count(first))/max(r.Count(cmp.Or(step, "1")), 1) + 1
	}
	return count
}

var queueFields = []string{
	"JobArrayID", "State", "UserName", "Account", "Partition", "NumNodes", "NumCPUs", "NodeList", "SubmitTime",
	"StartTime", "EndTime", "TimeUsed", "TimeLimit", "Name", "Reason",
}

func readQueuedJob(r *report.Row) Job {
	j := readJob(r)
	if reason := r.Text(); reason != "None" {
		j.Reason = reason
	}
	return j
}

// Jobs returns the queue. Jobs that have ended are in it only if their state is
// asked for, and only for some minutes. A user that the host does not know is an error,
// and so is an unknown partition if it leaves nothing to list.
func (c *Client) Jobs(ctx context.Context, f JobFilter) (Jobs, error) {
	jobs, err := c.queue(ctx, f)
	if err == nil {
		err = c.checkUsers(ctx, f.Users, jobs)
	}
	if err != nil {
		return nil, err
	}
	jobs = f.apply(jobs)
	if len(jobs) == 0 {
		return jobs, c.checkPartitions(ctx, f.Partitions)
	}
	return jobs, nil
}

// queue returns the jobs that pass Slurm's part of the filter.
func (c *Client) queue(ctx context.Context, f JobFilter) (Jobs, error) {
	options, err := f.options("--states")
	if err != nil {
		return nil, err
	}
	argv := append([]string{"squeue"}, options...)
	if hostlist := shortList(f.Nodes); hostlist != "" {
		// This only saves output, and squeue refuses it for one unknown node.
		jobs, err := list(ctx, c, append(slices.Clip(argv), "--nodelist="+hostlist), queueFields, readQueuedJob)
		if !said(err, "Invalid node name") {
			return jobs, err
		}
	}
	return list(ctx, c, argv, queueFields, readQueuedJob)
}

// On returns the jobs that have the node.
func (jobs Jobs) On(node string) Jobs {
	var on Jobs
	for _, j := range jobs {
		if j.Nodes.Contains(node) {
			on = append(on, j)
		}
	}
	return on
}

// Nodes returns all nodes that the jobs have.
func (jobs Jobs) Nodes() nodeset.Set {
	sets := make([]nodeset.Set, len(jobs))
	for i, j := range jobs {
		sets[i] = j.Nodes
	}
	return nodeset.Set{}.Union(sets...)
}

// brief names the first few jobs, in parentheses.
func (jobs Jobs) brief() string {
	const most = 5
	var names []string
	for _, j := range jobs[:min(len(jobs), most)] {
		names = append(names, j.ID+" of "+j.User)
	}
	if len(jobs) > most {
		names = append(names, fmt.Sprintf("and %d more", len(jobs)-most))
	}
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}
