package relay

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// member is one node's call.
type member struct {
	stdout, stderr io.Writer
	beforeStart    func() error // may be nil
	ended          chan struct{}
	missed         atomic.Int64 // beats
	cut            []byte       // the part of a line that a beat came into

	mu   sync.Mutex
	sent bool
	err  error
}

func (m *member) hasEnded() bool {
	select {
	case <-m.ended:
		return true
	default:
		return false
	}
}

// end keeps the first error, and says with it whether the command went out.
func (m *member) end(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hasEnded() {
		return
	}
	m.err = fault.Mark(err, fault.ErrNotSent)
	if m.sent {
		// The marks of an error about srun say nothing about this node.
		m.err = fault.Wrap(fault.Of(err), errors.New(err.Error()))
	}
	close(m.ended)
}

// markSent fails if the call has already been told that nothing was sent.
func (m *member) markSent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sent = !m.hasEnded()
	return m.sent
}

// write ignores the writer's error: whoever gave the writer ends the call.
func (m *member) write(toStderr bool, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.hasEnded():
	case toStderr:
		_, _ = m.stderr.Write(data)
	default:
		_, _ = m.stdout.Write(data)
	}
}
