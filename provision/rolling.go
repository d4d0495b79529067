package provision

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
)

// A Rolling takes nodes through a [Workflow] a few at a time, while the rest go on running
// jobs. Each node is drained, waited for, worked on and resumed. Every step is written to a
// journal before it is sent, so that another process can resume or abort the run.
type Rolling struct {
	RollingOptions
	// Extend, if not nil, adds stages to those of the Task. Whoever resumes the run must
	// add the same.
	Extend func(Workflow) (Workflow, error)
	// Watch, if not nil, is told whenever a node enters a state or a stage. Calls come one
	// at a time, and the run waits for each.
	Watch func(RunNode)

	// Scheduler is nil at a site that has none.
	Scheduler Scheduler
	// Unlisted judges the nodes that the Scheduler does not list, which are then worked on
	// without a drain. Nil refuses them.
	Unlisted change.JobCheck
	// Armed finds the nodes that a restart would reinstall. A run with a stage that
	// [Stage.Restarts] skips them, unless its task is [TaskReinstall]. Nil skips none, and
	// suits stages that arm nodes on purpose. Disarm is as in [change.Checks].
	Armed  change.ArmedCheck
	Disarm func(nodeset.Set) string

	Shell Shell
	// Reinstall is needed for [TaskReinstall]. Its options and its Jobs are replaced.
	Reinstall Reinstall
	Journals  Journals
}

// A Task is what a rolling run does to each node.
type Task string

// The tasks.
const (
	TaskReboot    Task = "reboot"
	TaskReinstall Task = "reinstall"
	TaskExec      Task = "exec"
	// TaskCustom has only the last stages, [StageSlurmd] and [StageCheck]. The work comes
	// from [Rolling.Extend].
	TaskCustom Task = "custom"
)

// RollingOptions are the operator's choices. They are stored in the journal.
type RollingOptions struct {
	Task Task `json:"task"`
	// Command is that of [TaskExec], and Reboot follows it with a reboot. If the command
	// visibly takes its node down, the node must come back with a new boot id.
	Command []string `json:"command,omitempty"`
	Reboot  bool     `json:"reboot,omitempty"`
	// BootPath, KeepHostKeys and TrustNewKey are as in [ReinstallOptions].
	BootPath     string `json:"bootPath,omitempty"`
	KeepHostKeys bool   `json:"keepHostKeys,omitempty"`
	TrustNewKey  bool   `json:"trustNewKey,omitempty"`
	// User and Sudo are for whoever sets up [Rolling.Shell], now and for a resume.
	User string `json:"user,omitempty"`
	Sudo bool   `json:"sudo,omitempty"`

	// Reason follows the run's id in the reason of each drain. It has at most 120 characters.
	Reason string `json:"reason,omitempty"`
	// SkipIf is a shell script. A node on which it succeeds is not even drained.
	SkipIf string `json:"skipIf,omitempty"`
	// Check is a shell script that must succeed on a node before it is resumed.
	Check string `json:"check,omitempty"`
	RollingLimits
	// DrainTimeout is how long a node's jobs are waited for. Zero is for ever.
	DrainTimeout time.Duration `json:"drainTimeout,omitempty"`
	// WaitTimeout bounds each wait for a node: for its command, its boot and its slurmd.
	// Zero is an hour, but waits for a command as long as the node says that it runs.
	WaitTimeout time.Duration `json:"waitTimeout,omitempty"`
}

// RollingLimits are the options that may change when a run is resumed.
type RollingLimits struct {
	// MaxUnavailable bounds the nodes that are being worked on or have failed. Zero is one.
	MaxUnavailable Quota `json:"maxUnavailable,omitzero"`
	// MaxDraining bounds those that wait for their jobs. Zero is MaxUnavailable.
	MaxDraining Quota `json:"maxDraining,omitzero"`
	// MaxFailures is how many nodes may fail without stopping the run.
	MaxFailures int `json:"maxFailures,omitempty"`
}

func (l RollingLimits) unavailable(nodes int) int { return l.MaxUnavailable.of(nodes) }
func (l RollingLimits) draining(nodes int) int {
	return cmp.Or(l.MaxDraining, l.MaxUnavailable).of(nodes)
}

