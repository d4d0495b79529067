package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A JobDetail is all that Slurm knows of a job, or of one run of a job that was requeued.
type JobDetail struct {
	Job
	Request JobRequest
	// Wait is set for a pending job.
	Wait *JobWait
	// Failures are the nodes whose failure ended the job, as far as Slurm can tell.
	Failures []NodeFailure
}

// A JobRequest is what a job asks for, in Slurm's notation, beyond the counts and the time limit of a [Job].
// The database keeps less than the controller: it has no GRES, Nodes, Dependency or Command.
type JobRequest struct {
	// TRES is the sum of the resources, such as cpu=8,mem=16000M,node=2.
	TRES string
	// GRES has each generic resource with what it is for, such as "gpu:h100:4 per node".
	GRES        []string
	QOS         string
	Features    string
	Reservation string
	// Nodes are those that the job must have.
	Nodes      nodeset.Set
	Dependency string
	WorkDir    string
	Command    string
}

// Memory returns the memory of the whole job, such as 16000M, or "" if Slurm does not count it.
func (r JobRequest) Memory() string { return tresValue(r.TRES, "mem") }

// A JobReport is the answer of [Client.ShowJob].
type JobReport struct {
	// Jobs has an entry for each task of an array, part of a heterogeneous job and run of a requeued job.
	Jobs []JobDetail
	// Gaps are the sources that could not be read. The jobs lack what those would have added.
	Gaps []error
}

// Ended reports whether the job, or this run of it, is over.
func (j Job) Ended() bool {
	final := []JobState{
		JobCompleted, JobCancelled, JobFailed, JobTimeout, JobNodeFail, JobOutOfMemory, "preempted", "boot_fail", "deadline", "requeued",
	}
	return slices.Contains(final, j.State)
}

// ShowJob returns a job with its request, why it waits, or how it ended. The ID is such as 41, 41_7
// for one task of an array, or 41+1 for one part of a heterogeneous job. Either the controller or
// the database is enough. A job that neither has is an error.
func (c *Client) ShowJob(ctx context.Context, id string) (JobReport, error) {
	// squeue lists the waiting tasks of an array as 41_[8-99], which is worth pasting.
	if array, _, isRange := strings.Cut(id, "_["); isRange {
		id = array
	}
	if err := checkJobID(id); err != nil {
		return JobReport{}, err
	}
	queued, queueErr := c.queuedDetails(ctx, id)
	recorded, databaseErr := sacctRows(ctx, c, []string{"--allusers", "--jobs=" + id}, recordedDetailFields, readRecordedDetail)
	if ctx.Err() != nil {
		return JobReport{}, ctx.Err()
	}
	found := JobReport{Jobs: mergeDetails(queued, recorded)}
	if len(found.Jobs) == 0 {
		return JobReport{}, c.noSuchJob(ctx, id, queueErr, databaseErr)
	}
	found.addGap("the queue", queueErr)
	found.addGap("the accounting database", databaseErr)
	found.addGap("what keeps the job waiting", c.explainWaits(ctx, found.Jobs))
	found.addGap("which node failed", c.findFailures(ctx, found.Jobs))
	return found, ctx.Err()
}

func (r *JobReport) addGap(what string, err error) {
	if err != nil {
		r.Gaps = append(r.Gaps, fmt.Errorf("%s could not be read: %w", what, err))
	}
}

// noSuchJob returns the error for a job that was not found, given the errors of the two sources.
func (c *Client) noSuchJob(ctx context.Context, id string, queueErr, databaseErr error) error {
	if failedWith(databaseErr, "accounting storage is disabled") {
		databaseErr = nil
	}
	if queueErr != nil || databaseErr != nil {
		return fmt.Errorf("looking for job %s: %w", id, errors.Join(queueErr, databaseErr))
	}
	if hidden, err := c.HidesJobs(ctx); hidden && err == nil {
		return fault.Errorf(fault.Usage, "Slurm shows no job %s; %s", id, HiddenJobsNote)
	}
	return fault.Errorf(fault.Usage, "Slurm has no job %s, neither in the queue nor in the accounting database; check the ID", id)
}

