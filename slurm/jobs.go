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
	Count   int
	State   JobState
	User    string
	Account string
	// Partition may name several partitions, with commas, while the job waits.
	Partition string
	// NodeCount and CPUs are what the job has, or asks for while it waits.
	NodeCount int
	CPUs      int
	// GPUs is like CPUs. The database has them only if AccountingStorageTRES names gres/gpu.
	GPUs   int
	Nodes  nodeset.Set
	Submit time.Time
	// Start and End are zero while unknown. In the queue they may be forecasts.
	Start     time.Time
	End       time.Time
	Elapsed   time.Duration
	TimeLimit time.Duration
	Name      string

	// Reason says why a job in the queue waits, such as Priority.
	Reason string
	// ExitCode and Signal say how a job in the history ended.
	ExitCode int
	Signal   int
	// CancelledBy is the number of the user who cancelled a job in the history.
	CancelledBy string
}

// Jobs is a list of jobs, in the order of their IDs.
type Jobs []Job

// readJob reads the fields that squeue and sacct have in common.
func readJob(r *report.Row) Job {
	id := r.Text()
	state, canceller, _ := strings.Cut(r.Text(), " by ") // CANCELLED by 1000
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

		CancelledBy: canceller,
	}
}

// countTasks counts the tasks of an ID such as 41_[1,5-99:2%4]. Any other ID stands for one job.
func countTasks(r *report.Row, id string) int {
	if _, rest := leadingNumber(id); rest == id {
		r.Fail(id, "a job ID")
	}
	_, tasks, isArray := strings.Cut(id, "[")
	if !isArray {
		return 1
	}
	// After the % comes the number of tasks that may run at once.
	tasks, _, _ = strings.Cut(strings.TrimSuffix(tasks, "]"), "%")
	count := 0
	for part := range strings.SplitSeq(tasks, ",") {
		count += countRange(r, part)
	}
	return count
}

// countRange counts the tasks of 5, 5-99 or 5-99:2.
func countRange(r *report.Row, text string) int {
	span, stepText, _ := strings.Cut(text, ":")
	firstText, lastText, _ := strings.Cut(span, "-")
	last := r.Count(cmp.Or(lastText, firstText))
	first := r.Count(firstText)
	step := max(r.Count(cmp.Or(stepText, "1")), 1)
	return (last-first)/step + 1
}

// queueFields are the fields of squeue, in the order in which readQueuedJob takes them.
var queueFields = []string{
	"JobArrayID", "State", "UserName", "Account", "Partition", "NumNodes", "NumCPUs", "NodeList", "SubmitTime",
	"StartTime", "EndTime", "TimeUsed", "TimeLimit", "Name", "Reason",
	"tres-alloc", "tres-per-job", "tres-per-node", "tres-per-task", "NumTasks",
}

// resources are the lists in which squeue has what a job asks for.
type resources struct{ tres, perJob, perNode, perTask string }

func readQueuedJob(r *report.Row) Job {
	j, _ := readQueuedJobAndResources(r)
	return j
}

func readQueuedJobAndResources(r *report.Row) (Job, resources) {
	j := readJob(r)
	if reason := r.Text(); reason != "None" {
		j.Reason = reason
	}
	asked := resources{tres: r.Optional(), perJob: r.Text(), perNode: r.Text(), perTask: r.Text()}
	tasks, _ := leadingNumber(r.Text())
	j.GPUs = cmp.Or(
		trackedGPUs(asked.tres), countGPUs(asked.perJob), countGPUs(asked.perNode)*j.NodeCount, countGPUs(asked.perTask)*tasks)
	return j, asked
}

// Jobs returns the queue. A job that has ended is listed only if the filter names its state,
// and only for some minutes. A user that the host does not know is an error. So is an unknown
// partition, if it leaves nothing to list.
func (c *Client) Jobs(ctx context.Context, f JobFilter) (Jobs, error) {
	jobs, err := c.queue(ctx, f)
	if err != nil {
		return nil, err
	}
	if err := c.checkUsers(ctx, f.Users, jobs); err != nil {
		return nil, err
	}
	jobs = f.apply(jobs)
	if len(jobs) == 0 {
		return jobs, c.checkPartitions(ctx, f.Partitions)
	}
	return jobs, nil
}

// queue returns the jobs that pass the part of the filter that Slurm applies.
func (c *Client) queue(ctx context.Context, f JobFilter) (Jobs, error) {
	options, err := f.options("--states")
	if err != nil {
		return nil, err
	}
	argv := append([]string{"squeue"}, options...)
	if hostlist := filterArgument(f.Nodes); hostlist != "" {
		// The list of nodes only saves output. If squeue refuses it for an unknown node, ask without it.
		narrowed := append(slices.Clip(argv), "--nodelist="+hostlist)
		jobs, err := listRows(ctx, c, narrowed, queueFields, readQueuedJob)
		if !failedWith(err, "Invalid node name") {
			return jobs, err
		}
	}
	return listRows(ctx, c, argv, queueFields, readQueuedJob)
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

// nameFirstFew names the first few jobs in parentheses, for the end of a message.
func (jobs Jobs) nameFirstFew() string {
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
