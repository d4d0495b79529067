package command

import (
	"context"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/repair"
	"github.com/clusterctl/clusterctl/provision"
)

type provisionRepair struct {
	setArgument
	DrainedFor     []string        `sep:"none" placeholder:"PATTERN" help:"Touch only nodes with such a reason, where * is any text; may be repeated (default: repair.reasons)"`
	Verify         []string        `placeholder:"NAME" help:"The checks that must pass, with commas between them (default: all)"`
	UpTo           string          `enum:"check,reboot,power-cycle,reinstall" default:"power-cycle" placeholder:"RUNG" help:"The highest rung: check, reboot, power-cycle or reinstall"`
	MaxRepairs     *int            `placeholder:"N" help:"Go ahead if at most N nodes want repair, although their cause may be shared"`
	MaxUnavailable provision.Quota `placeholder:"N|P%" help:"Most nodes that are worked on at a time (default: 8)"`
	DrainTimeout   period          `placeholder:"D" help:"Give a node back, with its reason, if it still has jobs after this long"`
	WaitTimeout    period          `placeholder:"D" help:"Wait at most this long for a node's boot or slurmd (default: 20m, or 1h with --up-to reinstall)"`
	bootPathFlag
	KeepHostKeys bool `help:"Keep the recorded host keys, for an installation that puts them back"`
	TrustNewKey  bool `help:"Record whichever host key a reinstalled node shows, and send it the secrets"`
	accountFlags
	Sudo bool `help:"Work on the nodes as root, through sudo"`
}

func (*provisionRepair) Help() string {
	return `Takes the nodes that Slurm has drained or down for a reason that a machine gave, and waits for their jobs.
Each is checked, rebooted or power cycled as its findings call for, and resumed as soon as the checks pass.
A node that is not cured stays drained, with a reason that starts with "repair:". Checks and reboots take
-r or --sudo.

A person's drain is never touched. If many nodes want repair at once, nothing is changed, since their cause
is probably shared. With nothing to do, the command says so only on a terminal. After Ctrl-C or a crash,
see provision runs, resume and abort.`
}

func (*provisionRepair) Examples() string {
	return `clusterctl provision repair @compute -r --dry-run
# With the evidence for a ticket on each node that is left
clusterctl provision repair @compute -r -y -o wide
clusterctl provision repair @compute -r --drained-for 'NHC:*' --verify gpu,kernel --up-to reboot`
}

func (c *provisionRepair) options() (repair.Options, error) {
	o := repair.Options{
		DrainedFor:   c.DrainedFor,
		Verify:       c.Verify,
		UpTo:         repair.Rung(c.UpTo),
		User:         c.access(c.Sudo).User,
		Sudo:         c.Sudo,
		AtOnce:       c.MaxUnavailable,
		DrainTimeout: time.Duration(c.DrainTimeout),
		WaitTimeout:  time.Duration(c.WaitTimeout),
		BootPath:     string(c.BootPath),
		KeepHostKeys: c.KeepHostKeys,
		TrustNewKey:  c.TrustNewKey,
	}
	if c.MaxRepairs != nil {
		if *c.MaxRepairs < 1 {
			return o, usagef("--max-repairs must be at least 1; to change nothing, give --dry-run")
		}
		o.MaxRepairs = *c.MaxRepairs
	}
	return o, nil
}

// rollingOf sets up a run that has begun, be it a repair or any other.
func rollingOf(ctx context.Context, site *cluster.Cluster, run provision.Run) (provision.Rolling, error) {
	if run.Options.Task == provision.TaskRepair {
		return repair.Repair{Site: site, Explain: view.Explain}.Rolling(ctx, run.Options)
	}
	return newRolling(ctx, site, run.Options)
}

func (c *provisionRepair) Plan(ctx context.Context, s *session) (pending, error) {
	options, err := c.options()
	if err != nil {
		return pending{}, err
	}
	site, nodes, err := s.siteHosts(ctx, c.NodeSet)
	if err != nil {
		return pending{}, err
	}
	plan, err := repair.Repair{Site: site, Options: options, Explain: view.Explain, Launch: s.launch}.Plan(ctx, nodes)
	if err != nil {
		return pending{}, err
	}
	if plan.Run == nil {
		c.noteNothingToDo(s, plan)
		result := view.NoRepair(plan, s.DryRun)
		return pending{read: &result, foreseen: plan.Err()}, nil
	}
	return pending{
		preview:  plan.Run.Preview(),
		hasTable: true,
		rehearse: func(context.Context) (render.Result, error) { return view.RepairPlan(plan), plan.Err() },
		apply: func(ctx context.Context, confirm change.Confirm, _ func(render.Result)) (render.Result, error) {
			result, err := plan.Apply(ctx, confirm)
			if result.RunID == "" {
				return render.Result{}, err
			}
			c.hintAtResuming(s, result)
			return view.Repairs(result), err
		},
	}, nil
}

// noteNothingToDo tells a person why nothing happens. A timer has no terminal, and is told nothing.
func (*provisionRepair) noteNothingToDo(s *session, plan *repair.Plan) {
	switch isWatched := s.DryRun || term.File(s.env.Stderr) != nil; {
	case isWatched && len(plan.Nodes) == 0:
		s.note("nothing to do, since Slurm has none of these nodes drained or down; node check says whether they are fit")
	case isWatched && !s.DryRun && plan.Err() == nil:
		s.note("nothing to do, since the nodes that are out of service are left alone; --dry-run says why")
	}
}

// hintAtResuming says how the nodes that were not cured return to service.
func (*provisionRepair) hintAtResuming(s *session, result repair.Result) {
	if slices.ContainsFunc(result.Nodes, func(n repair.Node) bool { return n.Outcome == repair.LeftDrained }) {
		s.hints = append(s.hints, "no repair touches a node that is left drained; once it is mended, use slurm node resume")
	}
}
