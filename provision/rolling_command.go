package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/shellcmd"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A command's directory starts with the file "ready". The start renames that to "started", and
// a look that comes first renames it to "withdrawn". Only one of the two can succeed, so the
// second name proves that the command has not run, and never will. Files that are gone, or
// that are from before a restart and so may not all have reached the disk, prove nothing.
const (
	prepareScript = `mkdir -m 700 "$1" && cat ` + bootIDFile + ` >"$1/boot" && : >"$1/ready"`

	// startScript starts a command in a session of its own. In the directory $1 it leaves
	// its pid, its output and at last its status.
	startScript = `dir=$1; shift
mv "$dir/ready" "$dir/started" && cat ` + bootIDFile + ` >"$dir/boot" || exit
detach=setsid; command -v setsid >/dev/null || detach=nohup
"$detach" sh -c 'dir=$1; shift; echo $$ >"$dir/pid"
(exec "$@") >"$dir/log" 2>&1; echo $? >"$dir/exit"; mv "$dir/exit" "$dir/status"' sh "$dir" "$@" </dev/null >/dev/null 2>&1 &
until [ -s "$dir/pid" ]; do sleep 0.1 || sleep 1; done`

	// statusScript prints the command's status and last line, or why it has none.
	statusScript = `[ ! -e "$1/ready" ] || mv "$1/ready" "$1/withdrawn"
state=running
if [ -s "$1/boot" ] && [ "$(cat "$1/boot")" != "$(cat ` + bootIDFile + `)" ]; then state=rebooted
elif [ -s "$1/boot" ] && [ -e "$1/withdrawn" ]; then state=withdrawn
elif [ ! -e "$1/started" ]; then state=missing
elif [ -s "$1/pid" ] && [ -d /proc/self ] && [ ! -d "/proc/$(cat "$1/pid")" ]; then state=killed
fi
if [ -s "$1/status" ]; then cat "$1/status"; tail -c 400 "$1/log" | tail -n 1; else echo "$state"; fi`
)

var errNeverStarted = errors.New("the command never started")

// unknownEnds are the answers of statusScript after which nobody can say what the command did.
var unknownEnds = map[string]error{
	"missing":  fault.Mark(errors.New("the command's files are gone"), fault.ErrOutcomeUnknown),
	"rebooted": fault.Mark(errors.New("the node has restarted, and the command left no status"), fault.ErrOutcomeUnknown),
}

// quotesHint is empty unless the command looks like a whole line in one pair of quotes.
func (o RollingOptions) quotesHint() string {
	if len(o.Command) != 1 || !strings.ContainsAny(o.Command[0], " \t|;") {
		return ""
	}
	return "the command is one word with spaces; leave out the quotes, or give it with --script"
}

func (r *roller) commandStages() []Stage {
	command := func(n *Node) transport.Command {
		return transport.Script(startScript, append([]string{n.Facts[factCommandDir]}, r.Command...)...)
	}
	start := r.overSSH(StageCommand, transport.Quote(r.Command...)+", detached, with its log under /var/tmp", Step{
		Each: func(ctx context.Context, n *Node) error {
			_, err := r.Shell.say(ctx, n, "sh", command(n))
			return unlessCutOff(err)
		},
		Arrived: r.commandArrived,
	})
	start.Restarts = r.commandRestarts()
	prepare := start.Prepare
	start.Prepare = func(ctx context.Context, nodes nodeset.Set) (Step, error) {
		step, err := prepare(ctx, nodes)
		if hint := r.quotesHint(); hint != "" { // now, before it has cost a drain
			step.Notes = []string{hint}
		}
		if start.Restarts {
			step.Notes = append(step.Notes, "the command takes its node down, so a node that does not restart fails; "+
				"spare those that need no restart with --skip-if")
		}
		return step, cmp.Or(err, command(&Node{}).Check())
	}
	return []Stage{
		r.overSSH(StagePrepareCommand, "", Step{Each: r.prepareCommand}),
		start,
		r.overSSH(StageAwaitCommand, r.commandWaitText(), Step{Each: r.awaitCommand}),
	}
}

