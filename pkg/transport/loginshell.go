package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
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
