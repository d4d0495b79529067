package command

import (
	"cmp"
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

type rollingCommands struct {
	Reboot    rollingReboot    `cmd:"" help:"Drain, reboot and resume nodes, a few at a time"`
	Reinstall rollingReinstall `cmd:"" help:"Drain, reinstall and resume nodes, a few at a time"`
	Exec      rollingExec      `cmd:"" help:"Drain nodes, run a command and resume them, a few at a time"`
}

// limitFlags are those that a resume may change.
type limitFlags struct {
	MaxUnavailable provision.Quota `placeholder:"N|P%" help:"Most nodes that are being worked on or have failed (default: 1)"`
	MaxDraining    provision.Quota `placeholder:"N|P%" help:"Most nodes that wait for their jobs (default: as --max-unavailable)"`
	MaxFailures    *int            `placeholder:"N" help:"Go on until more than N nodes have failed (default: 0)"`
}

func (f limitFlags) over(l provision.RollingLimits) provision.RollingLimits {
	return provision.RollingLimits{
		MaxUnavailable: cmp.Or(f.MaxUnavailable, l.MaxUnavailable), MaxDraining: cmp.Or(f.MaxDraining, l.MaxDraining),
		MaxFailures: *cmp.Or(f.MaxFailures, &l.MaxFailures),
	}
}

type rollingFlags struct {
	Reason nonBlank `placeholder:"TEXT" help:"Why the nodes are drained, for Slurm"`
	limitFlags
	SkipIf       nonBlank `placeholder:"SCRIPT" help:"Shell text; a node on which it succeeds is not even drained"`
	Check        nonBlank `placeholder:"SCRIPT" help:"Shell text that must succeed on a node before it is resumed"`
	DrainTimeout period   `placeholder:"D" help:"Give a node back, as skipped, if it still has jobs after this long"`
	WaitTimeout  period   `placeholder:"D" help:"Wait at most this long for a node's boot, slurmd or command (default: 1h, and no limit while a command runs)"`
	NotInSlurm   bool     `help:"Work on nodes that Slurm does not list, without a drain"`
	accountFlags
	Sudo bool `help:"Work on the nodes as root, through sudo"`
}

const rollingHelp = `Idle nodes go first, and the others as their jobs end. A node that was drained before keeps its reason
and is not resumed. One that fails stays drained, with a reason that says where. After Ctrl-C or a
crash, see provision runs, resume and abort.`

func (f rollingFlags) plan(ctx context.Context, s *session, set *string, o provision.RollingOptions) (pending, error) {
	o.Reason, o.SkipIf, o.Check = string(f.Reason), string(f.SkipIf), string(f.Check)
	o.DrainTimeout, o.WaitTimeout = time.Duration(f.DrainTimeout), time.Duration(f.WaitTimeout)
	o.RollingLimits, o.User, o.Sudo = f.over(provision.RollingLimits{}), f.access(f.Sudo).User, f.Sudo
	site, nodes, err := s.siteHosts(ctx, set)
	if err != nil {
		return pending{}, err
	}
	r, err := site.Rolling(ctx, o)
	if err != nil {
		return pending{}, err
	}
	if check, ok := r.Unlisted.(slurm.JobCheck); ok {
		check.NotInSlurm = f.NotInSlurm
		r.Unlisted = check
	}
	plan, err := r.Plan(ctx, site.Gate(), nodes)
	return planned(plan, err, view.RunOutcome)
}

type rollingReboot struct {
	setArgument
	rollingFlags
}

func (*rollingReboot) Help() string {
	return "The reboot is asked for over ssh, which takes -r or --sudo. A node that is armed for a reinstall is skipped.\n\n" +
		rollingHelp
}

func (*rollingReboot) Examples() string {
	return `clusterctl provision rolling reboot 'exe[1-4]' -r --max-unavailable 2
# Only where the new kernel does not run yet
clusterctl provision rolling reboot @compute -r --max-unavailable 10% --skip-if 'uname -r | grep -q 427.42'`
}

func (c *rollingReboot) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, c.NodeSet, provision.RollingOptions{Task: provision.TaskReboot})
}

