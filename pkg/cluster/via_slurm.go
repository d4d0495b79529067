package cluster

import (
	"context"
	"errors"
	"io"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/openfiles"
	"github.com/clusterctl/clusterctl/pkg/internal/relay"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// ErrAccountViaSlurm marks the refusal of an [Access] that has ViaSlurm and a User other than root.
var ErrAccountViaSlurm = errors.New("through Slurm everything runs as root")

// srunsAtOnce bounds work that differs between nodes, since each node then needs an srun of its own.
const srunsAtOnce = 8

// checkRelayable is [Access.check] for work that can also go through Slurm.
func (c *Cluster) checkRelayable(a Access) error {
	if !a.ViaSlurm || a.Local {
		return a.check()
	}
	if a.User != "" && a.User != "root" {
		return fault.Mark(usagef("through Slurm everything runs as root, not as %s", a.User), ErrAccountViaSlurm)
	}
	_, err := c.Slurm()
	return err
}

// srunHost returns the way to slurm.role as root. That is through sudo if the access
// asks for sudo, or if the role does and no account is given. Otherwise root logs in.
func (c *Cluster) srunHost(a Access) transport.Target {
	t, _ := c.Role(c.settings.Slurm.Role) // checkRelayable has checked it
	switch {
	case a.Sudo:
		t.Sudo = c.sudo(t.User)
	case t.Sudo == nil || a.User != "":
		t.User = "root"
		t.Sudo = nil
	}
	return t
}

// execViaSlurm runs the job through Slurm, on all nodes of a batch at once. For each
// batch, writeStdin writes the input, unless it is nil.
func (c *Cluster) execViaSlurm(
	ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job, writeStdin func(io.Writer) error,
) fanout.Results[fanout.Execution] {
	srun := &relay.Relay{
		Runner:   c.Runner(),
		Head:     c.srunHost(a),
		Nodes:    nodes.Len(),
		Stdin:    writeStdin,
		Beat:     c.settings.SSH.ServerAliveInterval,
		Misses:   c.settings.SSH.ServerAliveCountMax,
		HasHooks: c.settings.Slurm.RunHooks,
	}
	defer srun.Wait()

	job.Limit = nodes.Len()
	if job.ArgvOf != nil {
		job.Limit = min(job.Limit, srunsAtOnce)
	}
	if job.Dir != "" {
		const filesPerNode = 2 // stdout and stderr
		job.Limit = min(job.Limit, openfiles.ForNodes()/filesPerNode)
	}
	job.Target = func(node string) transport.Target {
		return transport.Target{Name: node, Host: c.HostName(node), User: "root"}
	}
	return fanout.Exec(ctx, srun, nodes, job)
}
