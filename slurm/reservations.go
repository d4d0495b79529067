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
	Name  string
	Start time.Time
	End   time.Time
	Nodes nodeset.Set
	// Flags are as Slurm writes them, such as MAINT.
	Flags    []string
	Users    []string
	Accounts []string
	Active   bool
}

// reservationKeys are the keys of scontrol that readReservation takes after the name and the times.
var reservationKeys = []string{"Nodes", "Flags", "Users", "Accounts", "State"}

func readReservation(r *report.Row) Reservation {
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
}

// Reservations returns all reservations, by start and then by name.
func (c *Client) Reservations(ctx context.Context) ([]Reservation, error) {
	marker := report.NewMarker()
	argv := []string{"scontrol", "--oneliner", "show", "reservation"}
	output, err := c.runCall(ctx, call{argv: argv, timeSuffix: marker})
	if err != nil {
		return nil, err
	}
	found, err := report.Reservations(output, marker, reservationKeys, readReservation)
	if err != nil {
		return nil, c.unreadable("scontrol", err)
	}
	slices.SortFunc(found, func(a, b Reservation) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Name, b.Name))
	})
	return found, nil
}

// reservation returns the reservation with the name, and whether Slurm has it.
func (c *Client) reservation(ctx context.Context, name string) (Reservation, bool, error) {
	all, err := c.Reservations(ctx)
	if err != nil {
		return Reservation{}, false, err
	}
	for _, r := range all {
		if r.Name == name {
			return r, true, nil
		}
	}
	return Reservation{}, false, nil
}

// A NewReservation is a time of maintenance on some nodes.
type NewReservation struct {
	Name  string
	Nodes nodeset.Set
	// Start is now, on the cluster's clock, if zero.
	Start time.Time
	// Duration is rounded up to whole minutes.
	Duration time.Duration
	// Users may run jobs in the reservation. An empty list means root.
	Users []string
}

const (
	// maxReservation is the duration that Slurm gives a reservation without an end.
	maxReservation = 365 * 24 * time.Hour
	// maxLateness is how long ago Slurm lets a new reservation have started.
	maxLateness = 10 * time.Minute
	// firstStart and lastStart bound the starts that scontrol reads, in seconds since 1970.
	firstStart = 1_000_000_000
	lastStart  = 1<<31 - 1
)

func (r NewReservation) check() error {
	if r.Duration <= 0 || r.Duration > maxReservation {
		const remedy = "give a duration from a minute to 365 days"
		return fault.Errorf(fault.Usage, "a reservation cannot last %v; %s", r.Duration, remedy)
	}
	if !r.Start.IsZero() && (r.Start.Unix() < firstStart || r.Start.Unix() > lastStart) {
		return fault.Errorf(fault.Usage, "Slurm cannot start a reservation in the year %d", r.Start.Year())
	}
	if err := checkNames("reservation", r.Name); err != nil {
		return err
	}
	return checkNames("user", r.Users...)
}

// PlanCreateReservation plans a maintenance reservation: no job starts that would
// reach into it. Jobs that run already go on, and the preview's notes name those
// that may still be running when the reservation starts.
func (c *Client) PlanCreateReservation(
	ctx context.Context, g change.Gate, r NewReservation,
) (*change.Plan[Effect], error) {
	request := change.Request{Verb: "create the reservation " + r.Name + " on", Nodes: r.Nodes}
	return c.planAsWhole(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (remainingWork, error) {
		if err := r.check(); err != nil {
			return remainingWork{}, err
		}
		return c.workForReservation(ctx, r.completed(nodes))
	})
}

// completed returns the request with the nodes that passed the gate, whole minutes and its default user.
func (r NewReservation) completed(nodes nodeset.Set) NewReservation {
	r.Nodes = nodes
	r.Duration = (r.Duration + time.Minute - 1).Truncate(time.Minute)
	if len(r.Users) == 0 {
		r.Users = []string{"root"}
	}
	return r
}

