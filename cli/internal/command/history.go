package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/record"
)

type historyCommand struct {
	setArgument
	Since       moment   `placeholder:"WHEN" help:"Only changes since then: 2h, 7d, 2026-03-01 or an RFC 3339 time"`
	Last        int      `placeholder:"N" help:"Only the newest N"`
	User        nameList `short:"u" placeholder:"USER,..." help:"Only changes by these people or accounts"`
	Action      nameList `placeholder:"WORDS,..." help:"Only actions with these words, such as drain or power-off"`
	AllContexts bool     `help:"Those of other contexts too"`
}

func (*historyCommand) Help() string {
	return `Reads the audit log, oldest change first: yours, and with team.dir the team's too. A change that
started and has not finished, because it still runs or was killed, reads "outcome unknown".
-o wide adds the reason and the note.`
}

func (*historyCommand) Examples() string {
	return `clusterctl history --last 20
# What was done to this node lately?
clusterctl history -n exe7 --since 7d
# Who drained it, and why?
clusterctl history -n exe7 --action drain -o wide`
}

func (c *historyCommand) Read(ctx context.Context, s *session) (render.Result, error) {
	expr, given, err := s.expression(c.NodeSet)
	if err != nil {
		return render.Result{}, err
	}
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	filter := record.Filter{
		Since:       time.Time(c.Since),
		Last:        c.Last,
		Users:       c.User,
		Actions:     c.Action,
		AllContexts: c.AllContexts,
	}
	if given {
		nodes, err := s.selectNodes(ctx, site, expr)
		if err != nil {
			return render.Result{}, err
		}
		filter.Nodes = &nodes
	}
	changes, err := site.History(ctx, filter)
	show := func(changes []record.Change) render.Result { return view.History(changes, c.AllContexts) }
	return unlessNothing(changes, err, show)
}
