package cluster

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// A run reads Slurm's settings again after these times.
const (
	slurmConfigLifetime = time.Minute
	// With power saving the time is short, since "scontrol reconfigure" drops the run's exemptions.
	slurmConfigLifetimePowerSaving = 3 * time.Second
	// A limit on the account's requests does not allow a time that short.
	slurmConfigLifetimeRateLimited = 20 * time.Second
)

// slurmScheduler is Slurm as a [provision.Scheduler] and a [provision.PowerSaver].
type slurmScheduler struct {
	client *slurm.Client
	// pacer keeps the client's requests below the rate limit.
	pacer *slurm.Pacer

	config       slurm.Config
	configReadAt time.Time
	// rateLimit is the limit that applies to this account.
	rateLimit slurm.RateLimit
	// goingDown are the nodes of the last Recheck that Slurm is about to reboot or power down.
	goingDown nodeset.Set
}

func newSlurmScheduler(client *slurm.Client) *slurmScheduler {
	paced, pacer := client.Paced()
	return &slurmScheduler{client: paced, pacer: pacer}
}

func (s *slurmScheduler) configLifetime() time.Duration {
	switch {
	case !s.config.PowerSaving.Enabled():
		return slurmConfigLifetime
	case s.rateLimit.Enabled():
		return slurmConfigLifetimeRateLimited
	}
	return slurmConfigLifetimePowerSaving
}

// refreshConfig reads Slurm's settings, unless the last reading is still fresh.
func (s *slurmScheduler) refreshConfig(ctx context.Context) error {
	if time.Since(s.configReadAt) < s.configLifetime() {
		return nil
	}
	config, err := s.client.Config(ctx)
	if err != nil {
		return err
	}
	// Settings from a file lack what has been changed in the running controller.
	if config.File != "" {
		return fault.Errorf(fault.Failed, "the controller does not answer scontrol show config")
	}
	if config.RateLimit != s.config.RateLimit {
		s.rateLimit = s.client.OwnRateLimit(ctx, config)
		s.pacer.SetLimit(s.rateLimit)
	}
	s.config = config
	s.configReadAt = time.Now()
	return nil
}

// expireConfig has the next poll read the settings again.
func (s *slurmScheduler) expireConfig() {
	s.configReadAt = time.Time{}
}

// Poll reads the nodes and their jobs, and when slurmd was started on the starting nodes.
func (s *slurmScheduler) Poll(
	ctx context.Context,
	nodes, starting nodeset.Set,
) (map[string]provision.SchedulerNode, error) {
	if err := s.pacer.Wait(ctx); err != nil {
		return nil, err
	}
	if err := s.refreshConfig(ctx); err != nil {
		return nil, err
	}
	status, err := s.client.Status(ctx, nodes)
	if err != nil {
		return nil, err
	}
	listed := status.Nodes.Set()
	if err := s.checkJobsAreVisible(ctx, listed); err != nil {
		return nil, err
	}
	slurmdStarts, err := s.client.SlurmdStarts(ctx, starting.Intersect(listed))
	if err != nil {
		return nil, err
	}

	free := status.Free()
	freeBy := lastJobEnds(status.Jobs)
	working := status.Nodes.Set().Difference(status.OnlyCompleting())
	maySleep := s.config.PowerSaving.SuspendableIfDrained(status.Nodes)
	polled := make(map[string]provision.SchedulerNode, len(status.Nodes))
	for _, n := range status.Nodes {
		node := schedulerNodeOf(n)
		node.Free = free.Contains(n.Name)
		node.FreeBy = freeBy[n.Name]
		if !working.Contains(n.Name) {
			node.JobsEnded = freeBy[n.Name]
		}
		node.Started = slurmdStarts[n.Name]
		node.MaySleep = maySleep.Contains(n.Name)
		polled[n.Name] = node
	}
	for name, aliases := range status.Aliases {
		node := polled[name]
		node.KnownAs = aliases.String()
		polled[name] = node
	}
	return polled, nil
}

