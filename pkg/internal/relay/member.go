package relay

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A member is one node's call of [Relay.Run].
type member struct {
	stdout io.Writer
	stderr io.Writer
	// beforeStart may refuse the node just before the command is sent. It may be nil.
	beforeStart func() error
	// ended is closed when the call has its result.
	ended chan struct{}
	// missedBeats counts the heartbeats that were due since the node's last output.
	missedBeats atomic.Int64
	// partialLine is the start of a line of stdout that a heartbeat has interrupted.
	partialLine []byte

	mu sync.Mutex
	// sent is true once the command may have reached the node.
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

// end ends the call with err, unless it has ended already. If the command has not gone out,
// the error is marked as not sent.
func (m *member) end(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hasEnded() {
		return
	}
	if m.sent {
		// Only the text is kept, because the marks of an error about srun say nothing about this node.
		m.err = fault.Wrap(fault.Of(err), errors.New(err.Error()))
	} else {
		m.err = fault.Mark(err, fault.ErrNotSent)
	}
	close(m.ended)
}

// markSent records that the command is about to go out. It returns false if the call has
// ended, since its caller has then been told that nothing was sent.
func (m *member) markSent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sent = !m.hasEnded()
	return m.sent
}

// write passes on the node's output to m.stdout or m.stderr, unless the call has ended.
// It ignores the writer's error, because the owner of the writer ends the call.
func (m *member) write(from stream, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hasEnded() {
		return
	}
	writer := m.stdout
	if from == stderrStream {
		writer = m.stderr
	}
	_, _ = writer.Write(data)
}
