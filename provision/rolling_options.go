package provision

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// A Task is what a rolling run does to each node.
type Task string

// The tasks.
const (
	TaskReboot    Task = "reboot"
	TaskReinstall Task = "reinstall"
	TaskExec      Task = "exec"
	// TaskPowerCycle switches each node off and on through its BMC. It also takes a node that hangs.
	TaskPowerCycle Task = "power-cycle"
	// TaskCustom has only the last stages, [StageSlurmd] and [StageCheck]. The work comes from
	// [Rolling.Extend].
	TaskCustom Task = "custom"
	// TaskRepair takes over nodes that are out of service already. Its work comes from [Rolling.Repair].
	TaskRepair Task = "repair"
)

// RollingOptions are the operator's choices. The journal stores them for a resume.
type RollingOptions struct {
	// A new field also belongs in journal.Options and journals_convert.go, with a new journal.Version.

	Task Task `json:"task"`
	// Command is the command of [TaskExec]. If it visibly takes its node down, the node must come
	// back with a new boot id.
	Command []string `json:"command,omitempty"`
	// Reboot follows the command with a reboot.
	Reboot bool `json:"reboot,omitempty"`

	// BootPath, KeepHostKeys and TrustNewKey are as in [ReinstallOptions].
	BootPath     string `json:"bootPath,omitempty"`
	KeepHostKeys bool   `json:"keepHostKeys,omitempty"`
	TrustNewKey  bool   `json:"trustNewKey,omitempty"`

	// User and Sudo are for the code that sets up [Rolling.Shell], at the start and for a resume.
	User string `json:"user,omitempty"`
	Sudo bool   `json:"sudo,omitempty"`

	// Reason follows the run's id in the reason of each drain. It has at most 120 characters.
	Reason string `json:"reason,omitempty"`
	// SkipIf is a shell script. A node on which it succeeds is not even drained.
	SkipIf string `json:"skipIf,omitempty"`
	// Check is a shell script that must succeed on a node before the node is resumed.
	Check string `json:"check,omitempty"`
	// Verification comes after the Check.
	Verification

	RollingLimits
	// DrainTimeout is how long the run waits for a node's jobs. Zero means no limit.
	DrainTimeout time.Duration `json:"drainTimeout,omitempty"`
	// WaitTimeout bounds each wait for a node: for its command, its boot and its slurmd. Zero means
	// an hour, but no limit as long as the node says that its command is running.
	WaitTimeout time.Duration `json:"waitTimeout,omitempty"`

	// Settings mean nothing to the run. They are for the code that adds stages, at the start and for a resume.
	Settings map[string]string `json:"settings,omitempty"`
}

// maxReason leaves room for the run's id and a stage within Slurm's 200 characters.
const maxReason = 120

// check refuses options with which no run can work.
func (o RollingOptions) check() error {
	if err := o.checkTask(); err != nil {
		return err
	}
	if err := o.checkTexts(); err != nil {
		return err
	}
	if o.MaxFailures < 0 || o.DrainTimeout < 0 || o.WaitTimeout < 0 {
		return fault.Errorf(fault.Usage, "no limit or time can be negative")
	}
	if err := o.checkVerification(); err != nil {
		return err
	}
	if err := checkGroupLimits(o.MaxPer); err != nil {
		return err
	}
	if err := o.MaxUnavailable.check(); err != nil {
		return err
	}
	return o.MaxDraining.check()
}

// checkTask refuses an unknown task, and options that belong to another task.
func (o RollingOptions) checkTask() error {
	switch {
	case !slices.Contains([]Task{TaskReboot, TaskReinstall, TaskExec, TaskPowerCycle, TaskCustom, TaskRepair}, o.Task):
		return fault.Errorf(fault.Usage, "the task %q is none of reboot, reinstall, exec, power-cycle and custom", o.Task)
	case o.Task == TaskExec && (len(o.Command) == 0 || strings.TrimSpace(o.Command[0]) == ""):
		return fault.Errorf(fault.Usage, "the command is empty")
	case o.Task != TaskExec && (len(o.Command) > 0 || o.Reboot):
		return fault.Errorf(fault.Usage, "only the task exec takes a command, and a reboot after it")
	case o.Task != TaskReinstall && o.Task != TaskRepair && (o.BootPath != "" || o.KeepHostKeys || o.TrustNewKey):
		return fault.Errorf(fault.Usage, "only the task reinstall takes a boot path, or a rule for host keys")
	}
	return nil
}