// queuedDetailFields are the fields of squeue, in the order in which readQueuedDetail takes them.
var queuedDetailFields = slices.Concat(queueFields, []string{
	"tres-per-socket", "QOS", "Feature", "Reservation", "ReqNodes", "Dependency", "WorkDir", "Command", "exit_code",
})

func readQueuedDetail(r *report.Row) JobDetail {
	j, asked := readQueuedJobAndResources(r)
	d := JobDetail{Job: j, Request: JobRequest{TRES: asked.tres}}
	d.Request.addGRES(asked.perJob, "in all")
	d.Request.addGRES(asked.perNode, "per node")
	d.Request.addGRES(asked.perTask, "per task")
	d.Request.addGRES(r.Text(), "per socket")
	d.Request.QOS = r.Optional()
	d.Request.Features = r.Optional()
	d.Request.Reservation = r.Optional()
	d.Request.Nodes = r.Nodes()
	d.Request.Dependency = r.Optional()
	d.Request.WorkDir = r.Optional()
	d.Request.Command = r.Optional()

	code, signal, isPair := strings.Cut(r.Text(), ":")
	if isPair {
		d.ExitCode, d.Signal = r.Count(code), r.Count(signal)
	} else { // an older Slurm prints the status of wait(2)
		status, _ := leadingNumber(code)
		d.ExitCode, d.Signal = status>>8&0xff, status&0x7f
	}
	return d
}

// addGRES adds the generic resources among a list such as cpu=2,gres/gpu:4.
func (r *JobRequest) addGRES(list, scope string) {
	for item := range strings.SplitSeq(list, ",") {
		if len(item) > len("gres/") && strings.HasPrefix(item, "gres") {
			r.GRES = append(r.GRES, item[len("gres/"):]+" "+scope)
		}
	}
}

// queuedDetails returns what the controller has under an ID, which includes jobs that have just ended.
func (c *Client) queuedDetails(ctx context.Context, id string) ([]JobDetail, error) {
	argv := []string{"squeue", "--states=all", "--jobs=" + id}
	details, err := listRows(ctx, c, argv, queuedDetailFields, readQueuedDetail)
	if failedWith(err, "Invalid job id") {
		return nil, nil
	}
	// squeue answers for one part of a heterogeneous job with all of them.
	isOtherPart := func(d JobDetail) bool { return strings.Contains(id, "+") && d.ID != id }
	return slices.DeleteFunc(details, isOtherPart), err
}

// recordedDetailFields are the fields of sacct, in the order in which readRecordedDetail takes them.
var recordedDetailFields = slices.Concat(historyFields, []string{"ReqTRES", "QOS", "Constraints", "Reservation", "WorkDir"})

func readRecordedDetail(r *report.Row) JobDetail {
	d := JobDetail{
		Job:     readPastJob(r),
		Request: JobRequest{TRES: r.Text(), QOS: r.Text(), Features: r.Text(), Reservation: r.Text(), WorkDir: r.Text()},
	}
	d.GPUs = cmp.Or(d.GPUs, trackedGPUs(d.Request.TRES))
	return d
}

// mergeDetails joins the answers of the controller and the database. The database lags behind, so of
// a job that the controller has, it adds only the runs and tasks that have ended.
func mergeDetails(queued, recorded []JobDetail) []JobDetail {
	// A job gets a new time of submission when it is requeued.
	type run struct {
		id     string
		submit int64
	}
	places := map[run]int{}
	for i, d := range queued {
		places[run{d.ID, d.Submit.Unix()}] = i
	}
	var onlyRecorded []JobDetail
	for _, d := range recorded {
		i, isQueued := places[run{d.ID, d.Submit.Unix()}]
		switch {
		case isQueued && queued[i].Ended() && d.Ended():
			queued[i].ExitCode, queued[i].Signal, queued[i].CancelledBy = d.ExitCode, d.Signal, d.CancelledBy
			queued[i].Request.TRES = d.Request.TRES
		case !isQueued && (d.Ended() || len(queued) == 0):
			onlyRecorded = append(onlyRecorded, d)
		}
	}
	all := slices.Concat(onlyRecorded, queued)
	slices.SortStableFunc(all, func(a, b JobDetail) int { return compareJobSortKeys(sortKeyOf(a.ID, 0), sortKeyOf(b.ID, 0)) })
	return all
}
