package native

import (
	"context"
	"encoding/binary"
	"io"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Shell is a [transport.LoginShell]. An empty line starts an interactive shell.
func (l *Link) Shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	if line == "" {
		return l.run(ctx, "shell", nil, stdin, stdout, stderr)
	}
	return l.run(ctx, "exec", ssh.Marshal(struct{ Line string }{line}), stdin, stdout, stderr)
}

// Subsystem runs the server's subsystem of that name until stdin ends.
func (l *Link) Subsystem(ctx context.Context, name string, stdin io.Reader, stdout io.Writer) error {
	_, err := l.run(ctx, "subsystem", ssh.Marshal(struct{ Name string }{name}), stdin, stdout, io.Discard)
	return err
}

// run opens a session, sends the request that starts a program in it, and returns the program's exit status.
func (l *Link) run(
	ctx context.Context, request string, payload []byte, stdin io.Reader, stdout, stderr io.Writer,
) (int, error) {
	s, err := l.openSession(ctx)
	if err != nil {
		return 0, err
	}
	defer s.end()
	// The goroutines below may outlive this call if the host is silent.
	var gate writeGate
	defer gate.shut()
	defer func() { go s.Close() }() //nolint:errcheck // it may block, and fails only if all is closed already

	var exit int
	ended := make(chan error, 1)
	go func() {
		var err error
		exit, err = s.execute(request, payload, stdin, gate.guard(stdout), gate.guard(stderr))
		ended <- err
	}()
	select {
	case err := <-ended:
		return exit, err
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// execute starts the program, and copies its streams until the session ends.
func (s session) execute(request string, payload []byte, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	var end programEnd
	var streams sync.WaitGroup
	streams.Go(func() { end = s.awaitEnd() })

	s.prepare()
	accepted, err := s.SendRequest(request, true, payload)
	if err == nil && !accepted {
		return 0, fault.Mark(fault.Errorf(fault.Failed, "the server refused the %s request", request), fault.ErrNotSent)
	}
	if stdin == nil {
		_ = s.CloseWrite()
	} else {
		go func() {
			_, _ = io.Copy(s, stdin) // the command need not read all of it
			_ = s.CloseWrite()
		}()
	}
	streams.Go(func() { drain(stderr, s.Stderr()) })
	drain(stdout, s)
	streams.Wait()

	switch {
	case end.killed:
		return end.status, fault.Errorf(fault.Unreachable, "the session was killed")
	case end.exited:
		return end.status, nil
	case s.conn.lost.Err() != nil:
		return 0, context.Cause(s.conn.lost)
	}
	return 0, errLost
}

// A programEnd is what the server has said of a program's end. It is zero if the connection ended first.
type programEnd struct {
	exited bool
	status int
	killed bool // by a signal
}

// awaitEnd reads the server's requests until the session is closed.
func (s session) awaitEnd() programEnd {
	var end programEnd
	for r := range s.requests {
		switch {
		case r.Type == "exit-status" && len(r.Payload) >= 4:
			end.exited = true
			end.status = int(min(binary.BigEndian.Uint32(r.Payload), 255))
		case r.Type == "exit-signal":
			end.killed = true
		}
		_ = r.Reply(false, nil) // does nothing unless a reply is wanted
	}
	return end
}

// prepare sends the variables and the offer of the agent. The server may ignore any of it.
func (s session) prepare() {
	rt := s.conn.route
	for _, entry := range rt.Environment() {
		name, value, _ := strings.Cut(entry, "=")
		_, _ = s.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	if socket := rt.ForwardedAgent(); socket != "" {
		s.conn.forwardAgent.Do(func() { _ = agent.ForwardToRemote(s.conn.client, socket) })
		_, _ = s.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// drain copies r to w. It ignores the writer's error: whoever gave the writer ends the context.
func drain(w io.Writer, r io.Reader) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, _ = io.CopyBuffer(w, r, buffer[:])
}

// A writeGate keeps writers from being called once it is shut.
type writeGate struct {
	mu     sync.RWMutex
	closed bool
}

func (g *writeGate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

// guard returns a writer that passes on to w until the gate is shut.
func (g *writeGate) guard(w io.Writer) io.Writer { return gatedWriter{gate: g, w: w} }

type gatedWriter struct {
	gate *writeGate
	w    io.Writer
}

func (g gatedWriter) Write(p []byte) (int, error) {
	g.gate.mu.RLock()
	defer g.gate.mu.RUnlock()
	if g.gate.closed {
		return 0, io.ErrClosedPipe
	}
	return g.w.Write(p)
}
