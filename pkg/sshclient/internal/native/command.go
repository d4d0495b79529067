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

func (l *Link) run(ctx context.Context, request string, payload []byte, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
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
		exit, err = s.converse(request, payload, stdin, gate.guard(stdout), gate.guard(stderr))
		ended <- err
	}()
	select {
	case err := <-ended:
		return exit, err
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

func (s session) converse(request string, payload []byte, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	exit := 0
	ending := error(nil)
	told := false
	var streams sync.WaitGroup
	streams.Go(func() {
		for r := range s.requests {
			if r.Type == "exit-status" && len(r.Payload) >= 4 {
				exit = int(min(binary.BigEndian.Uint32(r.Payload), 255))
				told = true
			} else if r.Type == "exit-signal" {
				ending = fault.Errorf(fault.Unreachable, "the session was killed")
				told = true
			}
			_ = r.Reply(false, nil) // does nothing unless one is wanted
		}
	})
	s.prepare()
	if accepted, err := s.SendRequest(request, true, payload); err == nil && !accepted {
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
	if told {
		return exit, ending
	}
	if cause := context.Cause(s.conn.lost); cause != nil {
		return 0, cause
	}
	return 0, errLost
}

// prepare sends what goes before the command. The server may ignore any of it.
func (s session) prepare() {
	rt := s.conn.route
	for _, entry := range rt.Environment() {
		name, value, _ := strings.Cut(entry, "=")
		_, _ = s.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	if socket := rt.ForwardedAgent(); socket != "" {
		s.conn.forwarding.Do(func() { _ = agent.ForwardToRemote(s.conn.client, socket) })
		_, _ = s.SendRequest("auth-agent-req@openssh.com", false, nil)
	}
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// drain ignores a writer's error: whoever gave the writer ends the context.
func drain(w io.Writer, r io.Reader) {
	buffer := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	_, _ = io.CopyBuffer(w, r, buffer[:])
}

// writeGate keeps writers from being called once it is shut.
type writeGate struct {
	mu     sync.RWMutex
	closed bool
}

func (g *writeGate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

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
