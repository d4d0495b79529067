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
	// beat is what a node prints as its heartbeat. It is no character of base64, so it can be
	// recognised even in the middle of a line.
	beat = "."
	// flood is so much output between two heartbeats that they may be queued behind it.
	flood = 256 << 10
)

// traffic measures what passes through srun. It tells a dead node from a busy link.
type traffic struct {
	// received counts the bytes of output since the last heartbeat was due.
	received atomic.Int64
	// delivering counts the writes of output that are under way.
	delivering atomic.Int64
	// stalled is zero unless a write of stdin is under way. It is then one more than the
	// number of heartbeats that the write has taken.
	stalled atomic.Int64
}

// mayDelayBeats reports whether our own side may be why heartbeats are late, and starts a new period.
func (t *traffic) mayDelayBeats() bool {
	return t.received.Swap(0) > flood || t.delivering.Load() > 0
}

// countStall adds a heartbeat to the write of stdin that is under way, and returns how many
// heartbeats that write has taken. It returns zero if stdin is moving.
func (t *traffic) countStall() int64 {
	beats := t.stalled.Load()
	if beats == 0 || !t.stalled.CompareAndSwap(beats, beats+1) {
		return 0
	}
	return beats
}

// A watchedStdin is srun's stdin. It records in traffic when a write is under way.
type watchedStdin struct {
	io.Writer
	traffic *traffic
}

func (w watchedStdin) Write(p []byte) (int, error) {
	const pieceSize = 32 << 10 // small, so that slow progress is not taken for none
	defer w.traffic.stalled.Store(0)
	written := 0
	for piece := range slices.Chunk(p, pieceSize) {
		w.traffic.stalled.Store(1)
		n, err := w.Writer.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// watchBeats ends the members that have fallen silent. If stdin then stands still, it ends the
// whole step: srun keeps a dead node's share of stdin, and stops reading when its buffer is full.
func (s *step) watchBeats(ctx context.Context) {
	select {
	case <-s.allReady:
	case <-ctx.Done():
		return
	}
	ticks := time.Tick(s.relay.Beat)
	for {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		if s.traffic.mayDelayBeats() {
			continue
		}
		s.endSilentMembers()
		stalledBeats := s.traffic.countStall()
		if stalledBeats > int64(s.relay.Misses) && s.lost != "" {
			s.stop(fault.Errorf(fault.Unreachable, "Slurm stopped passing on the input when %s was lost", s.lost))
		}
	}
}

// endSilentMembers counts a heartbeat as due from each member, and ends those that have missed too many.
func (s *step) endSilentMembers() {
	for node, m := range s.members {
		if m.hasEnded() {
			continue
		}
		// The latest heartbeat may still be on its way.
		missed := m.missedBeats.Add(1) - 1
		if missed > int64(s.relay.Misses) {
			s.lost = node
			m.end(fault.Errorf(fault.Unreachable, "fell silent for %v", s.relay.Beat*time.Duration(s.relay.Misses)))
		}
	}
}
