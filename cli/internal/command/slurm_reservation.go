package command

import (
	"context"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmReservationCommands struct {
	List   slurmReservationList   `cmd:"" help:"List reservations"`
	Create slurmReservationCreate `cmd:"" help:"Reserve nodes for maintenance"`
	Delete slurmReservationDelete `cmd:"" help:"Delete a reservation"`
}

type slurmReservationList struct{}

func (*slurmReservationList) Examples() string { return "clusterctl slurm reservation list" }

func (*slurmReservationList) Read(ctx context.Context, s *session) (render.Result, error) {
	read := func(client *slurm.Client) ([]slurm.Reservation, error) { return client.Reservations(ctx) }
	return readSlurm(ctx, s, read, view.SlurmReservations)
}

type slurmReservationCreate struct {
	Name string `arg:"" help:"Letters, digits and ._@-"`
	setArgument
	Start    string        `required:"" placeholder:"TIME" help:"now, a delay such as +2h, or a time such as 2031-03-14T08:00"`
	Duration time.Duration `required:"" placeholder:"D" help:"How long, such as 90m or 2d"`
	User     nameList      `short:"u" placeholder:"USER,..." help:"Who may run jobs in it (default: root)"`
}

func (*slurmReservationCreate) Usage() string { return "NAME SET --start TIME --duration D [flags]" }

func (*slurmReservationCreate) Help() string {
	return `No job starts that would reach into the reservation. Jobs that run already go on, and the preview names
those that may still do so when it starts. A time is in this machine's zone unless it has its own, such as Z or +01:00.`
}

func (*slurmReservationCreate) Examples() string {
	return "clusterctl slurm reservation create cabling @rack:r02 --start +2d --duration 4h"
}

func (c *slurmReservationCreate) Plan(ctx context.Context, s *session) (pending, error) {
	start, err := parseStart(c.Start, time.Now())
	if err != nil {
		return pending{}, err
	}
	site, client, err := s.slurm(ctx)
	if err != nil {
		return pending{}, err
	}
	_, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	reservation := slurm.NewReservation{Name: c.Name, Nodes: nodes, Start: start, Duration: c.Duration, Users: c.User}
	return plannedEffect(client.PlanCreateReservation(ctx, site.Gate(), reservation))
}

// parseStart reads now, a delay such as +2h or now+2h, or a time. For now it returns the zero
// time, so that the cluster's clock decides.
func parseStart(text string, now time.Time) (time.Time, error) {
	rest := strings.TrimPrefix(strings.ToLower(text), "now")
	if rest == "" && text != "" {
		return time.Time{}, nil
	}
	if delay, ok := strings.CutPrefix(rest, "+"); ok {
		d, err := cluster.ParseDuration(delay)
		return now.Add(d), err
	}
	if t, ok := parseTime(text, now.Location()); ok {
		return t, nil
	}
	const forms = "now, +2h, 2031-03-14T08:00 or 2031-03-14T08:00+01:00"
	return time.Time{}, usagef("--start %q is no time; write %s", text, forms)
}

type slurmReservationDelete struct {
	Name string `arg:"" help:"The reservation"`
}

func (*slurmReservationDelete) Examples() string {
	return "clusterctl slurm reservation delete cooling"
}

func (c *slurmReservationDelete) Plan(ctx context.Context, s *session) (pending, error) {
	return changeSlurm(ctx, s, func(client *slurm.Client, g change.Gate) (slurmPlan, error) {
		return client.PlanDeleteReservation(ctx, g, c.Name)
	})
}
