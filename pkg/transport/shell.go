package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A LoginShell hands one line to a host's login shell, as ssh does. It is all that a
// new transport must supply: [LoginShell.Run] makes a [Runner]'s promises out of it.
//
// It returns soon after ctx ends, even if a Read of stdin is blocked, and writes
// nothing once it has returned. Stdin may be nil. An error is marked
// [fault.ErrNotSent] if the line certainly did not arrive.
type LoginShell func(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (exit int, err error)

// Run runs the command through the shell. A host that has not reported back 5 s
// and the allowance after the command's timeout counts as unreachable.
func (shell LoginShell) Run(ctx context.Context, t Target, c Command, allowance time.Duration) (int, error) {
	line, err := wrap(t, c, nonce())
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	session, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	r := &run{ctx: session, stop: stop, timeout: c.Timeout, runToEnd: c.RunToEnd, began: time.Now()}
	r.patience = c.Timeout + timeoutGrace + allowance
	r.started = make(chan struct{})
	r.noteStart = sync.OnceFunc(func() { close(r.started) })
	r.watch()
	defer r.unwatch()
	opening := []byte(markOpen + nonce())
	r.stdout = frame{opening: opening, out: r.guard(c.Stdout), dialogue: c.Dialogue, onMark: r.onStdoutMark}
	r.stderr = frame{opening: opening, out: r.guard(c.Stderr), onMark: r.onStderrMark}
	stdin := c.Stdin
	if c.BeforeStart != nil {
		stdin = r.heldStdin(c)
	}
	if t.Sudo != nil {
		r.sudo = &sudoLogin{Sudo: t.Sudo, run: r, user: t.User, stdin: stdin, prompts: make(chan struct{}, 2)}
		stdin = r.sudo
		defer r.sudo.finish(false)
	}

	exit, err := shell(session, line, stdin, &r.stdout, &r.stderr)
	if flushErr := errors.Join(r.stdout.flush(), r.stderr.flush()); flushErr != nil {
		stop(flushErr)
	}
	return r.result(ctx, exit, err)
}

var errComplete = errors.New("both streams have ended")

// run follows one command by its marks.
type run struct {
	ctx               context.Context
	stop              context.CancelCauseFunc
	timeout, patience time.Duration
	runToEnd          bool
	began             time.Time
	stdout, stderr    frame
	sudo              *sudoLogin
	started           chan struct{} // closed by noteStart, at the start mark
	noteStart         func()

	mu       sync.Mutex
	deadline *time.Timer
	ending   string
	ended    int // streams

	writing   int // calls of the caller's writers, of which the last began or ended at lastWrite
	lastWrite time.Time
	heldUp    time.Duration // by those writers, and not yet added to the deadline
}

// stall is how long a write takes before it counts as holding the host up.
const stall = time.Second

func (r *run) watch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timeout > 0 {
		r.deadline = time.AfterFunc(r.patience, r.onDeadline)
	}
}

// onDeadline does not blame the host for time in which we did not read, as when
// the output goes to a pager.
func (r *run) onDeadline() {
	r.noteWrite(0)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.heldUp > 0 && r.ctx.Err() == nil {
		r.deadline.Reset(r.heldUp)
		r.heldUp = 0
		return
	}
	err := fault.Errorf(fault.Unreachable, "fell silent: no end of the command after %v", r.patience)
	if r.runToEnd {
		err = fault.Errorf(fault.Unreachable, "no end of the command after %v; it was left running", r.patience)
	}
	r.stop(fault.Mark(err, fault.ErrTimeout, fault.ErrOutcomeUnknown))
}

func (r *run) noteWrite(delta int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if took := time.Since(r.lastWrite); r.writing > 0 && took >= stall {
		r.heldUp += took
	}
	r.writing, r.lastWrite = r.writing+delta, time.Now()
}

func (r *run) unwatch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.deadline != nil {
		r.deadline.Stop()
	}
}

