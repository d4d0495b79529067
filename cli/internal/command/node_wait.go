package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/status"
)

type nodeWait struct {
	setArgument
	accountFlags
	Sudo    bool    `help:"Work through sudo, for ssh and for the checks of healthy"`
	For     string  `required:"" enum:"ssh,slurm,idle,healthy,off" placeholder:"STATE" help:"ssh, slurm, idle, healthy or off"`
	Timeout timeout `placeholder:"D" help:"Give up after this long, or none (default: 10m)"`
}

func (*nodeWait) Help() string {
	return `ssh: a login works. slurm: slurmd responds. idle: no job is on the node, drained or not.
healthy: as node status says. off: as the BMC says. A node that got there once is not asked again.

Exits 1 unless every node gets there. The others are then @last:failed.`
}

func (*nodeWait) Examples() string {
	return `clusterctl node wait 'exe[1-4]' --for ssh --timeout 15m
# Until the jobs of a drained node have ended
clusterctl node wait exe60 --for idle --timeout none`
}

func (c *nodeWait) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.hostsForRounds(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	goal := status.Goal(c.For)
	results, err := status.Wait(ctx, site, nodes, goal, status.WaitOptions{Access: c.access(c.Sudo), Timeout: time.Duration(c.Timeout)})
	if results == nil {
		return render.Result{}, err
	}
	return view.Waited(results, goal), err
}