func (c *Client) workForReservation(ctx context.Context, r NewReservation) (remainingWork, error) {
	if _, _, err := c.requireListed(ctx, r.Nodes); err != nil {
		return remainingWork{}, err
	}
	old, exists, err := c.reservation(ctx, r.Name)
	if err != nil {
		return remainingWork{}, err
	}
	if exists && r.matches(old) {
		return nothingToDo("the reservation %s exists already, until %s", r.Name, old.End.Format(time.RFC3339)), nil
	}
	if exists {
		const refusal = "another reservation is named %s, on %v from %s; delete it, or choose a new name"
		return remainingWork{}, fault.Errorf(fault.Usage, refusal, r.Name, old.Nodes, old.Start.Format(time.RFC3339))
	}
	if !r.Start.IsZero() && time.Since(r.Start) > maxLateness {
		const refusal = "the start, %s, has passed; give a later one, or now"
		return remainingWork{}, fault.Errorf(fault.Usage, refusal, r.Start.Format(time.RFC3339))
	}

	jobs, err := c.Jobs(ctx, JobFilter{Nodes: &r.Nodes})
	if err != nil {
		return remainingWork{}, err
	}
	return remainingWork{calls: []call{r.create()}, notes: r.notes(jobs)}, nil
}

// matches reports whether an existing reservation is what the request would create.
func (r NewReservation) matches(old Reservation) bool {
	sameStart := old.Start.Unix() == r.Start.Unix() || r.Start.IsZero() && old.Active
	sameDuration := old.End.Sub(old.Start) == r.Duration
	sameUsers := slices.Equal(slices.Sorted(slices.Values(old.Users)), slices.Sorted(slices.Values(r.Users)))
	isMaintenance := slices.Contains(old.Flags, "MAINT")
	return sameStart && sameDuration && sameUsers && isMaintenance && old.Nodes.Equal(r.Nodes)
}

// notes says when the reservation is, and which of the jobs may still be running then.
func (r NewReservation) notes(jobs Jobs) []string {
	start := "now"
	if !r.Start.IsZero() {
		start = r.Start.Format(time.RFC3339)
	}
	// Write 4h0m0s as 4h.
	duration := strings.TrimSuffix(r.Duration.String(), "0s")
	duration = strings.Replace(duration, "h0m", "h", 1)
	notes := []string{fmt.Sprintf("it starts %s and lasts %s", start, duration)}

	jobs = slices.DeleteFunc(jobs, func(j Job) bool { return !j.End.IsZero() && j.End.Before(r.Start) })
	if len(jobs) > 0 {
		busy := jobs.Nodes().Intersect(r.Nodes)
		notes = append(notes, fmt.Sprintf("jobs on %v may still run then%s", busy, jobs.nameFirstFew()))
	}
	return notes
}

// create returns the call that creates the reservation.
func (r NewReservation) create() call {
	start := "now"
	if !r.Start.IsZero() {
		start = fmt.Sprintf("uts%d", r.Start.Unix()) // Unix time needs no time zone
	}
	hostlist := r.Nodes.Hostlist()
	words := []string{
		"create", "reservation",
		"Nodes=" + hostlist,
		"ReservationName=" + r.Name,
		"StartTime=" + start,
		fmt.Sprintf("Duration=%d", r.Duration/time.Minute),
		"Users=" + strings.Join(r.Users, ","),
		"Flags=MAINT,IGNORE_JOBS",
	}
	if len(hostlist) > maxList {
		// A reservation cannot be made in parts, so the request goes on stdin. The nodes come first:
		// a scontrol that cuts long lines is then left with a request that it refuses.
		return call{argv: []string{"scontrol"}, stdin: strings.Join(words, " ") + "\n"}
	}
	return call{argv: append([]string{"scontrol"}, words...)}
}

// PlanDeleteReservation plans to end a reservation. Its nodes pass the gate, since
// jobs can start on them afterwards.
func (c *Client) PlanDeleteReservation(ctx context.Context, g change.Gate, name string) (*change.Plan[Effect], error) {
	// The gate needs the nodes, so the reservation is read first. A refusal still goes through
	// the gate, so that the audit log has it.
	old, exists, refusal := c.reservation(ctx, name)
	if refusal == nil && !exists {
		refusal = fault.Errorf(fault.Usage, "Slurm has no reservation %q", name)
	}
	request := change.Request{Verb: "delete the reservation " + name, Nodes: old.Nodes, AllowEmpty: true}
	if !old.Nodes.IsEmpty() {
		request.Verb += " on"
	}
	deletion := remainingWork{calls: []call{{argv: []string{"scontrol", "delete", "ReservationName=" + name}}}}

	previewed := false
	return c.planAsWhole(ctx, g, request, func(ctx context.Context, _ nodeset.Set) (remainingWork, error) {
		if !previewed {
			previewed = true
			if refusal != nil {
				return remainingWork{}, refusal
			}
			return deletion, nil
		}
		// The deletion has failed. Nothing remains to be done if the reservation is gone anyway.
		_, exists, err := c.reservation(ctx, name)
		if err != nil || !exists {
			return remainingWork{}, err
		}
		return deletion, nil
	})
}
