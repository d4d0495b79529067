package transport

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A LoginShell hands one line to a host's login shell, as ssh does. It is all that a
// new transport must supply, since [LoginShell.Run] keeps the promises of a [Runner].
//
// The function returns soon after ctx ends, even if a Read of stdin is blocked, and
// writes nothing once it has returned. Stdin may be nil. An error is marked
// [fault.ErrNotSent] if the line certainly did not arrive.
type LoginShell func(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (exit int, err error)

// Run runs the command through the shell. If the command has a timeout, the host gets
// 5 s and the allowance beyond it to report back, and then counts as unreachable.
func (shell LoginShell) Run(ctx context.Context, t Target, c Command, allowance time.Duration) (int, error) {
	line, err := wrap(t, c)
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	if err := ctx.Err(); err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}

	r := newRun(ctx, c, allowance)
	defer r.stop(nil)
	r.startDeadline()
	defer r.stopDeadline()

	stdin := c.Stdin
	if c.BeforeStart != nil {
		stdin = r.heldStdin(c)
	}
	if t.Sudo != nil {
		r.sudo = newSudoLogin(r, t, stdin)
		defer r.sudo.finish()
		stdin = r.sudo
	}

	exit, err := shell(r.ctx, line, stdin, &r.stdout, &r.stderr)
	if flushErr := errors.Join(r.stdout.flush(), r.stderr.flush()); flushErr != nil {
		r.stop(flushErr)
	}
	return r.result(ctx, exit, err)
}

// errComplete is the cause with which a run stops when all has gone as it should.
var errComplete = errors.New("both streams have ended")

// A run follows one command by the marks in its output.
type run struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	timeout  time.Duration
	maxWait  time.Duration // the timeout, and the time that the host may take to report it
	runToEnd bool
	began    time.Time

	stdout markedStream
	stderr markedStream
	sudo   *sudoLogin // nil without sudo

	started   chan struct{} // closed at the start mark
	noteStart func()        // closes started, once

	mu           sync.Mutex
	endWord      string // of the latest end mark, such as "exit 0"
	streamsEnded int

	deadline     *time.Timer
	activeWrites int           // calls of the caller's writers that have not returned
	lastWrite    time.Time     // when such a call last began or returned
	heldUp       time.Duration // time lost to those calls, and not yet added to the deadline
}

func newRun(ctx context.Context, c Command, allowance time.Duration) *run {
	r := &run{
		timeout:  c.Timeout,
		maxWait:  c.Timeout + timeoutGrace + allowance,
		runToEnd: c.RunToEnd,
		began:    time.Now(),
		started:  make(chan struct{}),
	}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.noteStart = sync.OnceFunc(func() { close(r.started) })

	opening := []byte(markOpen + nonce())
	r.stdout = markedStream{
		opening:  opening,
		out:      r.watchWriter(c.Stdout),
		dialogue: c.Dialogue,
		onMark:   r.onStdoutMark,
	}
	r.stderr = markedStream{
		opening: opening,
		out:     r.watchWriter(c.Stderr),
		onMark:  r.onStderrMark,
	}
	return r
}

func (r *run) onStdoutMark(word string) {
	if r.stdout.ended {
		r.onEndMark(word)
	}
}

func (r *run) onStderrMark(word string) {
	switch {
	case r.stderr.ended:
		r.onEndMark(word)
	case word == wordStart:
		if r.sudo != nil {
			r.sudo.onAccepted()
		}
		r.noteStart()
	case word == wordPassword && r.sudo != nil && !r.stderr.started:
		r.sudo.onPrompt()
	}
}

// onEndMark stops the run once both streams have ended. The run thus does not wait for
// a background child that keeps them open.
func (r *run) onEndMark(word string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endWord = word
	r.streamsEnded++
	if r.streamsEnded == 2 {
		r.stop(errComplete)
	}
}
