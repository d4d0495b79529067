package transport

import (
	"io"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// stall is how long a write takes before it counts as holding the host up.
const stall = time.Second

func (r *run) watch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.timeout > 0 {
		r.deadline = time.AfterFunc(r.patience, r.onDeadline)
	}
}

// onDeadline does not blame the host for time in which we did not read, as when
// the output goes to a pager.
func (r *run) onDeadline() {
	r.noteWrite(0)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.heldUp > 0 && r.ctx.Err() == nil {
		r.deadline.Reset(r.heldUp)
		r.heldUp = 0
		return
	}
	err := fault.Errorf(fault.Unreachable, "fell silent: no end of the command after %v", r.patience)
	if r.runToEnd {
		err = fault.Errorf(fault.Unreachable, "no end of the command after %v; it was left running", r.patience)
	}
	r.stop(fault.Mark(err, fault.ErrTimeout, fault.ErrOutcomeUnknown))
}

func (r *run) noteWrite(delta int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if took := time.Since(r.lastWrite); r.writing > 0 && took >= stall {
		r.heldUp += took
	}
	r.writing, r.lastWrite = r.writing+delta, time.Now()
}

func (r *run) unwatch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.deadline != nil {
		r.deadline.Stop()
	}
}

// guard makes a writer's error end the command.
func (r *run) guard(w io.Writer) io.Writer {
	if w == nil {
		return nil
	}
	return guardedWriter{w, r}
}

type guardedWriter struct {
	io.Writer
	run *run
}

func (g guardedWriter) Write(p []byte) (int, error) {
	g.run.noteWrite(1)
	defer g.run.noteWrite(-1)
	n, err := g.Writer.Write(p)
	if err != nil {
		g.run.stop(err)
	}
	return n, err
}
