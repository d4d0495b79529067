package cluster

import (
	"context"
	"path/filepath"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// Runs returns the journals of the cluster's rolling runs, which are in the state directory.
func (c *Cluster) Runs() provision.Journals {
	j := provision.Journals{Cluster: c.Name(), Operator: c.operator()}
	if c.state.dir != "" {
		j.Dir = filepath.Join(c.state.dir, "runs")
	}
	return j
}

// Rolling returns a rolling run with the site's Slurm, ssh and reinstall. It dials nothing
// yet. Give its Plan methods the cluster's [Cluster.Gate]. If slurm.role is set, nodes are
// drained whatever safety.slurmAware says.
func (c *Cluster) Rolling(ctx context.Context, o provision.RollingOptions) (r provision.Rolling, err error) {
	r = provision.Rolling{RollingOptions: o, Journals: c.Runs()}
	access := Access{User: o.User, Sudo: o.Sudo}
	if r.Shell, err = c.Shell(access); err != nil {
		return r, err
	}
	if o.Task == provision.TaskReinstall {
		if r.Reinstall, err = c.Reinstall(access, provision.ReinstallOptions{}); err != nil {
			return r, err
		}
	}
	if c.settings.Slurm.Role == "" {
		return r, nil
	}
	client, err := c.Slurm()
	r.Scheduler, r.Unlisted = scheduler{client}, slurm.JobCheck{Client: client}
	if err == nil && o.Reason != "" {
		err = slurm.CheckReason(ctx, c.Gate(), o.Reason)
	}
	return r, err
}

// scheduler is a [provision.Scheduler].
type scheduler struct{ *slurm.Client }

func (s scheduler) Look(ctx context.Context, nodes, starting nodeset.Set) (map[string]provision.Standing, error) {
	status, err := s.Status(ctx, nodes)
	if err != nil {
		return nil, err
	}
	starts, err := s.SlurmdStarts(ctx, starting.Difference(status.Unlisted))
	if err != nil {
		return nil, err
	}
	standings, free := standingsOf(status.Nodes), status.Free()
	for name, standing := range standings {
		standing.Free, standing.Started = free.Contains(name), starts[name]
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

func (s scheduler) Glance(ctx context.Context, nodes nodeset.Set) (map[string]provision.Standing, error) {
	listed, err := s.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})
	return standingsOf(listed), err
}

func standingsOf(nodes slurm.Nodes) map[string]provision.Standing {
	standings := make(map[string]provision.Standing, len(nodes))
	for _, n := range nodes {
		has := n.State.Has
		standings[n.Name] = provision.Standing{
			Drained: has(slurm.Drain) || has(slurm.Fail), Down: n.State.Base == slurm.Down, Reason: n.Reason.Text, Comment: n.Comment,
			Responding: !has(slurm.NotResponding) && !has(slurm.InvalidReg) && !has(slurm.PoweredDown) && !has(slurm.PoweringDown),
		}
	}
	return standings
}
