package transfer

import (
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// meter counts bytes for the progress stream, and stops a transfer whose context has ended.
type meter struct {
	ctx  context.Context
	size int64

	mu       sync.Mutex
	moved    int64
	reported time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.moved += int64(len(p))
	if m.moved == m.size || time.Since(m.reported) > 100*time.Millisecond {
		m.reported = time.Now()
		progress.From(m.ctx).Count(m.moved, max(m.size, m.moved))
	}
	return len(p), context.Cause(m.ctx)
}

func (m *meter) total() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.moved
}
