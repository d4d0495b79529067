package sshclient

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// The command that asks whether a shell is still there, and its answer.
const (
	ping = "echo clusterctl waits\n"
	pong = "clusterctl waits\n"
)

// A persistentShell is a shell that stays on a host and starts one command after another.
// A session of its own for each command costs the host half as much again.
type persistentShell struct {
	key   string // of the host's route
	stdin *io.PipeWriter
	stop  context.CancelFunc

	ended chan struct{} // is closed once exit and err are set
	exit  int
	err   error

	mu     sync.Mutex // guards the fields below
	stdout io.Writer  // of the command that runs, or nil
	stderr io.Writer
	stray  []byte // the end of what came while no command ran
	onPong func()
}

// fitsPersistentShell reports whether the command can run in a persistent shell.
func (c *Client) fitsPersistentShell(rt *route.Route, command transport.Command) bool {
	if command.Stdin != nil || command.BeforeStart != nil || rt.Target.Sudo != nil {
		return false // the shell gives a command no stdin
	}
	if command.RunToEnd {
		return false // the shell would wait for the command's background children
	}
	if rt.Target.Shared || !c.keepsOpen(rt) {
		return false
	}
	return c.options.Transport != OpenSSH && c.native.WhyNot(rt) == ""
}

// takeShell returns the host's idle shell, or else starts one. It has sent no command.
// If the host is reached but no shell answers, both results are nil.
func (c *Client) takeShell(ctx context.Context, rt *route.Route) (*persistentShell, error) {
	key := rt.Key()
	if idle, found := c.shells.LoadAndDelete(key); found {
		shell := idle.(*persistentShell)
		if shell.answers(ctx, rt.ConnectTimeout()) && shell.wasQuiet() {
			return shell, nil
		}
		shell.stop()
	}

	l, err := c.connect(ctx, rt, openssh.ManySessions)
	if err != nil {
		return nil, err
	}
	if _, fellBack := l.(programLink); fellBack {
		l.Close() // an idle shell would keep other hosts from the ssh program
		return nil, nil
	}
	shell := startShell(l, key)
	if shell.answers(ctx, rt.Allowance()+rt.ConnectTimeout()) {
		return shell, nil
	}
	shell.stop()
	<-shell.ended
	if fault.Of(shell.err) == fault.Unreachable { // such a host is not worth a second wait
		return nil, fault.Mark(shell.err, fault.ErrNotSent)
	}
	return nil, nil
}

// runInShell runs the command, and keeps the shell for the host's next command.
func (c *Client) runInShell(
	ctx context.Context, shell *persistentShell, rt *route.Route, command transport.Command,
) (int, error) {
	exit, err := transport.LoginShell(shell.run).Run(ctx, rt.Target, command, rt.Allowance())
	if err != nil {
		shell.stop() // the command may still be running in it
		return exit, err
	}
	if _, hasAnother := c.shells.LoadOrStore(shell.key, shell); hasAnother {
		shell.stop()
	}
	return exit, nil
}

// startShell starts a shell on the link, and closes the link when the shell ends.
func startShell(l link, key string) *persistentShell {
	ctx, stop := context.WithCancel(context.Background())
	shellIn, toShell := io.Pipe()
	s := &persistentShell{key: key, stdin: toShell, stop: stop, ended: make(chan struct{})}
	stdout := shellOutput{shell: s, command: &s.stdout}
	stderr := shellOutput{shell: s, command: &s.stderr}
	go func() {
		s.exit, s.err = l.Shell(ctx, "exec sh -s", shellIn, stdout, stderr)
		_ = toShell.Close()
		l.Close()
		close(s.ended)
	}()
	return s
}

// send writes text to the shell. It does not wait, since a host that is gone takes nothing.
func (s *persistentShell) send(text string) {
	go func() { _, _ = io.WriteString(s.stdin, text) }() // a failure shows as the shell's end
}

// answers reports whether the shell answers a ping in time. That shows that the host
// is still there before a command is sent.
func (s *persistentShell) answers(ctx context.Context, timeout time.Duration) bool {
	answered := make(chan struct{})
	s.mu.Lock()
	s.onPong = sync.OnceFunc(func() { close(answered) })
	s.mu.Unlock()
	s.send(ping)
	select {
	case <-answered:
		return true
	case <-s.ended:
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return false
}

// wasQuiet reports whether the shell has printed only the pong since its last command.
// Otherwise an earlier command has left something behind that prints.
func (s *persistentShell) wasQuiet() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return string(s.stray) == pong
}

// run is a [transport.LoginShell] for commands that read no stdin. It returns only when
// the shell or ctx ends: the caller sees the command's end in its output, and ends ctx.
func (s *persistentShell) run(ctx context.Context, line string, _ io.Reader, stdout, stderr io.Writer) (int, error) {
	s.setOutput(stdout, stderr)
	defer s.setOutput(nil, nil)
	// Unlike a login shell, this shell is sure to be able to set variables itself.
	s.send("(" + strings.TrimPrefix(line, "exec env ") + ") </dev/null || exit\n")
	select {
	case <-s.ended:
		return s.exit, fault.Mark(s.err, fault.ErrOutcomeUnknown)
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// setOutput says where the shell's output goes from now on. Nil means that no command runs.
func (s *persistentShell) setOutput(stdout, stderr io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stdout = stdout
	s.stderr = stderr
	s.stray = nil
}

// A shellOutput is the stdout or the stderr of a persistent shell.
type shellOutput struct {
	shell   *persistentShell
	command *io.Writer // points to the shell's field for this stream
}

// Write passes output on to the command that runs, or else looks for the pong in it.
// It never fails: if the command's writer fails, its owner ends the command's context.
func (o shellOutput) Write(p []byte) (int, error) {
	s := o.shell
	s.mu.Lock()
	defer s.mu.Unlock()
	if w := *o.command; w != nil {
		_, _ = w.Write(p)
		return len(p), nil
	}
	keepFrom := max(0, len(s.stray)-2*len(pong))
	s.stray = append(s.stray[keepFrom:], p...)
	if s.onPong != nil && bytes.Contains(s.stray, []byte(pong)) {
		s.onPong()
	}
	return len(p), nil
}
