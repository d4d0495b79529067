package repair

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

const (
	// defaultAtOnce keeps the power cycles of a large repair from being one surge.
	defaultAtOnce = 8
	// defaultBootWait is shorter than the hour of a rolling run, since the next rung waits for it.
	defaultBootWait = 20 * time.Minute
)

// The keys of [provision.RollingOptions.Settings]. Journals store them.
const (
	settingUpTo   = "upTo"
	settingChecks = "checks"
	settingNamed  = "named"
)

// Options are the operator's choices. The zero value is the default repair.
type Options struct {
	// DrainedFor has patterns for the reasons that may be touched, in which * is any text. A pattern must
	// match a whole reason. Nil stands for the site's repair.reasons, or else for the messages of Slurm and NHC.
	DrainedFor []string
	// Verify names the checks. If it is empty, all checks apply. A named check that finds nothing to check
	// on one of its [check.Check.Nodes] is unknown, since the node has lost what the check looks at.
	Verify []string
	// Checks are the program's own checks, which join the site's. A resume needs them again.
	Checks []check.Check
	// UpTo is the highest rung. Empty means [PowerCycle].
	UpTo Rung
	// MaxRepairs, if not zero, is the most nodes that may want repair. It takes the place of the
	// rules by which [ErrSharedCause] is otherwise returned.
	MaxRepairs int

	// User and Sudo say how the nodes are reached. Checks and reboots need root.
	User string
	Sudo bool
	// AtOnce is the most nodes that are worked on at a time. Zero means 8.
	AtOnce provision.Quota
	// DrainTimeout is how long a node's jobs are waited for. Zero means no limit.
	DrainTimeout time.Duration
	// WaitTimeout bounds each wait for a boot or a slurmd. Zero means 20 minutes, or an hour if UpTo
	// is [Reinstall].
	WaitTimeout time.Duration

	// BootPath, KeepHostKeys and TrustNewKey are as in [provision.ReinstallOptions].
	BootPath     string
	KeepHostKeys bool
	TrustNewKey  bool
}

func (o Options) check() error {
	forReinstall := o.BootPath != "" || o.KeepHostKeys || o.TrustNewKey
	switch {
	case !slices.Contains(ladder, o.upTo()):
		return fault.Errorf(fault.Usage, "%q is no rung; there are check, reboot, power-cycle and reinstall", o.UpTo)
	case o.MaxRepairs < 0:
		return fault.Errorf(fault.Usage, "the number of repairs cannot be negative")
	case forReinstall && o.UpTo != Reinstall:
		return fault.Errorf(fault.Usage, "a boot path, or a rule for host keys, is only for a repair up to a reinstall")
	}
	return nil
}

func (o Options) upTo() Rung {
	return cmp.Or(o.UpTo, PowerCycle)
}

// forRun returns the options of the rolling run. They name the checks, so that a resume runs the same.
func (o Options) forRun(checks []check.Check) provision.RollingOptions {
	names := make([]string, len(checks))
	for i, each := range checks {
		names[i] = each.Name
	}
	wait := o.WaitTimeout
	if wait == 0 && o.UpTo != Reinstall {
		wait = defaultBootWait
	}
	return provision.RollingOptions{
		Task:          provision.TaskRepair,
		BootPath:      o.BootPath,
		KeepHostKeys:  o.KeepHostKeys,
		TrustNewKey:   o.TrustNewKey,
		User:          o.User,
		Sudo:          o.Sudo,
		RollingLimits: provision.RollingLimits{MaxUnavailable: cmp.Or(o.AtOnce, provision.Quota{Count: defaultAtOnce})},
		DrainTimeout:  o.DrainTimeout,
		WaitTimeout:   wait,
		Settings: map[string]string{
			settingUpTo:   string(o.upTo()),
			settingChecks: strings.Join(names, ","),
			settingNamed:  strings.Join(o.Verify, ","),
		},
	}
}