// maxReason leaves room for the run's id and a stage within Slurm's 200 characters.
const maxReason = 120

func (o RollingOptions) check() error {
	blank := func(text string) bool { return text != "" && strings.TrimSpace(text) == "" }
	var problem string
	switch {
	case !slices.Contains([]Task{TaskReboot, TaskReinstall, TaskExec, TaskCustom}, o.Task):
		problem = fmt.Sprintf("the task %q is none of reboot, reinstall, exec and custom", o.Task)
	case o.Task == TaskExec && (len(o.Command) == 0 || strings.TrimSpace(o.Command[0]) == ""):
		problem = "the command is empty"
	case o.Task != TaskExec && (len(o.Command) > 0 || o.Reboot):
		problem = "only the task exec takes a command, and a reboot after it"
	case o.Task != TaskReinstall && (o.BootPath != "" || o.KeepHostKeys || o.TrustNewKey):
		problem = "only the task reinstall takes a boot path, or a rule for host keys"
	case blank(o.Reason) || blank(o.SkipIf) || blank(o.Check):
		problem = "--reason, --skip-if and --check cannot be blank"
	case utf8.RuneCountInString(o.Reason) > maxReason:
		problem = fmt.Sprintf("the reason has %d characters; beside the run's id there is room for %d", utf8.RuneCountInString(o.Reason), maxReason)
	case !utf8.ValidString(strings.Join(append([]string{o.Reason, o.SkipIf, o.Check, o.BootPath}, o.Command...), " ")):
		problem = "the journal holds only valid UTF-8; put the command or script into a file on the nodes"
	case o.MaxFailures < 0 || o.DrainTimeout < 0 || o.WaitTimeout < 0:
		problem = "no limit or time can be negative"
	default:
		return cmp.Or(o.MaxUnavailable.check(), o.MaxDraining.check())
	}
	return fault.Errorf(fault.Usage, "%s", problem)
}

// checkNew refuses what only a new run is refused for, so that one which has begun can be ended.
func (o RollingOptions) checkNew() error {
	if strings.Contains(o.Reason, strings.TrimSpace(earlierOpening)) {
		return fault.Errorf(fault.Usage, `the reason holds "(before:", which marks an earlier reason in Slurm; leave out the colon`)
	}
	if o.Task != TaskExec {
		return nil
	}
	if writer := shellcmd.StdinWriter(o.Command); writer != "" {
		return fault.Errorf(fault.Usage, "refused: %s would write its standard input to a file, and the command of a rolling run "+
			"gets none; put the text into the command, as a here-document does, or copy the file to the nodes first", writer)
	}
	return nil
}

func (o RollingOptions) patience() time.Duration { return cmp.Or(o.WaitTimeout, defaultWait) }

// A Quota is a number of nodes, or a percentage of a run's nodes, which is rounded down
// but never to none. As text it reads 4 or 10%.
type Quota struct {
	Count   int
	Percent bool
}

func (q Quota) of(nodes int) int {
	if q.Percent {
		return max(q.Count*nodes/100, 1)
	}
	return max(q.Count, 1)
}

func (q Quota) check() error {
	if q != (Quota{}) && q.Count < 1 || q.Percent && q.Count > 100 {
		return badQuota(q.String())
	}
	return nil
}

func badQuota(text string) error {
	return fault.Errorf(fault.Usage, "%q is neither a number of nodes, from 1, nor a share from 1%% to 100%%", text)
}

func (q Quota) String() string {
	if q.Percent {
		return strconv.Itoa(q.Count) + "%"
	}
	return strconv.Itoa(q.Count)
}

// MarshalText writes what String does.
func (q Quota) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText refuses zero, with which a run would never end.
func (q *Quota) UnmarshalText(text []byte) error {
	digits, percent := strings.CutSuffix(string(text), "%")
	count, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || count < 1 || percent && count > 100 {
		return badQuota(string(text))
	}
	*q = Quota{Count: int(count), Percent: percent}
	return nil
}
