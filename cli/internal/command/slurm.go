package command

import (
	"context"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/slurm"
)

type slurmCommands struct {
	Node        slurmNodeCommands        `cmd:"" help:"List, drain and resume nodes"`
	Job         slurmJobCommands         `cmd:"" help:"Show the queue and past jobs"`
	Partition   slurmPartition           `cmd:"" help:"Show partitions with their nodes and limits"`
	Account     slurmAccountCommands     `cmd:"" help:"Show and add accounts, and set their shares"`
	User        slurmUserCommands        `cmd:"" help:"Show users, and add them to accounts"`
	Reservation slurmReservationCommands `cmd:"" help:"Show, create and delete maintenance windows"`
}

// slurm returns the site and its Slurm.
func (s *session) slurm(ctx context.Context) (*cluster.Cluster, *slurm.Client, error) {
	site, err := s.site(ctx)
	if err != nil {
		return nil, nil, err
	}
	client, err := site.Slurm()
	return site, client, err
}

// slurmWithoutNodes is like slurm, but refuses -n. It is for commands that -n would not narrow.
func (s *session) slurmWithoutNodes(ctx context.Context) (*cluster.Cluster, *slurm.Client, error) {
	if len(s.Nodes) > 0 {
		return nil, nil, usagef("%s takes no nodes; leave out -n", s.name())
	}
	return s.slurm(ctx)
}

// readSlurm runs a command that asks Slurm one thing and takes no nodes.
func readSlurm[T any](
	ctx context.Context, s *session, read func(*slurm.Client) (T, error), show func(T) render.Result,
) (render.Result, error) {
	_, client, err := s.slurmWithoutNodes(ctx)
	if err != nil {
		return render.Result{}, err
	}
	value, err := read(client)
	if err != nil {
		return render.Result{}, err
	}
	return show(value), nil
}

// A slurmPlan is a change that succeeds or fails as a whole.
type slurmPlan = *change.Plan[slurm.Effect]

// changeSlurm plans a command that changes one thing and takes no nodes.
func changeSlurm(
	ctx context.Context, s *session, prepare func(*slurm.Client, change.Gate) (slurmPlan, error),
) (pending, error) {
	site, client, err := s.slurmWithoutNodes(ctx)
	if err != nil {
		return pending{}, err
	}
	return plannedEffect(prepare(client, site.Gate()))
}

// plannedEffect is [planned] for a slurmPlan, whose result is changed or unchanged.
func plannedEffect(plan slurmPlan, err error) (pending, error) {
	show := func(effect slurm.Effect) render.Result { return view.SlurmEffect(plan.Preview(), effect) }
	return planned(plan, err, show)
}
