package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// exitClosedPipe is what a shell reports for a program that SIGPIPE ended.
const exitClosedPipe = 141

// Env is cli.Env.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
}

// Run is cli.Run.
func Run(ctx context.Context, args []string, env Env) int {
	env.Stdin = cmp.Or[io.Reader](env.Stdin, strings.NewReader(""))
	env.Stdout, env.Stderr = cmp.Or(env.Stdout, io.Discard), cmp.Or(env.Stderr, io.Discard)
	if len(args) > 2 && args[0] == completeWord {
		return complete(ctx, args[1:], env)
	}
	in, err := parse(args)
	s := newSession(in, env)
	s.args = args
	switch isGroup := len(in.node.Children) > 0; {
	case err != nil:
	case in.Help || in.node.Parent == nil:
		fmt.Fprintln(env.Stdout, strings.Join(helpOf(in.node), "\n"))
	case isGroup:
		fmt.Fprintln(env.Stderr, strings.Join(helpOf(in.node), "\n"))
		return fault.Usage.ExitCode()
	default:
		code := s.run(ctx)
		if code != 0 {
			s.withdrawLast()
		}
		return code
	}
	s.report(err)
	if err != nil {
		s.withdrawLast()
	}
	return fault.Of(err).ExitCode()
}

func (s *session) run(ctx context.Context) int {
	var err error
	if s.format, err = render.ParseFormat(s.Output); err != nil {
		s.report(err)
		return fault.Usage.ExitCode()
	}
	if exec, ok := s.command().(*execCommand); ok && exec.Interactive {
		return exec.prompt(ctx, s)
	}
	return exitCode(s.once(ctx))
}

// exitCode tells a change that a closed stdout cut short from an interrupt.
func exitCode(class fault.Class, closed bool) int {
	if closed && class == fault.Interrupted {
		return exitClosedPipe
	}
	return class.ExitCode()
}

func (s *session) cleanUp() {
	if err := s.close(); err != nil {
		s.note("while cleaning up: %v", err)
	}
}

// once gets one result and shows it. It also reports whether stdout was closed.
func (s *session) once(ctx context.Context) (_ fault.Class, closed bool) {
	work, finish, err := s.startProgress(ctx)
	if err != nil {
		s.report(err)
		return fault.Of(err), false
	}
	work, stop := context.WithCancel(work)
	defer stop()
	writing, stopWriting := lingering(ctx)
	defer stopWriting()
	out := render.New(s.format, render.Output{
		Stdout:        s.stdout,
		Stderr:        s.stderr,
		EscapeStrings: term.File(s.env.Stdout) != nil,
		Broken:        stop,
	})

	result, err := s.dispatch(work, func(part render.Result) { out.Part(writing, part) })
	s.remember(result)
	// The moment begins anew, since cleaning up after an interrupt may have used it up.
	finishing, stopFinishing := lingering(ctx)
	defer stopFinishing()
	writeErr := out.Finish(finishing, result)
	if !s.keepOpen {
		s.cleanUp()
	}
	switch {
	case ctx.Err() != nil:
		err = fault.Wrap(fault.Interrupted, cmp.Or(err, ctx.Err()))
	case errors.Is(writeErr, syscall.EPIPE):
		finish(err)
		return s.onceSent(fault.Of(err)), true
	case writeErr != nil:
		class := fault.Of(writeErr)
		if fault.Of(err) != fault.Interrupted { // which only the failed write brought about
			class = max(class, fault.Of(err))
		}
		err = fault.Wrap(class, errors.Join(writeErr, err))
	}
	err = fault.Wrap(s.onceSent(fault.Of(err)), err)
	s.report(err)
	finish(err)
	return fault.Of(err), false
}

// lingering ends a moment after ctx. That is time enough to report every target
// after an interrupt, and still stops an endless listing or jq program.
func lingering(ctx context.Context) (context.Context, func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })
	return late, func() { stop(); cancel() }
}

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
		return result, s.interact(ctx, command)
	default:
		return s.change(ctx, command.(planner), part)
	}
}

func (s *session) change(ctx context.Context, command planner, part func(render.Result)) (render.Result, error) {
	p, err := s.plan(ctx, command)
	if err != nil {
		return render.Result{}, err
	} else if p.read != nil {
		return *p.read, nil
	} else if s.format.NeedsNodes() && p.preview.Nodes.IsEmpty() {
		return render.Result{}, render.ErrNoNodes
	}
	for _, warning := range view.Warnings(p.preview) {
		s.note("%s", warning)
	}
	switch {
	case s.DryRun && p.rehearse != nil:
		s.say(append([]string{"Would " + p.preview.String()}, view.Steps(p.preview)...)...)
		return p.rehearse(ctx)
	case s.DryRun:
		return view.DryRun(p.preview), p.foreseen
	}
	confirm := s.confirmation()
	if s.Yes || p.unasked {
		confirm = change.Yes
	}
	s.withdrawLast() // until the outcome replaces it, since the process may be killed first
	return s.apply(ctx, p, confirm, part)
}

func (s *session) remember(result render.Result) {
	if result.Outcomes == nil || s.opened == nil {
		return
	}
	s.remembered = true
	if err := s.opened.Remember(strings.TrimSpace(s.name()+" "+s.subject), result.Outcomes, result.Changed); err != nil {
		s.note("@last will not know of this command: %v", err)
	}
}

// silent is an error that sets the exit code and has nothing to add to the output.
type silent struct{ error }

func (s silent) Unwrap() error { return s.error }

// report prints an error. By now no question is open, so a trace can be printed too.
func (s *session) report(err error) {
	if _, quiet := errors.AsType[silent](err); err == nil || quiet {
		return
	}
	if panicked, ok := errors.AsType[*fanout.PanicError](err); ok {
		s.note("%v; please report this trace:", panicked)
		fmt.Fprint(s.stderr, term.EscapeBut(string(panicked.Stack), "\t\n"))
	}
	for _, message := range view.Messages(err) {
		s.note("%s", message)
	}
	for _, hint := range slices.Concat(armedHints(err), sudoHints(err), s.hints) {
		s.note("hint: %s", hint)
	}
}