// checkTexts refuses texts that are blank, or that Slurm or the journal cannot hold.
func (o RollingOptions) checkTexts() error {
	for _, text := range []string{o.Reason, o.SkipIf, o.Check} {
		if text != "" && strings.TrimSpace(text) == "" {
			return fault.Errorf(fault.Usage, "the reason, the skip-if script and the check cannot be blank")
		}
	}
	if length := utf8.RuneCountInString(o.Reason); length > maxReason {
		return fault.Errorf(fault.Usage,
			"the reason has %d characters; beside the run's id there is room for %d", length, maxReason)
	}
	for _, text := range append([]string{o.Reason, o.SkipIf, o.Check, o.BootPath}, o.Command...) {
		if !utf8.ValidString(text) {
			return fault.Errorf(fault.Usage,
				"the journal holds only valid UTF-8; put the command or script into a file on the nodes")
		}
	}
	return nil
}

// checkNewRun has the refusals that apply only to a new run. A run that has begun with such options
// can still be resumed and aborted.
func (o RollingOptions) checkNewRun() error {
	if strings.Contains(o.Reason, strings.TrimSpace(earlierReasonOpening)) {
		return fault.Errorf(fault.Usage,
			`the reason holds "(before:", which marks an earlier reason in Slurm; leave out the colon`)
	}
	if err := o.checkDeadlineIsAhead(); err != nil {
		return err
	}
	if o.Task != TaskExec {
		return nil
	}
	if writer := shellcmd.StdinWriter(o.Command); writer != "" {
		return fault.Errorf(fault.Usage, "refused: %s would write its standard input to a file, "+
			"and the command of a rolling run gets none; put the text into the command, as a here-document does, "+
			"or copy the file to the nodes first", writer)
	}
	return nil
}

func (o RollingOptions) waitTimeout() time.Duration {
	return cmp.Or(o.WaitTimeout, defaultWait)
}

// RollingLimits are the options that may change when a run is resumed.
type RollingLimits struct {
	// MaxUnavailable bounds the nodes that are being worked on or have failed. Zero means one.
	MaxUnavailable Quota `json:"maxUnavailable,omitzero"`
	// MaxDraining bounds the nodes that wait for their jobs. Zero means MaxUnavailable.
	MaxDraining Quota `json:"maxDraining,omitzero"`
	// MaxFailures is how many nodes may fail without stopping the run.
	MaxFailures int `json:"maxFailures,omitempty"`
	// MaxPer has limits for the nodes that share the value of an attribute, such as 1 for "rack". A
	// limit bounds those that are being worked on or have failed, and again those that wait for their jobs.
	MaxPer map[string]int `json:"maxPer,omitempty"`
	// Until, if not zero, is the time from which no node starts. The run then finishes the nodes that
	// are out, gives back those that wait, and stops. A resume of a run that has stopped so drops it.
	Until time.Time `json:"until,omitzero"`
}

// unavailableLimit returns MaxUnavailable as a number, for a run of that many nodes.
func (l RollingLimits) unavailableLimit(nodes int) int {
	return l.MaxUnavailable.of(nodes)
}

// drainingLimit returns MaxDraining as a number, for a run of that many nodes.
func (l RollingLimits) drainingLimit(nodes int) int {
	return cmp.Or(l.MaxDraining, l.MaxUnavailable).of(nodes)
}

// A Quota is a number of nodes, or a percentage of a run's nodes. A percentage is rounded down, but
// never to zero. As text a quota reads 4 or 10%.
type Quota struct {
	Count   int
	Percent bool
}

// of returns the quota as a number, for a run of that many nodes.
func (q Quota) of(nodes int) int {
	if q.Percent {
		return max(q.Count*nodes/100, 1)
	}
	return max(q.Count, 1)
}

// check refuses a quota that could not be read back from the journal. The zero quota is not stored.
func (q Quota) check() error {
	if q == (Quota{}) {
		return nil
	}
	_, err := journal.ParseQuota(q.String())
	return err
}

func (q Quota) String() string {
	return journal.Quota(q).String()
}

// MarshalText writes the same text as String.
func (q Quota) MarshalText() ([]byte, error) {
	return journal.Quota(q).MarshalText()
}

// UnmarshalText reads a text such as 4 or 10%. It refuses zero, with which a run would never end.
func (q *Quota) UnmarshalText(text []byte) error {
	return (*journal.Quota)(q).UnmarshalText(text)
}
