package cluster

import (
	"context"
	"path/filepath"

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
	checks := c.Checks()
	r = provision.Rolling{RollingOptions: o, Journals: c.Runs(), Armed: checks.Armed, Disarm: checks.Disarm}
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
	if err != nil {
		return r, err
	}
	r.Scheduler = newScheduler(client)
	r.Unlisted = slurm.JobCheck{Client: client}
	if o.Reason == "" {
		return r, nil
	}
	return r, slurm.CheckReason(ctx, c.Gate(), o.Reason)
}
