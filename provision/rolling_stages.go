package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// The stages of a rolling run, in order: those of a command, those of a reboot, and the one
// that every task has. A reinstall has its own, and [StageCheck] comes last if there is a check.
const (
	StageCommand      = "start command" // irreversible
	StageAwaitCommand = "wait for command"

	StageBootID    = "read boot id"
	StageReboot    = "reboot" // irreversible
	StageAwaitBoot = "wait for boot"

	StageSlurmd = "wait for slurmd"
)

// The keys of [Node.Facts] that a rolling run writes.
const (
	// factPlace names the run's files on the node. Users see the run's id, but cannot guess this.
	factPlace  = "place"
	factBootID = "boot id"
	factSlurmd = "slurmd started" // before a restart
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// workflow returns the stages that each node goes through while it is out.
func (r *roller) workflow() (w Workflow, err error) {
	if err := r.check(); err != nil {
		return w, err
	} else if r.Shell.Runner == nil || r.Journals.Dir == "" {
		return w, fault.Errorf(fault.Usage, "a rolling run needs a Shell, and a directory for its journal; is HOME or XDG_STATE_HOME set?")
	}
	switch r.Task {
	case TaskReboot:
		w = Workflow{Verb: "reboot", Stages: r.rebootStages()}
	case TaskExec:
		// The audit log gets no argument, and no value of a variable.
		program, _, _ := strings.Cut(strings.Fields(r.Command[0])[0], "=")
		if w = (Workflow{Verb: "run " + program + " on", Stages: r.commandStages()}); r.Reboot {
			w = Workflow{Verb: w.Verb + " and reboot", Stages: append(w.Stages, r.rebootStages()...)}
		}
	case TaskReinstall:
		reinstall := r.Reinstall
		reinstall.Jobs, reinstall.ReinstallOptions = nil, ReinstallOptions{
			BootPath: r.BootPath, KeepHostKeys: r.KeepHostKeys, TrustNewKey: r.TrustNewKey, Wait: true, WaitTimeout: r.WaitTimeout,
		}
		reinstall.Pace.Batch = 0 // the run's limit is the only one
		if w, err = reinstall.Workflow(); err != nil {
			return w, err
		}
	default:
		w.Verb = "work on"
	}
	w.Stages = append(w.Stages, r.slurmdStage())
	if r.Check != "" {
		check := reinstallation{Reinstall: Reinstall{ReinstallOptions: ReinstallOptions{Check: r.Check}, Shell: r.Shell}}
		w.Stages = append(w.Stages, Stage{Name: StageCheck, Prepare: check.script})
	}
	if r.Extend != nil {
		w, err = r.Extend(w)
	}
	stages := w.Stages
	w = Workflow{Verb: w.Verb + ", in turn,"}
	for _, stage := range stages {
		w.Stages = append(w.Stages, uninterrupted(stage))
	}
	return w, cmp.Or(err, transport.Script(r.SkipIf).Check())
}

// uninterrupted gives an irreversible stage some seconds to get its answer after Ctrl-C.
func uninterrupted(stage Stage) Stage {
	prepare := stage.Prepare
	if !stage.Irreversible || prepare == nil {
		return stage
	}
	stage.Prepare = func(ctx context.Context, nodes nodeset.Set) (Step, error) {
		step, err := prepare(ctx, nodes)
		if each := step.Each; each != nil {
			step.Each = func(ctx context.Context, n *Node) error {
				ctx, cancel := finishing(ctx)
				defer cancel()
				return each(ctx, n)
			}
		}
		return step, err
	}
	return stage
}

// overSSH is a stage that needs nothing looked up. An empty text stays out of the preview.
func (r *roller) overSSH(name, text string, step Step) Stage {
	return Stage{Name: name, Irreversible: step.Arrived != nil, Prepare: func(_ context.Context, nodes nodeset.Set) (Step, error) {
		if text != "" {
			step.Actions = []change.Action{{Nodes: nodes, Via: r.Shell.Via, Text: text}}
		}
		return step, nil
	}}
}

func (r *roller) slurmdStage() Stage {
	return Stage{Name: StageSlurmd, Prepare: func(_ context.Context, nodes nodeset.Set) (Step, error) {
		step := Step{Each: r.awaitSlurmd}
		if r.Scheduler != nil {
			step.Actions = []change.Action{{Nodes: nodes, Via: "Slurm", Text: "wait for slurmd to respond"}}
		}
		return step, nil
	}}
}

// say runs a short command on a node, and returns what it printed.
func (s Shell) say(ctx context.Context, n *Node, program string, c transport.Command) (string, error) {
	c.Timeout = cmp.Or(c.Timeout, probeTimeout)
	out, err := transport.Output(ctx, s.Runner, s.target(n.Name), program, c)
	return strings.TrimSpace(string(out)), err
}

func (s Shell) bootID(ctx context.Context, n *Node) (string, error) {
	id, err := s.say(ctx, n, "cat", transport.Command{Argv: []string{"cat", bootIDFile}})
	if err == nil && (id == "" || len(id) > 64) {
		err = errors.New(bootIDFile + " holds no boot id")
	}
	return id, err
}

// await calls probe until that is done. Otherwise its error says what is still amiss, and the
// last one goes into that of giving up. A long wait is overshot by a small share only.
func await(ctx context.Context, patience time.Duration, probe func(context.Context) (done bool, err error)) error {
	const share, shortest, longest = 60, 100 * time.Millisecond, 5 * time.Second
	for began := time.Now(); ; {
		done, err := probe(unwatched{ctx})
		switch {
		case done:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case fault.Of(err) == fault.Usage:
			return err
		case time.Since(began) >= patience:
			return fault.Mark(fault.Errorf(fault.Of(err), "gave up after %v: %v", patience, err), fault.ErrTimeout)
		}
		if err := progress.Sleep(ctx, min(max(time.Since(began)/share, shortest), longest)); err != nil {
			return err
		}
	}
}

// unlessCutOff forgives a request that got no answer. The next stage sees what came of it.
func unlessCutOff(err error) error {
	exit, exited := errors.AsType[*transport.ExitError](err)
	if errors.Is(err, fault.ErrNotSent) || exited && exit.Exit <= 128 {
		return err
	}
	return nil
}

// rebootScript reboots at most once for the boot id $1, however often it is run. The
// directory $2 says that it has been asked for; a node that cannot make it still reboots.
const rebootScript = `id=$(cat ` + bootIDFile + `) || exit
[ "$id" = "$1" ] && [ ! -d "$2" ] || exit 0
mkdir "$2" 2>/dev/null
PATH=$PATH:/usr/sbin:/sbin
reboot && exit
status=$?
[ "$status" -gt 128 ] || rm -rf "$2"
exit "$status"`

// askedScript prints yes if rebootScript has done its work.
const askedScript = `id=$(cat ` + bootIDFile + `) || exit
if [ "$id" = "$1" ] && [ ! -d "$2" ]; then echo no; else echo yes; fi`

func (r *roller) rebootStages() []Stage {
	script := func(text string, n *Node) transport.Command {
		return transport.Script(text, n.Facts[factBootID], "/run/clusterctl-"+n.Facts[factPlace])
	}
	read := func(ctx context.Context, n *Node) error {
		id, err := r.Shell.bootID(ctx, n)
		if err == nil {
			n.keep(factBootID, id)
		}
		return err
	}
	reboot := func(ctx context.Context, n *Node) error {
		_, err := r.Shell.say(ctx, n, "reboot", script(rebootScript, n))
		if exit, ok := errors.AsType[*transport.ExitError](err); ok && exit.Exit <= 128 {
			return fmt.Errorf("%w; it takes root: -r or --sudo", err)
		}
		return unlessCutOff(err)
	}
	asked := func(ctx context.Context, n *Node) (bool, error) { return r.yesOrNo(ctx, n, script(askedScript, n)) }
	wait := func(ctx context.Context, n *Node) error {
		return await(ctx, r.patience(), func(ctx context.Context) (bool, error) {
			id, err := r.Shell.bootID(ctx, n)
			if err == nil && id == n.Facts[factBootID] {
				err = errors.New("it still has its old boot id")
			}
			return err == nil, err
		})
	}
	return []Stage{
		r.overSSH(StageBootID, "", Step{Each: read}),
		r.overSSH(StageReboot, "reboot", Step{Each: reboot, Arrived: asked}),
		r.overSSH(StageAwaitBoot, fmt.Sprintf("wait up to %v for a new boot id", r.patience()), Step{Each: wait}),
	}
}

// yesOrNo asks a node that may be down for a while.
func (r *roller) yesOrNo(ctx context.Context, n *Node, question transport.Command) (yes bool, _ error) {
	err := await(ctx, r.patience(), func(ctx context.Context) (bool, error) {
		answer, err := r.Shell.say(ctx, n, "sh", question)
		yes = answer != "no"
		return err == nil, err
	})
	return yes, err
}

// startScript starts a command in a session of its own, unless the directory $1 says that
// it has. There it leaves the boot id, its pid, its output and at last its status.
const startScript = `dir=$1; shift
[ ! -d "$dir" ] || exit 0
mkdir -m 700 "$dir" && cat ` + bootIDFile + ` >"$dir/boot" || exit
detach=setsid; command -v setsid >/dev/null || detach=nohup
"$detach" sh -c 'dir=$1; shift; echo $$ >"$dir/pid"
(exec "$@") >"$dir/log" 2>&1; echo $? >"$dir/exit"; mv "$dir/exit" "$dir/status"' sh "$dir" "$@" </dev/null >/dev/null 2>&1 &
until [ -s "$dir/pid" ]; do sleep 0.1 || sleep 1; done`

// statusScript prints the command's status and last line, or why it has none.
const statusScript = `state=running
if [ ! -d "$1" ]; then state=missing
elif [ -s "$1/boot" ] && [ "$(cat "$1/boot")" != "$(cat ` + bootIDFile + `)" ]; then state=rebooted
elif [ -s "$1/pid" ] && [ -d /proc/self ] && [ ! -d "/proc/$(cat "$1/pid")" ]; then state=killed
fi
if [ -s "$1/status" ]; then cat "$1/status"; tail -c 400 "$1/log" | tail -n 1; else echo "$state"; fi`

func commandDir(n *Node) string { return "/var/tmp/clusterctl-" + n.Facts[factPlace] }

func (r *roller) commandStages() []Stage {
	command := func(n *Node) transport.Command {
		return transport.Script(startScript, append([]string{commandDir(n)}, r.Command...)...)
	}
	start := r.overSSH(StageCommand, transport.Quote(r.Command...)+", detached, with its log under /var/tmp", Step{
		Each: func(ctx context.Context, n *Node) error {
			_, err := r.Shell.say(ctx, n, "sh", command(n))
			return unlessCutOff(err)
		},
		Arrived: func(ctx context.Context, n *Node) (bool, error) {
			return r.yesOrNo(ctx, n, transport.Script(`if [ -d "$1" ]; then echo yes; else echo no; fi`, commandDir(n)))
		},
	})
	prepare := start.Prepare
	start.Prepare = func(ctx context.Context, nodes nodeset.Set) (Step, error) {
		step, err := prepare(ctx, nodes)
		return step, cmp.Or(err, command(&Node{}).Check())
	}
	return []Stage{start, r.overSSH(StageAwaitCommand, fmt.Sprintf("wait up to %v for it to succeed", r.patience()), Step{Each: r.awaitCommand})}
}

func (r *roller) awaitCommand(ctx context.Context, n *Node) error {
	err := await(ctx, r.patience(), func(ctx context.Context) (bool, error) {
		answer, err := r.Shell.say(ctx, n, "sh", transport.Script(statusScript, commandDir(n)))
		switch status, last, _ := strings.Cut(answer, "\n"); {
		case err != nil:
			return false, err
		case status == "running":
			return false, errors.New("the command is still running, and was not stopped")
		case status == "missing":
			return true, errors.New("the command never started, or its files are gone")
		case status == "rebooted":
			return true, errors.New("the node restarted before the command had ended")
		case status == "killed":
			return true, errors.New("the command was killed, and left no status")
		case status != "0":
			return true, &commandError{status, strings.ToValidUTF8(last, "")}
		}
		return true, nil
	})
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w; see %s/log on the node", err, commandDir(n))
	}
	return err
}

type commandError struct{ status, last string }

// Redacted leaves out what the command printed, for logs.
func (e *commandError) Redacted() string { return fmt.Sprintf("the command exited %.3s", e.status) }

func (e *commandError) Error() string { return strings.TrimSuffix(e.Redacted()+": "+e.last, ": ") }
