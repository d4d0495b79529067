package provision

import (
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

// The scripts of a command. Each gets the command's directory as $1.
//
// The directory starts with the file "ready". startScript renames that file to "started". If
// statusScript comes first, it renames the file to "withdrawn". Only one of the two renames can
// succeed, so "withdrawn" proves that the command has not run, and never will. Files that are gone
// prove nothing. Nor do files from before a restart, which may not all have reached the disk.
const (
	// prepareScript makes the directory.
	prepareScript = `mkdir -m 700 "$1" && cat ` + bootIDFile + ` >"$1/boot" && : >"$1/ready"`

	// startScript starts the command in a session of its own. It leaves the command's pid, its output
	// and at last its status in the directory.
	startScript = `dir=$1; shift
mv "$dir/ready" "$dir/started" && cat ` + bootIDFile + ` >"$dir/boot" || exit
detach=setsid; command -v setsid >/dev/null || detach=nohup
"$detach" sh -c 'dir=$1; shift; echo $$ >"$dir/pid"
(exec "$@") >"$dir/log" 2>&1; echo $? >"$dir/exit"; mv "$dir/exit" "$dir/status"' sh "$dir" "$@" </dev/null >/dev/null 2>&1 &
until [ -s "$dir/pid" ]; do sleep 0.1 || sleep 1; done`

	// statusScript prints the command's exit status and last line, or a word that says why it has none.
	statusScript = `[ ! -e "$1/ready" ] || mv "$1/ready" "$1/withdrawn"
state=running
if [ -s "$1/boot" ] && [ "$(cat "$1/boot")" != "$(cat ` + bootIDFile + `)" ]; then state=rebooted
elif [ -s "$1/boot" ] && [ -e "$1/withdrawn" ]; then state=withdrawn
elif [ ! -e "$1/started" ]; then state=missing
elif [ -s "$1/pid" ] && [ -d /proc/self ] && [ ! -d "/proc/$(cat "$1/pid")" ]; then state=killed
fi
if [ -s "$1/status" ]; then cat "$1/status"; tail -c 400 "$1/log" | tail -n 1; else echo "$state"; fi`
)

// A commandStatus is the first line that statusScript prints: an exit status, or one of the words below.
type commandStatus string

const (
	commandSucceeded commandStatus = "0"
	commandNotFound  commandStatus = "127"

	commandRunning   commandStatus = "running"
	commandWithdrawn commandStatus = "withdrawn"
	commandKilled    commandStatus = "killed"
	commandMissing   commandStatus = "missing"
	commandRebooted  commandStatus = "rebooted"
)

var (
	errNeverStarted = errors.New("the command never started")
	errFilesGone    = errors.New("the command's files are gone")
)

// unknownOutcome returns an error if nobody can say what a command with this status did.
func (s commandStatus) unknownOutcome() error {
	switch s {
	case commandMissing:
		return fault.Mark(errFilesGone, fault.ErrOutcomeUnknown)
	case commandRebooted:
		return fault.Mark(errors.New("the node has restarted, and the command left no status"), fault.ErrOutcomeUnknown)
	default:
		return nil
	}
}

// fitsRestart reports whether the command's own restart of the node may have led to this status.
func (s commandStatus) fitsRestart() bool {
	if exit, err := strconv.Atoi(string(s)); err == nil {
		return exit > highestOwnExit
	}
	return s == commandKilled || s == commandMissing || s == commandRebooted
}

func (r *rollingRun) commandStages() []Stage {
	return []Stage{
		{
			Name:    StagePrepareCommand,
			Prepare: r.prepareWith("", Step{Each: r.makeCommandDir}),
		},
		{
			Name:         StageCommand,
			Irreversible: true,
			Restarts:     r.commandRestarts(),
			Prepare:      r.prepareStart,
		},
		{
			Name:    StageAwaitCommand,
			Prepare: r.prepareWith(r.commandWaitText(), Step{Each: r.awaitCommand}),
		},
	}
}

// prepareStart prepares the stage that starts the command. Its notes come before the command has
// cost a drain.
func (r *rollingRun) prepareStart(ctx context.Context, nodes nodeset.Set) (Step, error) {
	if err := r.startRequest("").Check(); err != nil {
		if file, isFile := shellcmd.FileOf(r.Command); isFile {
			return Step{}, fault.Errorf(fault.Usage,
				"%s is too long for a rolling run, which takes 127 KiB once quoted; copy it to the nodes, and run it there", file.Name)
		}
		return Step{}, err
	}
	step := Step{Each: r.startCommand, Arrived: r.commandArrived}
	if r.commandLooksQuoted() {
		step.Notes = append(step.Notes, quotedCommandAdvice+", or give it as a script")
	}
	if r.commandRestarts() {
		step.Notes = append(step.Notes, "the command takes its node down, so a node that does not restart fails; "+
			"spare those that need no restart with a skip-if script")
	}
	text := shellcmd.Describe(r.Command, transport.Quote) + ", detached, with its log under /var/tmp"
	return r.prepareWith(text, step)(ctx, nodes)
}

const quotedCommandAdvice = "the command is one word with spaces; leave out the quotes"

// commandLooksQuoted reports whether the command looks like a whole shell line in one pair of quotes.
func (o RollingOptions) commandLooksQuoted() bool {
	return len(o.Command) == 1 && strings.ContainsAny(o.Command[0], " \t|;")
}

// commandRestarts reports whether the command visibly takes its node down. A command that switches
// the node off counts too, since that node must not be resumed before it has started again.
func (o RollingOptions) commandRestarts() bool {
	return shellcmd.PowerEffect(o.Command, nil) != shellcmd.NoEffect
}

func (o RollingOptions) commandWaitText() string {
	text := "wait for it to succeed"
	if o.WaitTimeout > 0 {
		text = fmt.Sprintf("wait up to %v for it to succeed", o.WaitTimeout)
	}
	if o.commandRestarts() {
		text += fmt.Sprintf(", and up to %v for a new boot id", o.waitTimeout())
	}
	return text
}

// makeCommandDir makes the command's directory. It is a new directory each time, so that a late
// request of an earlier process does not find it ready.
func (r *rollingRun) makeCommandDir(ctx context.Context, n *Node) error {
	dir := r.newRemotePath("/var/tmp")
	n.Facts[factCommandDir] = dir
	if _, err := r.output(ctx, n, "sh", transport.Script(prepareScript, dir)); err != nil {
		return err
	}
	if !r.commandRestarts() {
		return nil
	}
	// The directory has the boot id too, but on a node with no disk it does not outlast the restart.
	id, err := r.readBootID(ctx, n)
	if err != nil {
		return err
	}
	n.Facts[FactBootID] = id
	return nil
}

func (r *rollingRun) startRequest(dir string) transport.Command {
	return transport.Script(startScript, append([]string{dir}, r.Command...)...)
}

func (r *rollingRun) startCommand(ctx context.Context, n *Node) error {
	_, err := r.output(ctx, n, "sh", r.startRequest(n.Facts[factCommandDir]))
	return ignoreLostAnswer(err)
}

// commandArrived is the [Step.Arrived] of a command.
func (r *rollingRun) commandArrived(ctx context.Context, n *Node) (bool, error) {
	answer, err := r.outputOnceUp(ctx, n, transport.Script(statusScript, n.Facts[factCommandDir]))
	if err != nil {
		return false, err
	}
	status := commandStatus(answer)
	return status != commandWithdrawn, status.unknownOutcome()
}

// awaitCommand waits until the command has succeeded. Its error says where the command's log is.
func (r *rollingRun) awaitCommand(ctx context.Context, n *Node) error {
	err := r.awaitCommandAndRestart(ctx, n)
	if err == nil {
		return nil
	}
	if errors.Is(err, fault.ErrTimeout) || errors.Is(err, fault.ErrTrust) {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	hasNoLog := errors.Is(err, errNeverStarted) || errors.Is(err, errFilesGone)
	if hasNoLog || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w; see %s/log on the node", err, n.Facts[factCommandDir])
}

// awaitCommandAndRestart waits for the end of the command, and then for the restart if it makes one.
func (r *rollingRun) awaitCommandAndRestart(ctx context.Context, n *Node) error {
	// In a journal of version 1, a command that restarts its node has no boot id.
	restarts := r.commandRestarts() && n.Facts[FactBootID] != ""
	err := r.awaitNode(ctx, n, func(ctx context.Context) (bool, error) {
		answer, err := r.output(ctx, n, "sh", transport.Script(statusScript, n.Facts[factCommandDir]))
		if err != nil {
			return false, err
		}
		firstLine, lastLine, _ := strings.Cut(answer, "\n")
		status := commandStatus(firstLine)
		switch {
		case status == commandRunning && r.WaitTimeout == 0:
			return false, errStillAtWork
		case status == commandRunning:
			return false, errors.New("the command is still running, and was not stopped")
		case restarts && status.fitsRestart():
			return true, nil
		}
		return true, r.commandResult(status, lastLine)
	})
	if err != nil || !restarts {
		return err
	}
	if err := r.awaitBoot(ctx, n); err != nil {
		return err
	}
	// A reboot that follows reads its own boot id.
	delete(n.Facts, FactBootID)
	return nil
}

// commandResult returns the error of a command that is no longer running, or nil if it has succeeded.
func (r *rollingRun) commandResult(status commandStatus, lastLine string) error {
	if err := status.unknownOutcome(); err != nil {
		return err
	}
	switch {
	case status == commandSucceeded:
		return nil
	case status == commandWithdrawn:
		return errNeverStarted
	case status == commandKilled:
		return errors.New("the command was killed, and left no status")
	case status == commandNotFound && r.commandLooksQuoted():
		err := fmt.Errorf("%w; %s", &commandError{status: status}, quotedCommandAdvice)
		return fault.Mark(err, ErrQuotedCommand)
	}
	return &commandError{status: status, lastLine: strings.ToValidUTF8(lastLine, "")}
}

// A commandError is the error of a command that has exited with another status than 0.
type commandError struct {
	status   commandStatus
	lastLine string
}

// Redacted leaves out what the command printed, for logs.
func (e *commandError) Redacted() string {
	return fmt.Sprintf("the command exited %.3s", e.status)
}

func (e *commandError) Error() string {
	if e.lastLine == "" {
		return e.Redacted()
	}
	return e.Redacted() + ": " + e.lastLine
}
