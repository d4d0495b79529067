package cluster

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// Slurm's settings are read again after these times. That is soon with power saving, since
// "scontrol reconfigure" drops a run's exemptions, unless requests are rationed.
const (
	freshSettings    = time.Minute
	freshIfRationed  = 20 * time.Second
	freshPowerSaving = 3 * time.Second
)

// scheduler is Slurm as a [provision.Scheduler] and a [provision.PowerSaver].
type scheduler struct {
	*slurm.Client
	pacer *slurm.Pacer

	config     slurm.Config
	configRead time.Time
	limit      slurm.RateLimit // of this account
	// interrupted are the nodes of the last Glance that Slurm is about to reboot or power down.
	interrupted nodeset.Set
}

func newScheduler(client *slurm.Client) *scheduler {
	paced, pacer := client.Paced()
	return &scheduler{Client: paced, pacer: pacer}
}

func (s *scheduler) configLifetime() time.Duration {
	switch {
	case !s.config.PowerSaving.Enabled():
		return freshSettings
	case s.limit.Enabled():
		return freshIfRationed
	}
	return freshPowerSaving
}

// readConfig brings the settings up to date.
func (s *scheduler) readConfig(ctx context.Context) error {
	if time.Since(s.configRead) < s.configLifetime() {
		return nil
	}
	config, err := s.Config(ctx)
	if err != nil {
		return err
	}
	if config.File != "" {
		return fault.Errorf(fault.Failed, "the controller does not answer scontrol show config")
	}
	if config.RateLimit != s.config.RateLimit {
		s.limit = s.OwnRateLimit(ctx, config)
		s.pacer.SetLimit(s.limit)
	}
	s.config = config
	s.configRead = time.Now()
	return nil
}

func (s *scheduler) Look(ctx context.Context, nodes, starting nodeset.Set) (map[string]provision.Standing, error) {
	if err := s.pacer.Wait(ctx); err != nil {
		return nil, err
	}
	if err := s.readConfig(ctx); err != nil {
		return nil, err
	}
	status, err := s.Status(ctx, nodes)
	if err != nil {
		return nil, err
	}
	hidesJobs, err := s.HidesJobs(ctx)
	if err != nil {
		return nil, err
	}
	if hidesJobs && len(status.Nodes) > 0 {
		// Waiting would not help: no node ever counts as free, not even one whose visible jobs have ended.
		return nil, fault.Errorf(fault.Usage, "%v may have suspended jobs: %w", status.Nodes.Set(), slurm.ErrPrivate)
	}
	starts, err := s.SlurmdStarts(ctx, starting.Intersect(status.Nodes.Set()))
	if err != nil {
		return nil, err
	}
	standings := standingsOf(status.Nodes)
	free := status.Free()
	sleepers := s.config.PowerSaving.SuspendableIfDrained(status.Nodes)
	for name, standing := range standings {
		standing.Free = free.Contains(name)
		standing.Started = starts[name]
		standing.MaySleep = sleepers.Contains(name)
		standings[name] = standing
	}
	for name, aliases := range status.Aliases {
		standing := standings[name]
		standing.KnownAs = aliases.String()
		standings[name] = standing
	}
	for _, job := range status.Jobs {
		for name := range job.Nodes.All() {
			if standing, listed := standings[name]; listed && job.End.After(standing.FreeBy) {
				standing.FreeBy = job.End
				standings[name] = standing
			}
		}
	}
	return standings, nil
}

func (s *scheduler) Glance(ctx context.Context, nodes nodeset.Set) (map[string]provision.Standing, error) {
	if err := s.pacer.Wait(ctx); err != nil {
		return nil, err
	}
	listed, err := s.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	s.interrupted = listed.Where(func(n slurm.Node) bool { return n.State.RebootPending() || n.State.PowerDownPending() })
	return standingsOf(listed), err
}

// Resume only ends the drain of a node that Slurm is about to reboot or power down. A resume
// would call that off.
func (s *scheduler) Resume(ctx context.Context, nodes nodeset.Set) error {
	if err := s.Undrain(ctx, nodes.Intersect(s.interrupted)); err != nil {
		return err
	}
	return s.Client.Resume(ctx, nodes.Difference(s.interrupted))
}

func (s *scheduler) CheckExempt(_ context.Context, nodes nodeset.Set) error {
	return s.config.CheckExemption(nodes)
}

func (s *scheduler) Exempt(ctx context.Context, nodes nodeset.Set) error {
	s.configRead = time.Time{}
	return s.ExemptFromSuspension(ctx, nodes)
}

func (s *scheduler) Unexempt(ctx context.Context, nodes nodeset.Set) error {
	s.configRead = time.Time{}
	return s.EndExemption(ctx, nodes)
}

func standingsOf(nodes slurm.Nodes) map[string]provision.Standing {
	standings := make(map[string]provision.Standing, len(nodes))
	for _, n := range nodes {
		has := n.State.Has
		standings[n.Name] = provision.Standing{
			Drained:          has(slurm.Drain) || has(slurm.Fail),
			Down:             n.State.Base == slurm.Down,
			Reason:           n.Reason.Text,
			Comment:          n.Comment,
			Responding:       !has(slurm.NotResponding) && !has(slurm.InvalidReg) && !has(slurm.PoweredDown) && !has(slurm.PoweringDown),
			RebootPending:    n.State.RebootPending(),
			PowerDownPending: n.State.PowerDownPending(),
		}
	}
	return standings
}
