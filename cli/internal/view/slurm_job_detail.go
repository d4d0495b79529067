package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/slurm"
)

// SlurmJobDetail is the JSON of a job in slurm job show.
type SlurmJobDetail struct {
	SlurmJob
	Request SlurmJobRequest `json:"request"`
	Wait    *SlurmJobWait   `json:"wait,omitempty"`
	Ending  *SlurmJobEnding `json:"ending,omitempty"`
}

// SlurmJobRequest is the JSON of what a job asks for.
type SlurmJobRequest struct {
	TRES        string      `json:"tres"`
	GRES        []string    `json:"gres"`
	QOS         string      `json:"qos"`
	Features    string      `json:"features"`
	Reservation string      `json:"reservation"`
	Nodes       nodeset.Set `json:"nodes"`
	Dependency  string      `json:"dependency"`
	WorkDir     string      `json:"workDir"`
	Command     string      `json:"command"`
}

// SlurmJobWait is the JSON of why a job waits.
type SlurmJobWait struct {
	Explanation   string              `json:"explanation"`
	ExpectedStart time.Time           `json:"expectedStart,omitzero"`
	Unusable      []SlurmUnusable     `json:"unusable"`
	Reservations  []SlurmReservedTime `json:"reservations"`
}

// SlurmUnusable is the JSON of nodes that are out of service with one state and reason.
type SlurmUnusable struct {
	Nodes  nodeset.Set `json:"nodes"`
	State  string      `json:"state"`
	Reason string      `json:"reason"`
}

// SlurmReservedTime is the JSON of a reservation that keeps a job waiting.
type SlurmReservedTime struct {
	Name  string      `json:"name"`
	Nodes nodeset.Set `json:"nodes"`
	Start time.Time   `json:"start"`
	End   time.Time   `json:"end"`
}

// SlurmJobEnding is the JSON of how a job ended.
type SlurmJobEnding struct {
	Explanation string             `json:"explanation"`
	ExitCode    int                `json:"exitCode"`
	Signal      int                `json:"signal"`
	FailedNodes []SlurmNodeFailure `json:"failedNodes"`
}

// SlurmNodeFailure is the JSON of a node that ended a job.
type SlurmNodeFailure struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
}

func newSlurmJobDetail(d slurm.JobDetail) SlurmJobDetail {
	detail := SlurmJobDetail{SlurmJob: NewSlurmJob(d.Job), Request: SlurmJobRequest(d.Request)}
	if d.Wait != nil {
		detail.Wait = newSlurmJobWait(d)
	}
	if d.Ended() {
		detail.Ending = &SlurmJobEnding{
			Explanation: endingWords(d.Job),
			ExitCode:    d.ExitCode,
			Signal:      d.Signal,
			FailedNodes: convert(d.Failures, func(f slurm.NodeFailure) SlurmNodeFailure { return SlurmNodeFailure(f) }),
		}
	}
	return detail
}

func newSlurmJobWait(d slurm.JobDetail) *SlurmJobWait {
	type cause struct{ state, reason string }
	var byCause grouper[cause]
	for _, n := range d.Wait.Unusable {
		byCause.add(cause{state: n.State.String(), reason: n.Reason.Text}, n.Name)
	}
	return &SlurmJobWait{
		Explanation:   d.Wait.Explanation,
		ExpectedStart: d.Start,
		Unusable: convert(byCause.groups(), func(g nodeset.Group[cause]) SlurmUnusable {
			return SlurmUnusable{Nodes: g.Nodes, State: g.Key.state, Reason: g.Key.reason}
		}),
		Reservations: convert(d.Wait.Reservations, func(r slurm.Reservation) SlurmReservedTime {
			return SlurmReservedTime{Name: r.Name, Nodes: r.Nodes, Start: r.Start, End: r.End}
		}),
	}
}

var endingsByState = map[slurm.JobState]string{
	slurm.JobCompleted:   "it ran to its end",
	slurm.JobCancelled:   "it was cancelled",
	slurm.JobTimeout:     "it reached its time limit",
	slurm.JobNodeFail:    "one of its nodes failed",
	slurm.JobOutOfMemory: "it ran out of memory",
	"preempted":          "it had to make room for another job",
	"boot_fail":          "one of its nodes did not boot",
	"deadline":           "it could not end by its deadline",
	"requeued":           "it was put back into the queue",
}