// checkJobsAreVisible refuses listed nodes if PrivateData hides jobs from the account. Waiting would
// not help: no node would ever count as free, not even one whose visible jobs have ended.
func (s *slurmScheduler) checkJobsAreVisible(ctx context.Context, listed nodeset.Set) error {
	hidesJobs, err := s.client.HidesJobs(ctx)
	if err != nil {
		return err
	}
	if hidesJobs && !listed.IsEmpty() {
		return fault.Errorf(fault.Usage, "%v may have suspended jobs: %w", listed, slurm.ErrPrivate)
	}
	return nil
}

// lastJobEnds returns, for each node of the jobs, when its last job must end. That is zero for a node
// with a job that has no time limit, or whose clock stands still because it is suspended.
func lastJobEnds(jobs []slurm.Job) map[string]time.Time {
	ends := map[string]time.Time{}
	var openEnded []string
	for _, job := range jobs {
		mayRunForever := job.TimeLimit == slurm.Unlimited && job.State != slurm.JobCompleting
		for name := range job.Nodes.All() {
			if mayRunForever || job.State == slurm.JobSuspended {
				openEnded = append(openEnded, name)
			}
			if job.End.After(ends[name]) {
				ends[name] = job.End
			}
		}
	}
	for _, name := range openEnded {
		delete(ends, name)
	}
	return ends
}

// Recheck reads only the nodes, with one request.
func (s *slurmScheduler) Recheck(ctx context.Context, nodes nodeset.Set) (map[string]provision.SchedulerNode, error) {
	if err := s.pacer.Wait(ctx); err != nil {
		return nil, err
	}
	listed, err := s.client.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	if err != nil {
		return nil, err
	}
	s.goingDown = listed.Where(func(n slurm.Node) bool { return n.State.RebootPending() || n.State.PowerDownPending() })
	polled := make(map[string]provision.SchedulerNode, len(listed))
	for _, n := range listed {
		polled[n.Name] = schedulerNodeOf(n)
	}
	return polled, nil
}

// schedulerNodeOf returns what sinfo alone says of a node.
func schedulerNodeOf(n slurm.Node) provision.SchedulerNode {
	state := n.State
	isOff := state.Has(slurm.PoweredDown) || state.Has(slurm.PoweringDown)
	isOutOfOrder := state.Has(slurm.NotResponding) || state.Has(slurm.InvalidReg)
	return provision.SchedulerNode{
		Drained:          state.Has(slurm.Drain) || state.Has(slurm.Fail),
		Down:             state.Base == slurm.Down,
		Reason:           n.Reason.Text,
		Comment:          n.Comment,
		Responding:       !isOff && !isOutOfOrder,
		RebootPending:    state.RebootPending(),
		PowerDownPending: state.PowerDownPending(),
		Reserved:         state.Has(slurm.Reserved) || state.Has(slurm.Maintenance),
		Asleep:           isOff || state.Has(slurm.PoweringUp),
	}
}

// Drain sets the reason as it is, since it may hold a node's earlier reason. [Cluster.Rolling] has
// checked the run's own part.
func (s *slurmScheduler) Drain(ctx context.Context, nodes nodeset.Set, reason string) error {
	return s.client.SetReason(ctx, nodes, reason)
}

// Resume resumes the nodes. Of a node that Slurm is about to reboot or power down it only ends the
// drain, since a resume would call that request off.
func (s *slurmScheduler) Resume(ctx context.Context, nodes nodeset.Set) error {
	if err := s.client.Undrain(ctx, nodes.Intersect(s.goingDown)); err != nil {
		return err
	}
	return s.client.Resume(ctx, nodes.Difference(s.goingDown))
}

func (s *slurmScheduler) SetComment(ctx context.Context, nodes nodeset.Set, comment string) error {
	return s.client.SetComment(ctx, nodes, comment)
}

func (s *slurmScheduler) CheckExempt(_ context.Context, nodes nodeset.Set) error {
	return s.config.CheckExemption(nodes)
}

func (s *slurmScheduler) Exempt(ctx context.Context, nodes nodeset.Set) error {
	s.expireConfig()
	return s.client.ExemptFromSuspension(ctx, nodes)
}

func (s *slurmScheduler) Unexempt(ctx context.Context, nodes nodeset.Set) error {
	s.expireConfig()
	return s.client.EndExemption(ctx, nodes)
}
