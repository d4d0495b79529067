package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/timeline"
)

type nodeHistory struct {
	setArgument
	Since   moment `placeholder:"WHEN" help:"Since then: 2h, 7d, 2026-03-01 or an RFC 3339 time (default: 30d)"`
	Summary bool   `help:"Rank the nodes by drains, restarts and time out of service"`
}

func (*nodeHistory) Help() string {
	return `Merges the changes of the audit log, Slurm's node events, failed jobs and the BMC's log, the oldest
first. A source that fails costs only its own events, and a note says so.`
}

func (*nodeHistory) Examples() string {
	return `clusterctl node history exe60
# Which nodes keep failing?
clusterctl node history @compute --summary --since 90d`
}

func (c *nodeHistory) Read(ctx context.Context, s *session) (render.Result, error) {
	site, nodes, err := s.hosts(ctx, c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	past, err := timeline.Read(ctx, site, nodes, timeline.Options{Since: time.Time(c.Since), NoBMC: c.Summary})
	if err != nil {
		return render.Result{}, err
	}
	for _, gap := range past.Gaps {
		s.note("%s", view.GapNote(gap))
	}
	// A misspelt name must not pass for a node without a past. One that has left the inventory may have one.
	if unknown := nodes.Difference(site.Nodes()); !unknown.IsEmpty() && !site.Nodes().IsEmpty() {
		s.note("not in the inventory: %v", unknown)
	}
	if c.Summary {
		return view.Ranking(past), nil
	}
	return view.Timeline(past), nil
}