// endingWords says how a job ended.
func endingWords(j slurm.Job) string {
	switch {
	case j.CancelledBy != "":
		return "it was cancelled by the user with the ID " + j.CancelledBy
	case j.State != slurm.JobFailed:
		return endingsByState[j.State]
	case j.Nodes.IsEmpty():
		return "Slurm could not start it" + textIf(j.Reason != "", ": "+j.Reason)
	case j.Signal != 0:
		return fmt.Sprintf("signal %d ended it", j.Signal)
	}
	return fmt.Sprintf("it exited with the code %d", j.ExitCode)
}

// mostJobBlocks is the number of tasks, parts or runs up to which each is shown in full.
const mostJobBlocks = 8

// SlurmJobDetails is the result of slurm job show. A large array is a table, and only the first of
// its tasks that wait or have lost a node are shown in full.
func SlurmJobDetails(details []slurm.JobDetail) render.Result {
	text := func(p *render.Printer) {
		inFull := details
		hasTable := p.CSV || len(details) > mostJobBlocks
		if hasTable {
			p.Table(render.TableOf(details, func(d slurm.JobDetail, row *render.Row) { pastJobCells(d.Job, row) }))
			inFull = filter(details, func(d slurm.JobDetail) bool { return d.Wait != nil || len(d.Failures) > 0 })
		}
		for i, d := range inFull[:min(len(inFull), mostJobBlocks)] {
			if i > 0 || hasTable {
				p.Line("")
			}
			printJob(p, d)
		}
	}
	return render.Result{
		Value: convert(details, newSlurmJobDetail),
		Text:  text,
		Nodes: unionOf(details, func(d slurm.JobDetail) nodeset.Set { return d.Nodes }),
	}
}

// printJob writes the job's state, and below it each field that has a value.
func printJob(p *render.Printer, d slurm.JobDetail) {
	// A field with several values has its label only on the first line.
	field := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				p.Linef("  %-13s%s", label, value)
				label = ""
			}
		}
	}
	p.Linef("Job %s (%s): %s", d.ID, d.Name, d.State)
	switch {
	case d.Wait != nil:
		wait := newSlurmJobWait(d)
		field("Why", wait.Explanation)
		field("Reason", d.Reason)
		field("Unusable", convert(wait.Unusable, SlurmUnusable.line)...)
		field("Reserved", convert(wait.Reservations, SlurmReservedTime.line)...)
		field("Expected", cmp.Or(slurmTime(d.Start), "Slurm has no start for it yet"))
	case d.Ended():
		field("How", endingWords(d.Job))
		field("Failed node", failureLines(d)...)
	}
	field("User", d.User)
	field("Account", d.Account)
	field("Partition", d.Partition)
	field("QOS", d.Request.QOS)
	field("Request", requestWords(d))
	field("GRES", d.Request.GRES...)
	field("Time limit", slurmLimit(d.TimeLimit))
	field("Features", d.Request.Features)
	field("Must have", d.Request.Nodes.String())
	field("Reservation", d.Request.Reservation)
	field("Dependency", d.Request.Dependency)
	field("Nodes", d.Nodes.String())
	field("Submitted", slurmTime(d.Submit))
	if !d.Nodes.IsEmpty() {
		field("Started", slurmTime(d.Start))
		field("Run time", slurmDuration(d.Elapsed))
	}
	if d.Ended() {
		field("Ended", slurmTime(d.End))
	} else if d.Wait == nil {
		field("Ends by", slurmTime(d.End))
	}
	field("Directory", d.Request.WorkDir)
	field("Command", d.Request.Command)
}

func (u SlurmUnusable) line() string {
	return fmt.Sprintf("%v (%s)%s", u.Nodes, u.State, textIf(u.Reason != "", ": "+u.Reason))
}

func (r SlurmReservedTime) line() string {
	return fmt.Sprintf("%s has %v from %s to %s", r.Name, r.Nodes, slurmTime(r.Start), slurmTime(r.End))
}

func failureLines(d slurm.JobDetail) []string {
	if len(d.Failures) == 0 && d.State == slurm.JobNodeFail {
		return []string{"Slurm has no record of which"}
	}
	return convert(d.Failures, func(f slurm.NodeFailure) string { return f.Node + textIf(f.Reason != "", ": "+f.Reason) })
}

// requestWords sums up a job's resources, such as "2 nodes, 16 CPUs, 8 GPUs".
func requestWords(d slurm.JobDetail) string {
	memory := d.Request.Memory()
	parts := []string{
		Count(d.NodeCount, "node"),
		Count(d.CPUs, "CPU"),
		textIf(d.GPUs > 0, Count(d.GPUs, "GPU")),
		textIf(memory != "", memory+" of memory"),
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, ", ") + textIf(d.Count > 1, fmt.Sprintf(", for each of %d tasks", d.Count))
}
