package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/provision"
)

type provisionRuns struct {
	ID *string `arg:"" optional:"" name:"id" help:"Show this run's nodes"`
}

func (*provisionRuns) Help() string {
	return `Reads the journals of this cluster, oldest run first. It asks neither Slurm nor any node. With team.dir
it lists everyone's runs, with the owner, the machine, and whether the run is alive.`
}

func (*provisionRuns) Examples() string { return "clusterctl provision runs" }

func (c *provisionRuns) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	if c.ID == nil {
		runs, err := site.Runs().List()
		return view.Runs(runs, site.TeamDir() != nil), err
	}
	run, err := site.Runs().Get(*c.ID)
	if err != nil {
		return render.Result{}, err
	}
	if s.forAgent {
		noteStatus(s, run)
	}
	return view.Run(run), nil
}

// noteStatus tells an agent whether a run goes on. The table does not, and an agent sees no process.
func noteStatus(s *session, run provision.Run) {
	s.note("%s", strings.TrimSuffix(fmt.Sprintf("run %s is %s: %s", run.ID, run.Status, run.Problem), ": "))
	if run.Status == provision.RunInterrupted || run.Status == provision.RunStopped {
		s.note("only the user can go on with it, by clusterctl provision resume %s, or end it by provision abort", run.ID)
	}
}

// runArgument is embedded by commands that take over a run.
type runArgument struct {
	ID       string `arg:"" name:"id" help:"The run, as provision runs lists it"`
	TakeOver bool   `help:"Go on with a colleague's run, under your account; its stored command and scripts are shown first"`
}

// rolling returns the site's rolling run, set up with the options that the journal has stored.
func (a runArgument) rolling(ctx context.Context, s *session) (provision.Rolling, error) {
	if len(s.Nodes) > 0 {
		return provision.Rolling{}, usagef("this is for a whole run; leave out -n")
	}
	site, err := s.site(ctx)
	if err != nil {
		return provision.Rolling{}, err
	}
	run, err := site.Runs().Get(a.ID)
	if err != nil {
		return provision.Rolling{}, err
	}
	r, err := rollingOf(ctx, site, run)
	r.Journals.TakeOver = a.TakeOver
	return r, err
}

// planned returns the pending change. A take-over shows its steps even if no question will, since
// they hold a colleague's command and scripts.
func (a runArgument) planned(s *session, plan *change.Plan[provision.Run], err error) (pending, error) {
	if err == nil && a.TakeOver && s.Yes && !s.DryRun {
		s.say(view.Steps(plan.Preview())...)
	}
	return planned(plan, err, view.RunOutcome)
}

type provisionResume struct {
	runArgument
	limitFlags
}

func (*provisionResume) Help() string {
	return `Goes on with the run's own options, and limits that you do not give stay as they were. No reset,
reboot, power cycle or command is repeated. A node that failed is not tried again, and counts against
the limits until it is back in service.

A run that has stopped at its --until goes on to its end, unless you give a new time. --until none
and --max-per ATTRIBUTE=none lift a limit.`
}

func (*provisionResume) Examples() string {
	return `clusterctl provision resume k7qm2xfa
clusterctl provision resume k7qm2xfa --max-unavailable 4 --max-failures 1
# A colleague's run
clusterctl provision resume k7qm2xfa --take-over`
}

func (c *provisionResume) Plan(ctx context.Context, s *session) (pending, error) {
	r, err := c.rolling(ctx, s)
	if err != nil {
		return pending{}, err
	}
	r.RollingLimits = c.applyTo(r.RollingLimits)
	plan, err := r.PlanResume(ctx, s.opened.Gate(), c.ID)
	return c.planned(s, plan, err)
}

type provisionAbort struct{ runArgument }

func (*provisionAbort) Help() string {
	return `Nodes that were only drained or armed are disarmed and resumed. Those that were rebooted, reset or
given the command, and are not through their checks, stay drained as failed. Interrupt a running run first.

After a provision reinstall that was killed, the nodes that were not reset are disarmed and get their
host keys back.`
}

func (*provisionAbort) Examples() string { return "clusterctl provision abort k7qm2xfa" }

func (c *provisionAbort) Plan(ctx context.Context, s *session) (pending, error) {
	r, err := c.rolling(ctx, s)
	if err != nil {
		return pending{}, err
	}
	plan, err := r.PlanAbort(ctx, s.opened.Gate(), c.ID)
	return c.planned(s, plan, err)
}
