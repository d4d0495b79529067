package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/status"
)

type nodeStatus struct {
	setArgument
	accountFlags
	Timeout timeout `placeholder:"D" help:"Wait at most this long for each answer (default: 10s)"`
}

func (*nodeStatus) Help() string {
	return `Asks Slurm, the BMC, ssh, the fabric, the boot service and the DHCP log at once, and
names the most likely cause. A source that fails leaves a ? and the rest stands.
-o wide adds the last jobs, BMC log entries and your own changes.

Exits 1 unless every node is known to be healthy. The others are then @last:failed.`
}

func (*nodeStatus) Examples() string {
	return `clusterctl node status @compute
# With the evidence
clusterctl node status exe13 -o wide`
}

func (c *nodeStatus) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	printsAllData := !s.format.ForPeople() && !s.format.NeedsNodes()
	options := status.Options{
		Access:  c.access(false),
		Timeout: time.Duration(c.Timeout),
		Jobs:    s.format.Wide() || printsAllData,
	}
	results, err := status.Read(ctx, site, nodes, options)
	if results == nil {
		return render.Result{}, err
	}
	return view.NodeStatuses(results), err
}