// guard makes a writer's error end the command.
func (r *run) guard(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return guardedWriter{w, r}
}

type guardedWriter struct {
	io.Writer
	run *run
}

func (g guardedWriter) Write(p []byte) (int, error) {
	g.run.noteWrite(1)
	defer g.run.noteWrite(-1)
	n, err := g.Writer.Write(p)
	if err != nil {
		g.run.stop(err)
	}
	return n, err
}

func (r *run) onStdoutMark(word string) {
	if r.stdout.ended {
		r.onEnd(word)
	}
}

func (r *run) onStderrMark(word string) {
	switch {
	case r.stderr.ended:
		r.onEnd(word)
	case word == "start":
		if r.sudo != nil {
			r.sudo.finish(true)
		}
		r.noteStart()
	case r.sudo != nil && word == "password" && !r.stderr.started:
		r.sudo.onPrompt()
	}
}

func (r *run) onEnd(word string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ending = word
	if r.ended++; r.ended == 2 {
		r.stop(errComplete)
	}
}

func (r *run) result(ctx context.Context, exit int, err error) (int, error) {
	cause := context.Cause(r.ctx)
	started := r.stdout.started || r.stderr.started
	kind, status, _ := strings.Cut(r.ending, " ")
	complete := errors.Is(cause, errComplete) || cause == nil && r.stdout.dialogue && r.ending != ""
	if complete {
		exit, _ = strconv.Atoi(status)
	}
	switch {
	case complete && inputError(status) != nil:
		return 0, fault.Mark(inputError(status), fault.ErrNotSent)
	case complete && kind == "abort" && r.timedOut(exit):
		return 0, fault.Mark(fault.Errorf(fault.Failed, "timed out after %v", r.timeout), fault.ErrTimeout)
	case complete && started:
		return min(exit, 254), nil
	case complete:
		return 0, fault.Mark(r.neverStarted(exit), fault.ErrNotSent)
	case ctx.Err() != nil && !started && errors.Is(err, fault.ErrNotSent):
		return 0, fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	case ctx.Err() != nil:
		return 0, fault.Mark(context.Cause(ctx), fault.ErrOutcomeUnknown)
	case cause != nil:
		return 0, cause
	case err != nil && !started && errors.Is(err, fault.ErrNotSent):
		return 0, err
	case err != nil:
		return 0, fault.Mark(err, fault.ErrOutcomeUnknown)
	case !started:
		return 0, fault.Mark(r.neverStarted(exit), fault.ErrNotSent)
	case exit != 0:
		return min(exit, 254), nil // the wrapper itself was killed
	}
	return 0, fault.Mark(fault.Errorf(fault.Unreachable, "the output was cut off"), fault.ErrOutcomeUnknown)
}

// timedOut tells the statuses of timeout from a signal that someone else sent.
func (r *run) timedOut(status int) bool {
	if r.runToEnd {
		return false
	}
	return r.timeout > 0 && (status == 124 || (status == 137 || status == 143) && time.Since(r.began) >= r.timeout)
}

// neverStarted explains a login that ended without the command: sudo refused,
// the shell is nologin, a forced command ran, or the host has no sh.
func (r *run) neverStarted(exit int) error {
	said := lastLine(string(r.stdout.preamble) + "\n" + string(r.stderr.preamble))
	if r.sudo != nil && r.ending != "" {
		return fault.Wrap(fault.Failed, newSudoError(r.sudo.user, exit, said))
	}
	return fault.Wrap(fault.Failed, &loginError{exit: exit, said: said})
}

type loginError struct {
	said string
	exit int
}

// Redacted leaves out what the host printed, for logs.
func (e *loginError) Redacted() string {
	return fmt.Sprintf("the login shell did not run the command (exit %d)", e.exit)
}

func (e *loginError) Error() string {
	if e.said == "" {
		return e.Redacted()
	}
	return e.Redacted() + ": " + e.said
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
