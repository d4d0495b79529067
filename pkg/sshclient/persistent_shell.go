package sshclient

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const ping, pong = "echo clusterctl waits\n", "clusterctl waits\n"

// A resident is a shell that stays on a host and starts one command after another.
// A session of its own for each costs the host half as much again.
type resident struct {
	lines *io.PipeWriter
	stop  context.CancelFunc

	ended chan struct{}
	exit  int
	err   error

	mu             sync.Mutex
	stdout, stderr io.Writer // of the command, while one runs
	stray          []byte    // the end of what came while none did
	onPong         func()
}

// runResident reports false, having sent nothing, if no shell answers or the command
// needs a session of its own.
func (c *Client) runResident(
	ctx context.Context,
	rt *route.Route,
	t transport.Target,
	command transport.Command,
) (exit int, ran bool, err error) {
	// A resident gives a command no stdin, and would wait for the background children
	// of one that is to run to its end.
	if command.BeforeStart != nil || command.RunToEnd {
		return 0, false, nil
	}
	key := rt.Key()
	waiting, _ := c.residents.LoadAndDelete(key)
	r, _ := waiting.(*resident)
	if r != nil && (!r.answers(ctx, rt.ConnectTimeout()) || !r.wasQuiet()) {
		r.stop()
		r = nil
	}
	if r == nil {
		l, err := c.connect(ctx, rt, false)
		if err != nil {
			return 0, true, err
		}
		r = startResident(l)
		if !r.answers(ctx, rt.Allowance()+rt.ConnectTimeout()) {
			r.stop()
			<-r.ended
			// A host that cannot be reached is not worth a second wait.
			return 0, fault.Of(r.err) == fault.Unreachable, fault.Mark(r.err, fault.ErrNotSent)
		}
	}
	exit, err = transport.LoginShell(r.shell).Run(ctx, t, command, rt.Allowance())
	if err != nil {
		r.stop() // the command may still be running in it
	} else if _, another := c.residents.LoadOrStore(key, r); another {
		r.stop()
	}
	return exit, true, err
}

func startResident(l link) *resident {
	ctx, stop := context.WithCancel(context.Background())
	stdin, lines := io.Pipe()
	r := &resident{lines: lines, stop: stop, ended: make(chan struct{})}
	go func() {
		r.exit, r.err = l.Shell(ctx, "exec sh -s", stdin, residentStream{resident: r, out: &r.stdout}, residentStream{resident: r, out: &r.stderr})
		_ = lines.Close()
		l.Close()
		close(r.ended)
	}()
	return r
}

// send does not wait, since a host that is gone takes nothing.
func (r *resident) send(text string) {
	go func() { _, _ = io.WriteString(r.lines, text) }() // a failure shows as the shell's end
}

// answers finds out that the host is still there, before a command is sent.
func (r *resident) answers(ctx context.Context, patience time.Duration) bool {
	answered := make(chan struct{})
	r.mu.Lock()
	r.onPong = sync.OnceFunc(func() { close(answered) })
	r.mu.Unlock()
	r.send(ping)
	select {
	case <-answered:
		return true
	case <-r.ended:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return false
}

// wasQuiet is false if an earlier command has left something behind that prints.
func (r *resident) wasQuiet() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.stray) == pong
}

// shell is a [transport.LoginShell] for commands that read no stdin.
func (r *resident) shell(ctx context.Context, line string, _ io.Reader, stdout, stderr io.Writer) (int, error) {
	r.direct(stdout, stderr)
	defer r.direct(nil, nil)
	// Unlike a login shell, this one is sure to be able to set variables itself.
	r.send("(" + strings.TrimPrefix(line, "exec env ") + ") </dev/null || exit\n")
	select {
	case <-r.ended:
		return r.exit, fault.Mark(r.err, fault.ErrOutcomeUnknown)
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

func (r *resident) direct(stdout, stderr io.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stdout = stdout
	r.stderr = stderr
	r.stray = nil
}

type residentStream struct {
	*resident
	out *io.Writer
}

// Write never fails: a command's writer that does ends the command by its context.
func (s residentStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *s.out != nil {
		_, _ = (*s.out).Write(p)
		return len(p), nil
	}
	s.stray = append(s.stray[max(0, len(s.stray)-2*len(pong)):], p...)
	if s.onPong != nil && bytes.Contains(s.stray, []byte(pong)) {
		s.onPong()
	}
	return len(p), nil
}
