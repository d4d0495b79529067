package view

import (
	"strconv"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// SlurmJob is the JSON of a job. A time that is not known is left out.
type SlurmJob struct {
	ID               string         `json:"id"`
	Count            int            `json:"count"` // more than 1 for the waiting tasks of an array
	Name             string         `json:"name"`
	State            slurm.JobState `json:"state"`
	User             string         `json:"user"`
	Account          string         `json:"account"`
	Partition        string         `json:"partition"`
	NodeCount        int            `json:"nodeCount"`
	CPUs             int            `json:"cpus"`
	GPUs             int            `json:"gpus"`
	Nodes            nodeset.Set    `json:"nodes"`
	Submit           time.Time      `json:"submit,omitzero"`
	Start            time.Time      `json:"start,omitzero"`
	End              time.Time      `json:"end,omitzero"`
	ElapsedSeconds   int64          `json:"elapsedSeconds"`
	TimeLimitSeconds *int64         `json:"timeLimitSeconds"`
	Reason           string         `json:"reason,omitempty"`
}

// NewSlurmJob returns a job's JSON.
func NewSlurmJob(j slurm.Job) SlurmJob {
	return SlurmJob{
		ID:               j.ID,
		Count:            j.Count,
		Name:             j.Name,
		State:            j.State,
		User:             j.User,
		Account:          j.Account,
		Partition:        j.Partition,
		NodeCount:        j.NodeCount,
		CPUs:             j.CPUs,
		GPUs:             j.GPUs,
		Nodes:            j.Nodes,
		Submit:           j.Submit,
		Start:            j.Start,
		End:              j.End,
		ElapsedSeconds:   int64(j.Elapsed / time.Second),
		TimeLimitSeconds: limitSeconds(j.TimeLimit),
		Reason:           j.Reason,
	}
}

func queuedJobCells(j slurm.Job, row *render.Row) {
	row.Cell("JOB", j.ID)
	row.Cell("STATE", string(j.State))
	row.Cell("USER", j.User)
	row.Cell("ACCOUNT", j.Account)
	row.Cell("PARTITION", j.Partition)
	row.Cell("TIME", slurmDuration(j.Elapsed))
	row.Cell("+LIMIT", slurmLimit(j.TimeLimit))
	row.Cell("+SUBMIT", slurmTime(j.Submit))
	row.Cell("+START", slurmTime(j.Start))
	row.Cell("CPUS", strconv.Itoa(j.CPUs))
	row.Cell("GPUS?", unlessZero(j.GPUs))
	row.Cell("NODES", j.Nodes.String())
	row.Cell("REASON?", j.Reason)
	row.Cell("NAME", j.Name)
}

// SlurmJobs is the result of slurm job list.
func SlurmJobs(jobs slurm.Jobs) render.Result {
	return lazyList(jobs, NewSlurmJob, queuedJobCells)
}

// SlurmPastJob is the JSON of a job from the accounting database.
type SlurmPastJob struct {
	SlurmJob
	ExitCode int `json:"exitCode"`
	Signal   int `json:"signal"`
}

func newSlurmPastJob(j slurm.Job) SlurmPastJob {
	return SlurmPastJob{SlurmJob: NewSlurmJob(j), ExitCode: j.ExitCode, Signal: j.Signal}
}

func pastJobCells(j slurm.Job, row *render.Row) {
	exit := ""
	if j.Ended() {
		exit = strconv.Itoa(j.ExitCode) + ":" + strconv.Itoa(j.Signal)
	}
	row.Cell("JOB", j.ID)
	row.Cell("STATE", string(j.State))
	row.Cell("EXIT", exit)
	row.Cell("USER", j.User)
	row.Cell("ACCOUNT", j.Account)
	row.Cell("+PARTITION", j.Partition)
	row.Cell("+SUBMIT", slurmTime(j.Submit))
	row.Cell("START", slurmTime(j.Start))
	row.Cell("+END", slurmTime(j.End))
	row.Cell("TIME", slurmDuration(j.Elapsed))
	row.Cell("+CPUS", strconv.Itoa(j.CPUs))
	row.Cell("GPUS?", unlessZero(j.GPUs))
	row.Cell("NODES", j.Nodes.String())
	row.Cell("NAME", j.Name)
}

// SlurmHistory is the result of slurm job history.
func SlurmHistory(jobs slurm.Jobs) render.Result {
	return lazyList(jobs, newSlurmPastJob, pastJobCells)
}

// SlurmJobCount is the JSON of one user's jobs in one account and partition.
type SlurmJobCount struct {
	User      string `json:"user"`
	Account   string `json:"account"`
	Partition string `json:"partition"`
	Running   int    `json:"running"`
	Pending   int    `json:"pending"`
	Total     int    `json:"total"`
	CPUs      int    `json:"cpus"` // of the running jobs
}

func (c SlurmJobCount) cells(row *render.Row) {
	row.Cell("USER", c.User)
	row.Cell("ACCOUNT", c.Account)
	row.Cell("PARTITION", c.Partition)
	row.Cell("RUNNING", strconv.Itoa(c.Running))
	row.Cell("PENDING", strconv.Itoa(c.Pending))
	row.Cell("TOTAL", strconv.Itoa(c.Total))
	row.Cell("CPUS", strconv.Itoa(c.CPUs))
}

// SlurmSummary is the result of slurm job summary.
func SlurmSummary(counts []slurm.JobCount) render.Result {
	rows := convert(counts, func(c slurm.JobCount) SlurmJobCount { return SlurmJobCount(c) })
	return list(rows)
}
