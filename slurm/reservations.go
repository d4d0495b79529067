package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/slurm/internal/report"
)

// A Reservation keeps nodes for some users for a time.
type Reservation struct {
	Name            string
	Start, End      time.Time
	Nodes           nodeset.Set
	Flags           []string // such as MAINT
	Users, Accounts []string
	Active          bool
}

// Reservations returns all reservations, by start and then by name.
func (c *Client) Reservations(ctx context.Context) ([]Reservation, error) {
	marker := report.NewMarker()
	output, err := c.call(ctx, call{
		argv:       []string{"scontrol", "--oneliner", "show", "reservation"},
		timeSuffix: marker,
	})
	if err != nil {
		return nil, err
	}
	found, err := report.Reservations(output, marker, []string{"Nodes", "Flags", "Users", "Accounts", "State"}, func(r *report.Row) Reservation {
		return Reservation{
			Name:     r.Text(),
			Start:    r.Time(),
			End:      r.Time(),
			Nodes:    r.Nodes(),
			Flags:    r.List(),
			Users:    r.List(),
			Accounts: r.List(),
			Active:   r.Text() == "ACTIVE",
		}
	})
	slices.SortFunc(found, func(a, b Reservation) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Name, b.Name))
	})
	return found, c.unreadable("scontrol", err)
}

func (c *Client) reservation(ctx context.Context, name string) (_ Reservation, found bool, _ error) {
	all, err := c.Reservations(ctx)
	if i := slices.IndexFunc(all, func(r Reservation) bool { return r.Name == name }); i >= 0 {
		return all[i], true, nil
	}
	return Reservation{}, false, err
}

// A NewReservation is a time of maintenance on some nodes.
type NewReservation struct {
	Name  string
	Nodes nodeset.Set
	// Start is now, on the cluster's clock, if zero.
	Start time.Time
	// Duration is rounded up to whole minutes.
	Duration time.Duration
	// Users may run jobs in the window. None means root.
	Users []string
}

// maxWindow is what Slurm takes for a reservation without an end.
const maxWindow = 365 * 24 * time.Hour

func (w NewReservation) check() error {
	switch {
	case w.Duration <= 0 || w.Duration > maxWindow:
		return fault.Errorf(fault.Usage, "a reservation cannot last %v; give a duration from a minute to 365 days", w.Duration)
	case !w.Start.IsZero() && w.Start.Unix() < 1e9, w.Start.Unix() >= 1<<31:
		return fault.Errorf(fault.Usage, "Slurm cannot start a reservation in the year %d", w.Start.Year())
	}
	return cmp.Or(checkNames("reservation", w.Name), checkNames("user", w.Users...))
}

// PlanCreateReservation plans a maintenance reservation: no job starts that would
// reach into it. Jobs that run already go on, and the preview's notes name those
// that may still do so when it starts.
func (c *Client) PlanCreateReservation(ctx context.Context, g change.Gate, w NewReservation) (*change.Plan[Effect], error) {
	request := change.Request{Verb: "create the reservation " + w.Name + " on", Nodes: w.Nodes}
	return c.planGap(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (gap, error) {
		if err := w.check(); err != nil {
			return gap{}, err
		}
		w.Nodes = nodes
		w.Duration = (w.Duration + time.Minute - 1).Truncate(time.Minute)
		if len(w.Users) == 0 {
			w.Users = []string{"root"}
		}
		if _, _, err := c.exactly(ctx, nodes); err != nil {
			return gap{}, err
		}
		switch old, found, err := c.reservation(ctx, w.Name); {
		case err != nil:
			return gap{}, err
		case found && w.is(old):
			return inPlace("the reservation %s exists already, until %s", w.Name, old.End.Format(time.RFC3339)), nil
		case found:
			return gap{}, fault.Errorf(fault.Usage, "another reservation is named %s, on %v from %s; delete it, or choose a new name",
				w.Name, old.Nodes, old.Start.Format(time.RFC3339))
		}
		if !w.Start.IsZero() && time.Since(w.Start) > maxLateness {
			return gap{}, fault.Errorf(fault.Usage, "the start, %s, has passed; give a later one, or now", w.Start.Format(time.RFC3339))
		}
		jobs, err := c.Jobs(ctx, JobFilter{Nodes: &nodes})
		if err != nil {
			return gap{}, err
		}
		return gap{calls: []call{w.create()}, notes: w.notes(jobs)}, nil
	})
}

// maxLateness is how long ago Slurm lets a new reservation have started.
const maxLateness = 10 * time.Minute

// is reports whether the reservation is what creating the window would give.
func (w NewReservation) is(r Reservation) bool {
	starts := r.Start.Unix() == w.Start.Unix() || w.Start.IsZero() && r.Active
	return starts && r.Nodes.Equal(w.Nodes) && r.End.Sub(r.Start) == w.Duration && slices.Contains(r.Flags, "MAINT") &&
		slices.Equal(slices.Sorted(slices.Values(r.Users)), slices.Sorted(slices.Values(w.Users)))
}

func (w NewReservation) notes(jobs Jobs) []string {
	start := "now"
	if !w.Start.IsZero() {
		start = w.Start.Format(time.RFC3339)
	}
	lasts := strings.Replace(strings.TrimSuffix(w.Duration.String(), "0s"), "h0m", "h", 1)
	notes := []string{fmt.Sprintf("it starts %s and lasts %s", start, lasts)}
	jobs = slices.DeleteFunc(jobs, func(j Job) bool { return !j.End.IsZero() && j.End.Before(w.Start) })
	if len(jobs) > 0 {
		notes = append(notes, fmt.Sprintf("jobs on %v may still run then%s", jobs.Nodes().Intersect(w.Nodes), jobs.brief()))
	}
	return notes
}

func (w NewReservation) create() call {
	start := "now"
	if !w.Start.IsZero() {
		start = fmt.Sprintf("uts%d", w.Start.Unix()) // in no time zone
	}
	hostlist := w.Nodes.Hostlist()
	words := []string{
		"create", "reservation", "Nodes=" + hostlist, "ReservationName=" + w.Name, "StartTime=" + start,
		fmt.Sprintf("Duration=%d", w.Duration/time.Minute), "Users=" + strings.Join(w.Users, ","), "Flags=MAINT,IGNORE_JOBS",
	}
	if len(hostlist) > maxList {
		// A reservation cannot be made in parts. The nodes come first, so that a
		// scontrol which cuts long lines is left with a request that it refuses.
		return call{argv: []string{"scontrol"}, stdin: strings.Join(words, " ") + "\n"}
	}
	return call{argv: append([]string{"scontrol"}, words...)}
}

// PlanDeleteReservation plans to end a reservation. Its nodes pass the gate, since
// jobs can start on them afterwards.
func (c *Client) PlanDeleteReservation(ctx context.Context, g change.Gate, name string) (*change.Plan[Effect], error) {
	old, found, refusal := c.reservation(ctx, name)
	if refusal == nil && !found {
		refusal = fault.Errorf(fault.Usage, "Slurm has no reservation %q", name)
	}
	request := change.Request{Verb: "delete the reservation " + name, Nodes: old.Nodes, AllowEmpty: true}
	if !old.Nodes.IsEmpty() {
		request.Verb += " on"
	}
	planned := false
	return c.planGap(ctx, g, request, func(ctx context.Context, _ nodeset.Set) (gap, error) {
		if planned {
			_, found, refusal = c.reservation(ctx, name)
		}
		planned = true
		if !found {
			return gap{}, refusal
		}
		return gap{calls: []call{{argv: []string{"scontrol", "delete", "ReservationName=" + name}}}}, nil
	})
}
