package transport

import (
	"io"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// slowWrite is how long a write must take before it counts as holding the host up.
const slowWrite = time.Second

// startDeadline starts the local timer that gives up on a silent host. A command
// without a timeout has no deadline.
func (r *run) startDeadline() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timeout > 0 {
		r.deadline = time.AfterFunc(r.maxWait, r.onDeadline)
	}
}

func (r *run) stopDeadline() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.deadline != nil {
		r.deadline.Stop()
	}
}

// onDeadline stops the run. It first extends the deadline by the time in which the
// caller took no output, as when a pager is open, since the host is not to blame for that.
func (r *run) onDeadline() {
	r.countWrites(0) // a write may be blocked right now
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.heldUp > 0 && r.ctx.Err() == nil {
		r.deadline.Reset(r.heldUp)
		r.heldUp = 0
		return
	}
	err := fault.Errorf(fault.Unreachable, "fell silent: no end of the command after %v", r.maxWait)
	if r.runToEnd {
		err = fault.Errorf(fault.Unreachable, "no end of the command after %v; it was left running", r.maxWait)
	}
	r.stop(fault.Mark(err, fault.ErrTimeout, fault.ErrOutcomeUnknown))
}

// countWrites adds delta to the number of active writes. If a write has been slow since
// the last call, that time is added to heldUp.
func (r *run) countWrites(delta int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	took := time.Since(r.lastWrite)
	if r.activeWrites > 0 && took >= slowWrite {
		r.heldUp += took
	}
	r.activeWrites += delta
	r.lastWrite = time.Now()
}

// watchWriter wraps a writer of the caller, which may be nil, in a [watchedWriter].
func (r *run) watchWriter(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return watchedWriter{out: w, run: r}
}

// A watchedWriter tells the run how long its writes take, and stops the run at an error.
type watchedWriter struct {
	out io.Writer
	run *run
}

func (w watchedWriter) Write(p []byte) (int, error) {
	w.run.countWrites(1)
	defer w.run.countWrites(-1)
	n, err := w.out.Write(p)
	if err != nil {
		w.run.stop(err)
	}
	return n, err
}