type rollingReinstall struct {
	setArgument
	bootPathFlag
	KeepHostKeys bool `help:"Keep the recorded host keys, for an installation that puts them back"`
	TrustNewKey  bool `help:"Record whichever host key the new system shows, and send it the secrets"`
	rollingFlags
}

func (*rollingReinstall) Help() string {
	return "Each node goes through the stages of provision reinstall --wait.\n\n" + rollingHelp
}

func (*rollingReinstall) Examples() string {
	return `clusterctl provision rolling reinstall 'exe[1-4]' -r --trust-new-key --check 'systemctl is-active slurmd'`
}

func (c *rollingReinstall) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, c.NodeSet, provision.RollingOptions{Task: provision.TaskReinstall, BootPath: string(c.BootPath), KeepHostKeys: c.KeepHostKeys, TrustNewKey: c.TrustNewKey})
}

type rollingExec struct {
	setAndCommand
	Reboot bool `help:"Reboot each node once the command has succeeded"`
	rollingFlags
}

func (*rollingExec) Usage() string { return "[SET] [flags] -- COMMAND [ARGUMENT...]" }

func (*rollingExec) Help() string {
	return `The command runs detached, with its log and status under /var/tmp, so a lost connection cannot kill it.
It gets no standard input, and is waited for as long as it runs. If it visibly reboots the node, the run
waits for the new boot and the new slurmd.` + "\n\n" + rollingHelp
}

func (*rollingExec) Examples() string {
	return `# A kernel update, with one drain for each node
clusterctl provision rolling exec @compute -r --reboot --reason 'kernel update' -- dnf -y update kernel
clusterctl provision rolling exec 'exe[1-4]' -r -- systemctl restart slurmd`
}

func (c *rollingExec) Plan(ctx context.Context, s *session) (pending, error) {
	if err := c.checkCommand(s); err != nil {
		return pending{}, err
	}
	return c.plan(ctx, s, c.nodeSet(), provision.RollingOptions{Task: provision.TaskExec, Command: c.words(), Reboot: c.Reboot})
}

type provisionRuns struct {
	ID *string `arg:"" optional:"" name:"id" help:"Show this run's nodes"`
}

func (*provisionRuns) Help() string {
	return "Reads your journals of this cluster, oldest run first. It asks neither Slurm nor any node."
}

func (*provisionRuns) Examples() string { return "clusterctl provision runs" }

func (c *provisionRuns) Read(ctx context.Context, s *session) (render.Result, error) {
	site, err := s.site(ctx)
	if err != nil {
		return render.Result{}, err
	}
	if c.ID == nil {
		runs, err := site.Runs().List()
		return view.Runs(runs), err
	}
	run, err := site.Runs().Get(*c.ID)
	if err != nil {
		return render.Result{}, err
	}
	return view.Run(run), nil
}

// runArgument is embedded by commands that take over a run.
type runArgument struct {
	ID string `arg:"" name:"id" help:"The run, as provision runs lists it"`
}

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
	return site.Rolling(ctx, run.Options)
}

type provisionResume struct {
	runArgument
	limitFlags
}

func (*provisionResume) Help() string {
	return `Goes on with the run's own options, and limits that you do not give stay as they were. No reset,
reboot or command is repeated. A node that failed is not tried again, and counts against the limits
until it is back in service.`
}

func (*provisionResume) Examples() string {
	return "clusterctl provision resume k7qm2xfa\nclusterctl provision resume k7qm2xfa --max-unavailable 4 --max-failures 1"
}

func (c *provisionResume) Plan(ctx context.Context, s *session) (pending, error) {
	r, err := c.rolling(ctx, s)
	if err != nil {
		return pending{}, err
	}
	r.RollingLimits = c.over(r.RollingLimits)
	plan, err := r.PlanResume(ctx, s.opened.Gate(), c.ID)
	return planned(plan, err, view.RunOutcome)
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
	return planned(plan, err, view.RunOutcome)
}
