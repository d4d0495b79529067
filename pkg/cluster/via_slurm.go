package cluster

import (
	"bytes"
	"context"
	"io"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
	"github.com/clusterctl/clusterctl/pkg/internal/relay"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// checkRelayable is Access.check for work that can also go through Slurm.
func (c *Cluster) checkRelayable(a Access) error {
	if !a.ViaSlurm {
		return a.check()
	} else if a.User != "" && a.User != "root" {
		return fault.Errorf(fault.Usage, "through Slurm everything runs as root, not as %s; leave out --via slurm or the account", a.User)
	}
	_, err := c.Slurm()
	return err
}

// srunHost is slurm.role as root: through sudo if that is asked for, or else by logging in so.
func (c *Cluster) srunHost(a Access) transport.Target {
	t, _ := c.Role(c.settings.Slurm.Role) // checkRelayable has checked it
	if a.Sudo {
		t.Sudo = c.sudo(t.User)
	} else if t.Sudo == nil || a.User != "" {
		t.User, t.Sudo = "root", nil
	}
	return t
}

// relayed runs the job through Slurm, on all nodes of a batch at once.
func (c *Cluster) relayed(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job, stdin func(io.Writer) error) fanout.Results[fanout.Execution] {
	r := &relay.Relay{
		Runner: c.Runner(), Head: c.srunHost(a), Nodes: nodes.Len(), Stdin: stdin,
		Beat: c.settings.SSH.ServerAliveInterval, Misses: c.settings.SSH.ServerAliveCountMax,
		HasHooks: c.settings.Slurm.RunHooks,
	}
	defer r.Wait()
	if job.Limit = nodes.Len(); job.Dir != "" {
		job.Limit = min(job.Limit, openfiles.ForNodes()/2)
	}
	job.Target = func(node string) transport.Target {
		return transport.Target{Name: node, Host: c.HostName(node), User: "root"}
	}
	return fanout.Exec(ctx, r, nodes, job)
}

func (c *Cluster) exec(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) fanout.Results[fanout.Execution] {
	job.Timeout = c.commandTimeout(job.Timeout)
	// A command ends when it writes to a closed connection. That suits tail -f, but would
	// cut a change short.
	if job.Timeout == 0 && !shellcmd.OnlyObserves(job.Argv) {
		job.RunToEnd = true
	}
	if !a.ViaSlurm {
		job.Limit = c.withLimits(job.Options).Limit
		job.Target = c.targets(a)
		return fanout.Exec(ctx, c.Runner(), nodes, job)
	}
	return c.relayed(ctx, nodes, a, job, func(w io.Writer) error {
		_, err := io.Copy(w, bytes.NewReader(job.Stdin))
		return err
	})
}
