package cluster

import (
	"cmp"
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// checkLocal is [Access.check] for a command that runs on this machine.
func (c *Cluster) checkLocal(a Access) error {
	if c.options.Restricted {
		return usagef("a restricted cluster runs no command on this machine")
	}
	if a.ViaSlurm || a.User != "" {
		return usagef("a command on this machine goes neither through Slurm nor to another account; sudo makes it root's")
	}
	return nil
}

// execLocally runs the command of each node on this machine.
func (c *Cluster) execLocally(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) executions {
	here := localTarget()
	// A simulated cluster must not reach a real one through a program of this machine.
	if login, err := c.Role("login"); err == nil && c.options.LoopbackOnly {
		c.options.Note("a simulated cluster runs nothing on this machine, so its login host stands in for it")
		here = login
	}
	if a.Sudo {
		here.Sudo = c.sudo(here.User)
	}
	job.Limit = c.sshLimit(cmp.Or(job.Limit, c.cautiousFanout()))
	job.Target = func(node string) transport.Target {
		target := here
		target.Name = node
		return target
	}
	return fanout.Exec(ctx, c.Runner(), nodes, job)
}
