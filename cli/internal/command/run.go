package command

import (
	"context"
	"errors"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// exitClosedPipe is what a shell reports for a program that SIGPIPE ended.
const exitClosedPipe = 141

// Env is cli.Env.
type Env struct {
	Stdin   io.Reader
	Stdout  io.Writer
	Stderr  io.Writer
	Environ []string
}

// withStreams replaces each nil stream by one that is empty or discards.
func (e Env) withStreams() Env {
	if e.Stdin == nil {
		e.Stdin = strings.NewReader("")
	}
	if e.Stdout == nil {
		e.Stdout = io.Discard
	}
	if e.Stderr == nil {
		e.Stderr = io.Discard
	}
	return e
}

// Run is cli.Run.
func Run(ctx context.Context, args []string, env Env) int {
	env = env.withStreams()
	if len(args) > 2 && args[0] == completeWord {
		return complete(ctx, args[1:], env)
	}
	in, err := parse(args)
	s := newSession(in, env)
	s.args = args
	switch {
	case err != nil:
		s.report(err)
		s.withdrawLast()
		return fault.Of(err).ExitCode()
	case in.Help || in.node.Parent == nil:
		printHelp(env.Stdout, in.node)
		return 0
	case isGroup(in.node):
		printHelp(env.Stderr, in.node)
		return fault.Usage.ExitCode()
	}
	code := s.run(ctx)
	if code != 0 {
		s.withdrawLast()
	}
	return code
}

// withMetrics are the commands that have -o prometheus. Any other refuses it before it does anything.
var withMetrics = []string{"node status", "node check", "bmc health", "bmc sensors", "fabric counters"}

// showsOthersOutput reports whether a command shows what other programs print, which is never a table.
func showsOthersOutput(command any) bool {
	_, isExec := command.(*execCommand)
	_, interacts := command.(interactive)
	return isExec || interacts
}

// run runs the session's command, and returns the exit code.
func (s *session) run(ctx context.Context) int {
	format, err := render.ParseFormat(s.Output)
	if format.NeedsMetrics() && !slices.Contains(withMetrics, s.name()) {
		err = render.ErrNoMetrics
	}
	if format.NeedsTable() && showsOthersOutput(s.command()) {
		err = render.ErrNoTable
	}
	if err != nil {
		s.report(err)
		return fault.Usage.ExitCode()
	}
	s.format = format
	if exec, ok := s.command().(*execCommand); ok && exec.Interactive {
		return exec.prompt(ctx, s)
	}
	return exitCode(s.once(ctx))
}

// exitCode returns the code for a class of error. It tells a change that a closed
// stdout cut short from an interrupt.
func exitCode(class fault.Class, stdoutClosed bool) int {
	if stdoutClosed && class == fault.Interrupted {
		return exitClosedPipe
	}
	return class.ExitCode()
}

// once gets one result from the command and shows it, with its error. A command line
// does that once, and exec -i once for each line that is typed.
func (s *session) once(ctx context.Context) (class fault.Class, stdoutClosed bool) {
	workCtx, finishProgress, err := s.startProgress(ctx)
	if err != nil {
		s.report(err)
		return fault.Of(err), false
	}
	workCtx, stopWork := context.WithCancel(workCtx)
	defer stopWork()
	out := render.New(s.format, render.Output{
		Stdout:        s.stdout,
		Stderr:        s.stderr,
		EscapeStrings: term.File(s.env.Stdout) != nil,
		Screen:        term.ScreenOf(s.env.Stdout, s.getenv),
		Broken:        stopWork,
	})

	partCtx, stopParts := withGracePeriod(ctx)
	defer stopParts()
	result, err := s.dispatch(workCtx, func(part render.Result) { out.Part(partCtx, part) })
	if cause, isEmpty := errors.AsType[allowedEmpty](err); isEmpty {
		result, err = s.nothingToDo(cause), nil
	}
	s.remember(result)

	// The grace period begins anew, since cleaning up after an interrupt may have used it up.
	finishCtx, stopFinishing := withGracePeriod(ctx)
	defer stopFinishing()
	writeErr := out.Finish(finishCtx, result)
	if !s.keepOpen {
		s.cleanUp()
	}

	switch {
	case ctx.Err() != nil:
		if err == nil {
			err = ctx.Err()
		}
		err = fault.Wrap(fault.Interrupted, err)
	case errors.Is(writeErr, syscall.EPIPE):
		finishProgress(err)
		return s.onceSent(fault.Of(err)), true
	case writeErr != nil:
		err = joinWriteError(writeErr, err)
	}
	err = fault.Wrap(s.onceSent(fault.Of(err)), err)
	s.report(err)
	finishProgress(err)
	return fault.Of(err), false
}

// joinWriteError joins the failure to write a result with the command's own error. An
// interrupt does not decide the class, since only the failed write brought it about.
func joinWriteError(writeErr, commandErr error) error {
	class := fault.Of(writeErr)
	if fault.Of(commandErr) != fault.Interrupted {
		class = max(class, fault.Of(commandErr))
	}
	return fault.Wrap(class, errors.Join(writeErr, commandErr))
}

// withGracePeriod returns a context that ends a second after ctx. That is time enough to
// report every target after an interrupt, and still stops an endless listing or jq program.
func withGracePeriod(ctx context.Context) (context.Context, func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopWaiting := context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })
	return late, func() {
		stopWaiting()
		cancel()
	}
}

// dispatch runs the command as its shape requires, and turns a panic into an error.
func (s *session) dispatch(ctx context.Context, part func(render.Result)) (result render.Result, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &fanout.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	switch command := s.command().(type) {
	case reader:
		return s.read(ctx, command)
	case interactive:
		return render.Result{}, s.interact(ctx, command)
	default:
		result, err = s.change(ctx, command.(planner), part)
		result.Fold = s.Dedup
		return result, err
	}
}

func (s *session) cleanUp() {
	if err := s.close(); err != nil {
		s.note("while cleaning up: %v", err)
	}
}
