package command

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/check"
)

type nodeLogs struct {
	setArgument
	accountFlags
	Sudo         bool     `help:"Read through sudo"`
	Kernel       bool     `short:"k" help:"The kernel's messages"`
	Unit         []string `sep:"none" placeholder:"UNIT" help:"The messages of this unit, such as slurmd; repeatable"`
	Since        moment   `placeholder:"WHEN" help:"Only entries since then: 2h, 7d, 2026-03-01 or a time (default: since the boot)"`
	PreviousBoot bool     `help:"The boot before this one, as after a crash"`
	Grep         nonBlank `placeholder:"RE" help:"Only messages that match; case counts if RE has a capital"`
	Lines        count    `placeholder:"N" help:"The newest N entries of each node (default: 1000, and fewer on more than 200 nodes)"`
	Timeout      period   `placeholder:"D" help:"Give each node this long (default: 1m)"`
}

func (*nodeLogs) Help() string {
	return `Reads the journal, or without one dmesg and the file of syslog, and merges the nodes by time.
With -b, or --dedup, messages that differ only in numbers, addresses and times share one line.
A node whose log cannot be read fails with the reason, so no output means that nothing matched.`
}

func (*nodeLogs) Examples() string {
	return `# Which GPU errors were there, and where?
clusterctl node logs @compute --kernel --grep Xid -b
clusterctl node logs 'exe[1-4]' --unit slurmd --since 2h
# The last words before a crash
clusterctl node logs exe13 --previous-boot --lines 20 --sudo`
}

func (c *nodeLogs) Read(ctx context.Context, s *session) (render.Result, error) {
	checker, nodes, err := s.checker(ctx, c.NodeSet, c.access(c.Sudo))
	if err != nil {
		return render.Result{}, err
	}
	results, err := checker.Logs(ctx, nodes, check.LogQuery{
		Kernel:       c.Kernel,
		Units:        c.Unit,
		Since:        time.Time(c.Since),
		PreviousBoot: c.PreviousBoot,
		Pattern:      string(c.Grep),
		Limit:        int(c.Lines),
		Timeout:      time.Duration(c.Timeout),
	})
	if results == nil {
		return render.Result{}, err
	}
	// These go out in every format, since a list of entries has no place for what it lacks.
	for _, note := range view.LogNotes(results) {
		s.note("%s", note)
	}
	if s.Dedup {
		return view.FoldedLogs(results), err
	}
	return view.MergedLogs(results), err
}
