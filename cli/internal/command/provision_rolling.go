package command

import (
	"cmp"
	"context"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

type rollingCommands struct {
	Reboot     rollingReboot     `cmd:"" help:"Drain, reboot and resume nodes, a few at a time"`
	PowerCycle rollingPowerCycle `cmd:"" help:"Drain, power-cycle and resume nodes, a few at a time"`
	Reinstall  rollingReinstall  `cmd:"" help:"Drain, reinstall and resume nodes, a few at a time"`
	Exec       rollingExec       `cmd:"" help:"Drain nodes, run a command and resume them, a few at a time"`
}

// limitFlags are the flags of a rolling run that a resume may change.
type limitFlags struct {
	MaxUnavailable provision.Quota `placeholder:"N|P%" help:"Most nodes that are being worked on or have failed (default: 1)"`
	MaxDraining    provision.Quota `placeholder:"N|P%" help:"Most nodes that wait for their jobs (default: as --max-unavailable)"`
	MaxFailures    *int            `placeholder:"N" help:"Go on until more than N nodes have failed (default: 0)"`
	MaxPer         groupLimits     `placeholder:"ATTRIBUTE=N" help:"Most nodes with one value of an attribute that are being worked on or have failed, as in rack=1"`
	Until          deadline        `placeholder:"TIME" help:"Start no node after this time, such as 06:00, 'fri 17:00' or 8h; the run can then be resumed"`
}

// applyTo returns the limits with those that the flags give in their place.
func (f limitFlags) applyTo(limits provision.RollingLimits) provision.RollingLimits {
	limits.MaxUnavailable = cmp.Or(f.MaxUnavailable, limits.MaxUnavailable)
	limits.MaxDraining = cmp.Or(f.MaxDraining, limits.MaxDraining)
	if f.MaxFailures != nil {
		limits.MaxFailures = *f.MaxFailures
	}
	limits.MaxPer = f.MaxPer.applyTo(limits.MaxPer)
	if f.Until.given {
		limits.Until = f.Until.at
	}
	return limits
}

// rollingFlags are the flags that every new rolling run has.
type rollingFlags struct {
	Reason nonBlank `placeholder:"TEXT" help:"Why the nodes are drained, for Slurm"`
	limitFlags
	SkipIf nonBlank `placeholder:"SCRIPT" help:"Shell text; a node on which it succeeds is not even drained"`
	Check  nonBlank `placeholder:"SCRIPT" help:"Shell text that must succeed on a node before it is resumed"`
	verifyFlags
	DrainTimeout period `placeholder:"D" help:"Give a node back, as skipped, if it still has jobs after this long"`
	WaitTimeout  period `placeholder:"D" help:"Wait at most this long for a node's boot, slurmd or command (default: 1h, and no limit while a command runs)"`
	NotInSlurm   bool   `help:"Work on nodes that Slurm does not list, without a drain"`
	accountFlags
	Sudo bool `help:"Work on the nodes as root, through sudo"`
}

const rollingHelp = `Idle nodes go first, and the others as their jobs end. A node that was drained before keeps its reason
and is not resumed. One that fails stays drained, with a reason that says where. After Ctrl-C or a
crash, see provision runs, resume and abort.`

// options returns the options that the flags give. The command adds its task and what belongs to that.
func (f rollingFlags) options(task provision.Task) provision.RollingOptions {
	return provision.RollingOptions{
		Task:          task,
		User:          f.access(f.Sudo).User,
		Sudo:          f.Sudo,
		Reason:        string(f.Reason),
		SkipIf:        string(f.SkipIf),
		Check:         string(f.Check),
		Verification:  f.verification(),
		RollingLimits: f.applyTo(provision.RollingLimits{}),
		DrainTimeout:  time.Duration(f.DrainTimeout),
		WaitTimeout:   time.Duration(f.WaitTimeout),
	}
}

// plan prepares a new run on the set.
func (f rollingFlags) plan(ctx context.Context, s *session, set *string, o provision.RollingOptions) (pending, error) {
	site, nodes, err := s.siteHosts(ctx, set)
	if err != nil {
		return pending{}, err
	}
	rolling, err := newRolling(ctx, site, o)
	if err != nil {
		return pending{}, err
	}
	rolling.Launch = s.launch
	if check, ok := rolling.Unlisted.(slurm.JobCheck); ok {
		check.NotInSlurm = f.NotInSlurm
		rolling.Unlisted = check
	}
	plan, err := rolling.Plan(ctx, site.Gate(), nodes)
	return planned(plan, err, view.RunOutcome)
}

// newRolling returns the site's rolling run. Its journal stores errors with their hints, so that
// provision runs shows the hints too.
func newRolling(ctx context.Context, site *cluster.Cluster, o provision.RollingOptions) (provision.Rolling, error) {
	rolling, err := site.Rolling(ctx, o)
	if err != nil {
		return provision.Rolling{}, err
	}
	rolling.Journals.Explain = view.Explain
	return rolling, nil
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
clusterctl provision rolling reboot @compute -r --max-unavailable 10% --skip-if 'uname -r | grep -q 427.42'
# One node in each rack at a time, until morning, and only healthy nodes go back
clusterctl provision rolling reboot 'exe[1-2,17-18]' -r --max-unavailable 4 --max-per rack=1 --until 06:00 --verify all`
}

func (c *rollingReboot) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, c.NodeSet, c.options(provision.TaskReboot))
}

type rollingPowerCycle struct {
	setArgument
	rollingFlags
}

func (*rollingPowerCycle) Help() string {
	return `Each node's BMC forces it off and on, with no shutdown. That applies pending BIOS settings, and clears a hung GPU.
A node that hangs is cycled too. One that is off, or armed for a reinstall, is skipped.` + "\n\n" + rollingHelp
}

func (*rollingPowerCycle) Examples() string {
	return `clusterctl provision rolling power-cycle 'exe[1-4]' -r --max-unavailable 2 --verify all`
}

func (c *rollingPowerCycle) Plan(ctx context.Context, s *session) (pending, error) {
	return c.plan(ctx, s, c.NodeSet, c.options(provision.TaskPowerCycle))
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
	options := c.options(provision.TaskReinstall)
	options.BootPath = string(c.BootPath)
	options.KeepHostKeys = c.KeepHostKeys
	options.TrustNewKey = c.TrustNewKey
	return c.plan(ctx, s, c.NodeSet, options)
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
	options := c.options(provision.TaskExec)
	options.Command = c.words()
	options.Reboot = c.Reboot
	return c.plan(ctx, s, c.nodeSet(), options)
}
