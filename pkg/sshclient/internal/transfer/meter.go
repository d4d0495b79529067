package transfer

import (
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// reportInterval is the least time between two reports of progress.
const reportInterval = 100 * time.Millisecond

// A meter is a writer that counts bytes for the progress stream. Its Write fails
// once the context has ended, which stops the transfer.
type meter struct {
	ctx  context.Context
	size int64 // of all files together

	mu       sync.Mutex
	moved    int64
	reported time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moved += int64(len(p))
	if m.moved == m.size || time.Since(m.reported) > reportInterval {
		m.reported = time.Now()
		progress.From(m.ctx).Count(m.moved, max(m.size, m.moved))
	}
	return len(p), context.Cause(m.ctx)
}

// total returns the number of bytes so far.
func (m *meter) total() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.moved
}
