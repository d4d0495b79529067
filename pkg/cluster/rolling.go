package cluster

import (
	"context"
	"path/filepath"

	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

// Runs returns the journals of the cluster's rolling runs and reinstalls, which are in the state
// directory. With team.dir they include everyone's, and new ones are kept there.
func (c *Cluster) Runs() provision.Journals {
	journals := provision.Journals{
		Cluster:  c.Name(),
		Operator: c.Operator(),
		Team:     c.TeamDir().Sub("runs"),
		OnTeamError: func(cause error, consequence string) {
			_ = c.goOnWithoutTeam(cause, consequence) // the journals return any refusal themselves
		},
	}
	if c.state.dir != "" {
		journals.Dir = filepath.Join(c.state.dir, "runs")
	}
	return journals
}

// Rolling returns a rolling run with the site's Slurm, ssh and reinstall. It dials nothing yet. Give
// its Plan methods the cluster's [Cluster.Gate]. If slurm.role is set, nodes are drained whatever
// safety.slurmAware says.
func (c *Cluster) Rolling(ctx context.Context, options provision.RollingOptions) (provision.Rolling, error) {
	access := Access{User: options.User, Sudo: options.Sudo}
	shell, err := c.Shell(access)
	if err != nil {
		return provision.Rolling{}, err
	}
	checks := c.Checks()
	rolling := provision.Rolling{
		RollingOptions: options,
		Armed:          checks.Armed,
		Disarm:         checks.Disarm,
		Shell:          shell,
		Journals:       c.Runs(),
		Power:          c.power(),
		Verifier:       c.Verifier(access),
		Attributes:     c.attributesOf,
	}
	if options.Task == provision.TaskReinstall {
		rolling.Reinstall, err = c.Reinstall(access, provision.ReinstallOptions{})
		if err != nil {
			return provision.Rolling{}, err
		}
	}
	if c.settings.Slurm.Role == "" {
		return rolling, nil
	}

	client, err := c.Slurm()
	if err != nil {
		return provision.Rolling{}, err
	}
	if options.Reason != "" {
		if err := slurm.CheckReason(ctx, c.Gate(), options.Reason); err != nil {
			return provision.Rolling{}, err
		}
	}
	rolling.Scheduler = newSlurmScheduler(client)
	rolling.Unlisted = slurm.JobCheck{Client: client}
	return rolling, nil
}

// attributesOf returns the attributes of a node, or nil if the inventory does not have it.
func (c *Cluster) attributesOf(name string) map[string]string {
	node, _ := c.Node(name)
	return node.Attributes
}
