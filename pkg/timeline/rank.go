package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/record"
	"github.com/clusterctl/clusterctl/slurm"
)

// bootTime is how long after a change that restarts a node Slurm may still come to notice it.
const bootTime = 15 * time.Minute

// A Tally counts what went wrong with one node.
type Tally struct {
	Node string
	// Drains counts the times that the node was drained. A new reason is no new drain.
	Drains int
	// Downs counts the times that Slurm had the node down, without its being drained.
	Downs int
	// Restarts counts those that the audit log or Slurm has, each once.
	Restarts   int
	FailedJobs int
	// OutOfService is how much of the period Slurm had the node out of service, for any reason.
	OutOfService time.Duration
	// LastReason is the latest reason that Slurm had.
	LastReason string
}

// Rank returns a tally for each node. The most drains, downs and restarts together come first.
// Ties go by the time out of service, and then by failed jobs. What is in a [Gap] is not counted.
func (t Timeline) Rank() []Tally {
	eventsOf := map[string][]Event{}
	for _, e := range t.Events {
		if e.Source == BMC {
			continue
		}
		for node := range e.Nodes.All() {
			eventsOf[node] = append(eventsOf[node], e)
		}
	}
	tallies := make([]Tally, 0, t.Nodes.Len())
	for node := range t.Nodes.All() {
		tallies = append(tallies, t.tally(node, eventsOf[node]))
	}
	slices.SortStableFunc(tallies, func(a, b Tally) int {
		return cmp.Or(b.incidents()-a.incidents(), cmp.Compare(b.OutOfService, a.OutOfService), b.FailedJobs-a.FailedJobs)
	})
	return tallies
}

func (t Tally) incidents() int { return t.Drains + t.Downs + t.Restarts }

func (t Timeline) tally(node string, events []Event) Tally {
	tally := Tally{Node: node}
	var changes []*record.Change
	var states []*slurm.NodeEvent
	for _, e := range events {
		switch {
		case e.Job != nil:
			tally.FailedJobs++
		case e.Change != nil && countsFor(node, e.Change):
			changes = append(changes, e.Change)
		case e.State != nil && e.State.IsOutage():
			states = append(states, e.State)
			tally.LastReason = e.State.Reason
		}
	}

	restarts := restartsAmong(changes)
	tally.Restarts = len(restarts)
	for _, o := range t.outagesOf(states) {
		tally.OutOfService += max(o.end.Sub(o.start), 0)
		switch {
		case o.drained:
			tally.Drains++
		case o.down:
			tally.Downs++
		}
		if !o.restarted.IsZero() && !explains(restarts, o.restarted) {
			tally.Restarts++
		}
	}
	// The audit log also tells apart a resume and a drain within one second, and answers when Slurm does not.
	tally.Drains = max(tally.Drains, drainsAmong(changes))
	return tally
}

// countsFor reports whether a change has had its effect on a node. A change that names the nodes which
// it has restarted counts for those alone: a run may spare a node, or fail it after its restart.
func countsFor(node string, c *record.Change) bool {
	if c.Restarted != nil {
		return c.Restarted.Contains(node)
	}
	return c.Outcome(node) == change.OK
}

// An outage is an unbroken time out of service.
type outage struct {
	start, end time.Time
	drained    bool
	down       bool
	// restarted is when Slurm recorded a restart, or zero.
	restarted time.Time
}

// outagesOf joins the sorted states that touch or overlap, and cuts them to the period.
func (t Timeline) outagesOf(states []*slurm.NodeEvent) []outage {
	var outages []outage
	for _, state := range states {
		start := state.Start
		if start.Before(t.Since) {
			start = t.Since
		}
		end := state.End
		if end.IsZero() || end.After(t.Until) {
			end = t.Until
		}
		if len(outages) == 0 || start.After(outages[len(outages)-1].end) {
			outages = append(outages, outage{start: start, end: end})
		}
		o := &outages[len(outages)-1]
		if end.After(o.end) {
			o.end = end
		}
		o.drained = o.drained || state.IsDrain()
		o.down = o.down || state.IsDown()
		if state.IsRestart() && !state.Start.Before(t.Since) {
			o.restarted = state.Start
		}
	}
	return outages
}

var (
	// restartActions are the actions of the audit log that restart a node.
	restartActions = []string{"reset", "power cycle", "cycle the outlets of", "reinstall", "run reboot on"}
	// rollingRestarts end the actions of the rolling runs that do so, and of their resumes. They serve
	// for records from before [change.Record.Restarted].
	rollingRestarts = []string{"a reboot through", "a power cycle through", "a reinstall through", "roll reboot through"}
)

func isRestart(action string) bool {
	endsAction := func(end string) bool { return strings.HasSuffix(action, end) }
	return slices.Contains(restartActions, action) || slices.ContainsFunc(rollingRestarts, endsAction)
}

// restartsAmong returns the changes that restarted a node. Powering on counts after powering off.
func restartsAmong(changes []*record.Change) []*record.Change {
	var restarts []*record.Change
	off := false
	for _, c := range changes {
		switch c.Action {
		case "power off", "shut down", "switch off the outlets of":
			off = true
		case "power on", "switch on the outlets of":
			if off {
				restarts = append(restarts, c)
			}
			off = false
		default:
			if c.Restarted != nil || isRestart(c.Action) {
				restarts = append(restarts, c)
				off = false
			}
		}
	}
	return restarts
}

// explains reports whether one of the changes is the restart that Slurm recorded at a time.
func explains(restarts []*record.Change, noticed time.Time) bool {
	const clockSkew = time.Minute
	return slices.ContainsFunc(restarts, func(c *record.Change) bool {
		return noticed.After(c.Time.Add(-clockSkew)) && noticed.Before(c.Ended.Add(bootTime))
	})
}

// drainsAmong counts the drains that did not follow another without a resume in between.
func drainsAmong(changes []*record.Change) int {
	count := 0
	drained := false
	for _, c := range changes {
		switch c.Action {
		case "drain":
			if !drained {
				count++
			}
			drained = true
		case "resume":
			drained = false
		}
	}
	return count
}
