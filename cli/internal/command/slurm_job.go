package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmJobCommands struct {
	List    slurmJobList    `cmd:"" help:"List the queue"`
	Show    slurmJobShow    `cmd:"" help:"Show a job's request, and why it waits or how it ended"`
	Summary slurmJobSummary `cmd:"" help:"Count the queue's jobs by user, account and partition"`
	History slurmJobHistory `cmd:"" help:"List jobs from the accounting database"`
}

// queueFlags are embedded by the listings of jobs.
type queueFlags struct {
	setArgument
	State nameList `placeholder:"STATE,..." help:"Only jobs in these states, such as running, pending or failed"`
	User  nameList `short:"u" placeholder:"USER,..." help:"Only jobs of these users"`
	partitionFlags
}

// filter returns the part of the cluster and the jobs that the flags pick.
func (f queueFlags) filter(ctx context.Context, s *session) (slurmScope, slurm.JobFilter, error) {
	var states []slurm.JobState
	for _, text := range f.State {
		state, err := slurm.ParseJobState(text)
		if err != nil {
			return slurmScope{}, slurm.JobFilter{}, err
		}
		states = append(states, state)
	}
	// CLUSTERCTL_NODES does not narrow a list of jobs.
	var argument *setArgument
	if f.NodeSet != nil {
		argument = &f.setArgument
	}
	scope, err := f.scope(ctx, s, argument)
	if err != nil {
		return slurmScope{}, slurm.JobFilter{}, err
	}
	return scope, slurm.JobFilter{States: states, Users: f.User, Partitions: scope.partitions, Nodes: scope.nodes}, nil
}

// queue returns the jobs that the flags pick, with a note if PrivateData hides others.
func (f queueFlags) queue(ctx context.Context, s *session) (slurm.Jobs, error) {
	scope, filter, err := f.filter(ctx, s)
	if err != nil {
		return nil, err
	}
	jobs, err := scope.Jobs(ctx, filter)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		if err := scope.checkNames(ctx, s); err != nil {
			return nil, err
		}
	}
	hidden, err := scope.HidesJobs(ctx)
	if err != nil {
		return nil, err
	}
	if hidden {
		s.note("%s", slurm.HiddenJobsNote)
	}
	return jobs, nil
}

// withJobNodes adds the jobs' nodes to the result. Joining them takes time, so that is done
// only for the formats that show them.
func (s *session) withJobNodes(result render.Result, jobs slurm.Jobs) render.Result {
	if s.format.NeedsNodes() {
		result.Nodes = new(jobs.Nodes())
	}
	return result
}

type slurmJobList struct{ queueFlags }

func (*slurmJobList) Help() string {
	return "Given nodes, it lists the jobs on them. -o nodeset prints the nodes of the jobs."
}

func (*slurmJobList) Examples() string {
	return `clusterctl slurm job list --state running
clusterctl slurm job list exe58
clusterctl slurm job list -n @rack:r04 -o wide`
}

func (c *slurmJobList) Read(ctx context.Context, s *session) (render.Result, error) {
	jobs, err := c.queue(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	return s.withJobNodes(view.SlurmJobs(jobs), jobs), nil
}

type slurmJobSummary struct{ queueFlags }

func (*slurmJobSummary) Help() string {
	return "Each task of an array counts. CPUS are those of the running jobs. The greatest total comes first."
}

func (*slurmJobSummary) Examples() string { return "clusterctl slurm job summary" }

func (c *slurmJobSummary) Read(ctx context.Context, s *session) (render.Result, error) {
	jobs, err := c.queue(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	return s.withJobNodes(view.SlurmSummary(jobs.Summary()), jobs), nil
}

type slurmJobHistory struct {
	Since period   `placeholder:"D" help:"How far to look back, such as 12h or 7d (default: slurm.lookBack)"`
	Jobs  nameList `placeholder:"ID,..." help:"Only these jobs, however old they are"`
	queueFlags
}

func (*slurmJobHistory) Help() string {
	return `The period is counted on the cluster's clock. Given nodes, it lists the jobs that ran on them. EXIT is the
exit code and the signal.`
}

func (*slurmJobHistory) Examples() string {
	return `clusterctl slurm job history --since 2d --state failed,node_fail
clusterctl slurm job history -n exe58`
}

func (c *slurmJobHistory) Read(ctx context.Context, s *session) (render.Result, error) {
	if len(c.Jobs) > 0 {
		c.AllPartitions = true // a job that is named is wanted wherever it ran
	}
	scope, jobFilter, err := c.filter(ctx, s)
	if err != nil {
		return render.Result{}, err
	}
	filter := slurm.HistoryFilter{JobFilter: jobFilter, IDs: c.Jobs, LookBack: time.Duration(c.Since)}
	jobs, err := scope.History(ctx, filter)
	if err != nil {
		return render.Result{}, err
	}
	if len(jobs) == 0 {
		c.noteUnknownNames(ctx, s, scope)
	}
	return s.withJobNodes(view.SlurmHistory(jobs), jobs), nil
}

// noteUnknownNames notes the nodes and partitions that Slurm does not have. It refuses nothing,
// because the history outlasts nodes and partitions, and needs no controller.
func (c *slurmJobHistory) noteUnknownNames(ctx context.Context, s *session, scope slurmScope) {
	err := scope.checkNames(ctx, s)
	if err == nil && len(c.Partition) > 0 {
		_, err = scope.Partitions(ctx, c.Partition...)
	}
	if fault.Of(err) == fault.Usage {
		s.note("%v", err)
	}
}