// commandRestarts reports whether the command visibly takes its node down. One that switches the
// node off counts too, since that node must not be resumed before it has started again.
func (o RollingOptions) commandRestarts() bool {
	return shellcmd.PowerEffect(o.Command, nil) != shellcmd.NoEffect
}

func (o RollingOptions) commandWaitText() string {
	text := "wait for it to succeed"
	if o.WaitTimeout > 0 {
		text = fmt.Sprintf("wait up to %v for it to succeed", o.WaitTimeout)
	}
	if o.commandRestarts() {
		text += fmt.Sprintf(", and up to %v for a new boot id", o.patience())
	}
	return text
}

// prepareCommand makes a new directory each time, so that an earlier request finds none ready.
func (r *roller) prepareCommand(ctx context.Context, n *Node) error {
	n.Facts[factCommandDir] = r.placeIn("/var/tmp")
	_, err := r.Shell.say(ctx, n, "sh", transport.Script(prepareScript, n.Facts[factCommandDir]))
	if err != nil || !r.commandRestarts() {
		return err
	}
	// The directory has the boot id too, but on a node with no disk it does not outlast the restart.
	n.Facts[factBootID], err = r.Shell.bootID(ctx, n)
	return err
}

func (r *roller) commandArrived(ctx context.Context, n *Node) (bool, error) {
	answer, err := r.sayOnceUp(ctx, n, transport.Script(statusScript, n.Facts[factCommandDir]))
	return answer != "withdrawn", cmp.Or(err, unknownEnds[answer])
}

func (r *roller) awaitCommand(ctx context.Context, n *Node) error {
	dir := n.Facts[factCommandDir]
	restarts := n.Facts[factBootID] != "" && r.commandRestarts()
	err := r.awaitNode(ctx, n, func(ctx context.Context) (bool, error) {
		answer, err := r.Shell.say(ctx, n, "sh", transport.Script(statusScript, dir))
		switch status, last, _ := strings.Cut(answer, "\n"); {
		case err != nil:
			return false, err
		case status == "running" && r.WaitTimeout == 0:
			return false, errStillAtWork
		case status == "running":
			return false, errors.New("the command is still running, and was not stopped")
		case status == "withdrawn":
			return true, errNeverStarted
		case restarts && endedByRestart(status):
			return true, nil
		case unknownEnds[status] != nil:
			return true, unknownEnds[status]
		case status == "killed":
			return true, errors.New("the command was killed, and left no status")
		case status == "127" && r.quotesHint() != "":
			return true, fmt.Errorf("%w; %s", &commandError{status: status}, r.quotesHint())
		case status != "0":
			return true, &commandError{status: status, last: strings.ToValidUTF8(last, "")}
		}
		return true, nil
	})
	if err == nil && restarts {
		err = r.awaitBoot(ctx, n)
	}
	if err == nil && restarts {
		delete(n.Facts, factBootID) // a reboot that follows reads its own
	}
	if errors.Is(err, fault.ErrTimeout) || errors.Is(err, fault.ErrTrust) {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errNeverStarted) && !errors.Is(err, unknownEnds["missing"]) {
		err = fmt.Errorf("%w; see %s/log on the node", err, dir)
	}
	return err
}

// endedByRestart reports whether an answer of statusScript fits a command that its own restart has cut off.
func endedByRestart(status string) bool {
	const signalled = 128
	exit, _ := strconv.Atoi(status) // a word reads as 0
	return unknownEnds[status] != nil || status == "killed" || exit > signalled
}

type commandError struct{ status, last string }

// Redacted leaves out what the command printed, for logs.
func (e *commandError) Redacted() string { return fmt.Sprintf("the command exited %.3s", e.status) }

func (e *commandError) Error() string { return strings.TrimSuffix(e.Redacted()+": "+e.last, ": ") }
