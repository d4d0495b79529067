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

var historyFields = []string{
	"JobID", "State", "User", "Account", "Partition", "NNodes", "NCPUS", "NodeList", "Submit",
	"Start", "End", "Elapsed", "Timelimit", "JobName", "ExitCode",
}

func readPastJob(r *report.Row) Job {
	j := readJob(r)
	code, signal, _ := strings.Cut(r.Text(), ":")
	j.ExitCode = r.Count(code)
	j.Signal = r.Count(signal)
	return j
}

var jobID = regexp.MustCompile(`^[1-9][0-9]{0,9}([_+][0-9]{1,10})?$`)

// History returns the jobs, of all users, that waited or ran in the period. It
// needs no controller. The database learns of a job some seconds late. A job that was
// requeued has an entry for each run, so that the failure of a node is not hidden.
// A user that the host does not know is an error; one who has left is found by number.
func (c *Client) History(ctx context.Context, f HistoryFilter) (Jobs, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	if since := f.LookBack; since > 0 || len(f.IDs) == 0 {
		// sacct holds the seconds in 32 bits.
		since = min(cmp.Or(since, c.options.LookBack, time.Hour), 50*365*24*time.Hour)
		options = append(options, fmt.Sprintf("--starttime=now-%d", (since+time.Second-1)/time.Second), "--endtime=now")
	}
	marker := report.NewMarker()
	output, err := c.run(ctx, slices.Concat([]string{"sacct"}, options, []string{
		"--local", "--allocations", "--duplicates", "--noheader", "--noconvert", "--parsable", "--delimiter=" + marker,
		"--format=" + strings.Join(historyFields, ","),
	})...)
	if said(err, "Invalid user id") {
		return nil, cmp.Or(c.checkUsers(ctx, f.Users, nil), err)
	}
	if err != nil {
		return nil, err
	}
	jobs, err := report.Marked(output, marker, len(historyFields), readPastJob)
	if err != nil {
		return nil, c.unreadable("sacct", err)
	}
	if err := c.checkUsers(ctx, f.Users, jobs); err != nil {
		return nil, err
	}
	// sacct picks the jobs that were in a state at any time in the period.
	jobs = slices.DeleteFunc(jobs, func(j Job) bool { return !j.State.among(f.States) })
	return f.apply(jobs), nil
}

func (f HistoryFilter) options() ([]string, error) {
	if f.LookBack < 0 {
		return nil, fault.Errorf(fault.Usage, "cannot look back %v; give a positive duration, such as 12h", f.LookBack)
	}
	for _, id := range f.IDs {
		if !jobID.MatchString(id) {
			return nil, fault.Errorf(fault.Usage, "%q is no job ID; give one such as 41, or 41_7 for a task of an array", id)
		}
	}
	options, err := f.JobFilter.options("--state")
	if len(f.Users) == 0 {
		options = append(options, "--allusers")
	}
	if hostlist := shortList(f.Nodes); hostlist != "" { // this spares the database
		options = append(options, "--nodelist="+hostlist)
	}
	return append(options, listOption("--jobs", f.IDs)...), err
}
