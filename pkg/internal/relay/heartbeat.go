package relay

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	// beat is no character of base64, so it may land in the middle of a line.
	beat = "."
	// flood is so much output between two beats that they may be queued behind it.
	flood = 256 << 10
)

// flow is what passes through srun.
type flow struct {
	received   atomic.Int64 // bytes of output since the last beat
	delivering atomic.Int64 // writes of output under way
	stalled    atomic.Int64 // if a write of stdin is under way, one more than the beats it has taken
}

type watchedStdin struct {
	io.Writer
	flow *flow
}

func (w watchedStdin) Write(p []byte) (written int, err error) {
	const piece = 32 << 10 // so that slow progress does not look like none
	defer w.flow.stalled.Store(0)
	for part := range slices.Chunk(p, piece) {
		w.flow.stalled.Store(1)
		n, err := w.Writer.Write(part)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// watchBeats ends the members that have fallen silent. It ends the step if stdin
// then stands still: srun holds a dead node's share, until it has no more room.
func (s *step) watchBeats(ctx context.Context) {
	select {
	case <-s.allReady:
	case <-ctx.Done():
		return
	}
	misses := int64(s.relay.Misses)
	for ticks := time.Tick(s.relay.Beat); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		if s.flow.received.Swap(0) > flood || s.flow.delivering.Load() > 0 {
			continue // the silence may be ours
		}
		for node, m := range s.members {
			if !m.hasEnded() && m.missed.Add(1) > misses+1 {
				s.lost = node
				m.end(fault.Errorf(fault.Unreachable, "fell silent for %v", s.relay.Beat*time.Duration(misses)))
			}
		}
		if n := s.flow.stalled.Load(); n > 0 && s.flow.stalled.CompareAndSwap(n, n+1) && n > misses && s.lost != "" {
			s.stop(fault.Errorf(fault.Unreachable, "Slurm stopped passing on the input when %s was lost", s.lost))
		}
	}
}
