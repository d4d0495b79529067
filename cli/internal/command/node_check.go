package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

type nodeCheck struct {
	setArgument
	accountFlags
	Sudo       bool     `help:"Run the checks through sudo; the kernel's log may need root"`
	Only       []string `placeholder:"NAME" help:"Run only these checks"`
	FailedOnly bool     `help:"Show only what has failed; -o nodeset then gives those nodes"`
	Timeout    timeout  `placeholder:"D" help:"A check that has no answer after this long fails as hung (default: 30s)"`
	List       bool     `help:"Describe the checks, and run none"`
}

func (*nodeCheck) Help() string {
	return `Checks the GPUs, the kernel's log, memory, mounts, disks, the clock, Slurm's daemons and
InfiniBand, and runs the site's own checks, in one ssh session for each node. It writes nothing there.

A check that does not apply to a node is left out, and one that cannot be read is unknown.
Exits 1 if a check has failed. Those nodes are then @last:failed.`
}

func (*nodeCheck) Examples() string {
	return `clusterctl node check 'exe[1-16]'
# Only the GPUs, and only their faults
clusterctl node check 'exe[61-64]' --only gpu,kernel --failed-only --sudo
clusterctl node check --list`
}

func (c *nodeCheck) Read(ctx context.Context, s *session) (render.Result, error) {
	if c.List {
		return c.list(ctx, s)
	}
	// An empty list would run every check.
	if c.Only != nil && len(c.Only) == 0 {
		return render.Result{}, usagef("--only names no check; was it an unset variable?")
	}
	checker, nodes, err := s.checker(ctx, c.NodeSet, c.access(c.Sudo))
	if err != nil {
		return render.Result{}, err
	}
	results, err := checker.Run(ctx, nodes, check.Request{Only: c.Only, Timeout: scriptTimeout(c.Timeout)})
	if results == nil {
		return render.Result{}, err
	}
	c.noteGaps(s, results)

	unfit := results.Nodes(func(r fanout.Result[check.Report]) bool { return r.Value.Err() != nil })
	if !unfit.IsEmpty() {
		err = errors.Join(fmt.Errorf("checks failed on %s: %v", view.Count(unfit.Len(), "host"), unfit), err)
	}
	return view.NodeChecks(results, c.FailedOnly), err
}

// scriptTimeout returns the limit that --timeout gives to scripts, which always have one.
func scriptTimeout(given timeout) time.Duration {
	const asGoodAsNone = 365 * 24 * time.Hour
	if time.Duration(given) == cluster.NoTimeout {
		return asGoodAsNone
	}
	return time.Duration(given)
}

// noteGaps says what the table does not show, so that silence is not taken for a pass.
func (c *nodeCheck) noteGaps(s *session, results fanout.Results[check.Report]) {
	having := func(match func(check.Finding) bool) func(fanout.Result[check.Report]) bool {
		return func(r fanout.Result[check.Report]) bool { return slices.ContainsFunc(r.Value.Findings, match) }
	}
	unchecked := results.Nodes(func(r fanout.Result[check.Report]) bool { return r.Err == nil && len(r.Value.Findings) == 0 })
	if !unchecked.IsEmpty() {
		s.note("no check applies to %v", unchecked)
	}
	unread := results.Nodes(having(func(f check.Finding) bool { return f.Severity == check.Unknown }))
	if c.FailedOnly && !unread.IsEmpty() {
		s.note("some checks are unknown on %v; leave out --failed-only to see why", unread)
	}
	if slices.ContainsFunc(results, having(func(f check.Finding) bool { return f.NeedsRoot })) {
		s.note("some checks need root; add --sudo or -r")
	}
}

func (c *nodeCheck) list(ctx context.Context, s *session) (render.Result, error) {
	if c.NodeSet != nil || len(s.Nodes) > 0 || c.Only != nil || c.FailedOnly {
		return render.Result{}, usagef("--list runs no check; give it no nodes, --only or --failed-only")
	}
	site, err := s.open(ctx)
	if err != nil {
		return render.Result{}, err
	}
	checker, err := site.Checker(cluster.Access{})
	if err != nil {
		return render.Result{}, err
	}
	s.remembered = true // a listing leaves @last as it is
	return view.CheckList(checker.Options().Checks), nil
}

// checkNames returns the checks that can be run, for completion.
func checkNames(site *cluster.Cluster) []string {
	checker, err := site.Checker(cluster.Access{})
	if err != nil {
		return nil
	}
	checks, _ := checker.Select(check.Request{}) // it names no check that could be unknown
	var names []string
	for _, each := range checks {
		names = append(names, each.Name)
	}
	return names
}

// checker returns the client for checks, facts and logs, with the nodes that the command is to reach.
func (s *session) checker(ctx context.Context, argument *string, a cluster.Access) (*check.Client, nodeset.Set, error) {
	site, nodes, err := s.hosts(ctx, argument)
	if err != nil {
		return nil, nodes, err
	}
	client, err := site.Checker(a)
	return client, nodes, err
}
