package slurm

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A HistoryFilter picks jobs from the accounting database.
type HistoryFilter struct {
	JobFilter
	// LookBack is how far to look back from now, on the cluster's clock. Zero is the
	// client's LookBack, or no limit if there are IDs.
	LookBack time.Duration
	// IDs picks these jobs, such as 41 or 41_7.
	IDs []string
}

// historyFields are the fields of sacct, in the order in which readPastJob takes them.
var historyFields = []string{
	"JobID", "State", "User", "Account", "Partition", "NNodes", "NCPUS", "NodeList", "Submit",
	"Start", "End", "Elapsed", "Timelimit", "JobName", "ExitCode", "AllocTRES",
}

func readPastJob(r *report.Row) Job {
	j := readJob(r)
	code, signal, _ := strings.Cut(r.Text(), ":")
	j.ExitCode = r.Count(code)
	j.Signal = r.Count(signal)
	j.GPUs = trackedGPUs(r.Text())
	return j
}

var jobID = regexp.MustCompile(`^[1-9][0-9]{0,9}([_+][0-9]{1,10})?$`)

func checkJobID(id string) error {
	if !jobID.MatchString(id) {
		return fault.Errorf(fault.Usage, "%q is no job ID; give one such as 41, or 41_7 for a task of an array", id)
	}
	return nil
}

// maxLookBack is below the 32 bits in which sacct holds the seconds.
const maxLookBack = 50 * 365 * 24 * time.Hour

// History returns the jobs of all users that waited or ran in the period. It needs no
// controller, but the database learns of a job some seconds late. A job that was requeued has
// an entry for each run, so that the failure of a node is not hidden.
//
// A user that the host does not know is an error. Name a user who has left by number.
func (c *Client) History(ctx context.Context, f HistoryFilter) (Jobs, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	options = append(options, f.period(c.options.LookBack)...)

	jobs, err := c.sacct(ctx, options)
	if failedWith(err, "Invalid user id") {
		// Name the unknown user, if getent can tell which it is.
		if userErr := c.checkUsers(ctx, f.Users, nil); userErr != nil {
			return nil, userErr
		}
	}
	if err != nil {
		return nil, err
	}
	if err := c.checkUsers(ctx, f.Users, jobs); err != nil {
		return nil, err
	}
	// sacct also lists the jobs that were in a state only earlier in the period.
	jobs = slices.DeleteFunc(jobs, func(j Job) bool { return !j.State.among(f.States) })
	return f.apply(jobs), nil
}

// sacct returns the jobs that sacct lists with these options.
func (c *Client) sacct(ctx context.Context, options []string) (Jobs, error) {
	return sacctRows(ctx, c, options, historyFields, readPastJob)
}

// sacctRows runs sacct with these options, for these fields of each run of a job.
func sacctRows[T any](ctx context.Context, c *Client, options, fields []string, read func(*report.Row) T) ([]T, error) {
	marker := report.NewMarker()
	argv := append([]string{"sacct"}, options...)
	argv = append(argv, "--local", "--allocations", "--duplicates", "--noheader", "--noconvert")
	argv = append(argv, "--parsable", "--delimiter="+marker, "--format="+strings.Join(fields, ","))
	output, err := c.run(ctx, argv...)
	if err != nil {
		return nil, err
	}
	rows, err := report.Marked(output, marker, len(fields), read)
	return rows, c.unreadable("sacct", err)
}

// period returns sacct's options for the filter's period. Jobs that are picked by ID need none.
func (f HistoryFilter) period(defaultLookBack time.Duration) []string {
	if f.LookBack == 0 && len(f.IDs) > 0 {
		return nil
	}
	lookBack := min(cmp.Or(f.LookBack, defaultLookBack, time.Hour), maxLookBack)
	seconds := (lookBack + time.Second - 1) / time.Second
	return []string{fmt.Sprintf("--starttime=now-%d", seconds), "--endtime=now"}
}

// options checks the filter, and returns sacct's options for all of it but the period.
func (f HistoryFilter) options() ([]string, error) {
	if f.LookBack < 0 {
		return nil, fault.Errorf(fault.Usage, "cannot look back %v; give a positive duration, such as 12h", f.LookBack)
	}
	for _, id := range f.IDs {
		if err := checkJobID(id); err != nil {
			return nil, err
		}
	}
	options, err := f.JobFilter.options("--state")
	if err != nil {
		return nil, err
	}
	if len(f.Users) == 0 {
		options = append(options, "--allusers")
	}
	if hostlist := filterArgument(f.Nodes); hostlist != "" {
		options = append(options, "--nodelist="+hostlist) // this only saves the database work
	}
	return append(options, listOption("--jobs", f.IDs)...), nil
}
