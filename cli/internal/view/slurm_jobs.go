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
		Nodes:            j.Nodes,
		Submit:           j.Submit,
		Start:            j.Start,
		End:              j.End,
		ElapsedSeconds:   int64(j.Elapsed / time.Second),
		TimeLimitSeconds: limitSeconds(j.TimeLimit),
		Reason:           j.Reason,
	}
}

// SlurmJobs is the result of slurm job list.
func SlurmJobs(jobs slurm.Jobs) render.Result {
	return slurmList(jobs, NewSlurmJob, func(j slurm.Job) []string {
		return []string{
			j.ID, string(j.State), j.User, j.Account, j.Partition, slurmDuration(j.Elapsed), slurmLimit(j.TimeLimit),
			slurmTime(j.Submit), slurmTime(j.Start), strconv.Itoa(j.CPUs), j.Nodes.String(), j.Reason, j.Name,
		}
	}, "JOB", "STATE", "USER", "ACCOUNT", "PARTITION", "TIME", "+LIMIT", "+SUBMIT", "+START", "CPUS", "NODES", "REASON?", "NAME")
}

// SlurmPastJob is the JSON of a job from the accounting database.
type SlurmPastJob struct {
	SlurmJob
	ExitCode int `json:"exitCode"`
	Signal   int `json:"signal"`
}

// SlurmHistory is the result of slurm job history.
func SlurmHistory(jobs slurm.Jobs) render.Result {
	return slurmList(jobs, func(j slurm.Job) SlurmPastJob {
		return SlurmPastJob{SlurmJob: NewSlurmJob(j), ExitCode: j.ExitCode, Signal: j.Signal}
	},
		func(j slurm.Job) []string {
			exit := ""
			if !j.End.IsZero() {
				exit = strconv.Itoa(j.ExitCode) + ":" + strconv.Itoa(j.Signal)
			}
			return []string{
				j.ID, string(j.State), exit, j.User, j.Account, j.Partition, slurmTime(j.Submit), slurmTime(j.Start), slurmTime(j.End),
				slurmDuration(j.Elapsed), strconv.Itoa(j.CPUs), j.Nodes.String(), j.Name,
			}
		}, "JOB", "STATE", "EXIT", "USER", "ACCOUNT", "+PARTITION", "+SUBMIT", "START", "+END", "TIME", "+CPUS", "NODES", "NAME")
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

// SlurmSummary is the result of slurm job summary.
func SlurmSummary(counts []slurm.JobCount) render.Result {
	return slurmList(counts, func(c slurm.JobCount) SlurmJobCount {
		return SlurmJobCount(c)
	}, func(c slurm.JobCount) []string {
		return []string{c.User, c.Account, c.Partition, strconv.Itoa(c.Running), strconv.Itoa(c.Pending), strconv.Itoa(c.Total), strconv.Itoa(c.CPUs)}
	}, "USER", "ACCOUNT", "PARTITION", "RUNNING", "PENDING", "TOTAL", "CPUS")
}
