package ipmi

import (
	"context"
	"slices"
	"sync"
)

// A Batcher collects the jobs that the workers of a fan-out have for the programs. Each
// worker can thus deal with its own BMC, and yet one run of a program serves them all.
// A run starts when every worker is either waiting for a job or idle.
type Batcher struct {
	ctx   context.Context
	tools *Tools

	mu sync.Mutex
	// laterBatches has the number of workers in each batch that is still to come.
	laterBatches []int
	// expected counts the workers of this batch that have not joined yet.
	expected int
	// busy counts the workers that may still submit a job for the next run.
	busy int
	// queue has the jobs for the next run.
	queue []*job
}

// NewBatcher returns a Batcher that expects batches of workers, one batch after another.
// The workers of a batch must all run at once.
func NewBatcher(ctx context.Context, tools *Tools, batchSizes []int) *Batcher {
	return &Batcher{ctx: ctx, tools: tools, laterBatches: batchSizes}
}

// A Worker is one goroutine's handle on a [Batcher].
type Worker struct {
	batcher *Batcher
	busy    bool // guarded by batcher.mu
}

// Join adds a worker, which must call [Worker.MarkIdle] when it is done. A nil Batcher
// returns a nil Worker.
func (b *Batcher) Join() *Worker {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.expected == 0 {
		b.expected = b.laterBatches[0]
		b.laterBatches = b.laterBatches[1:]
	}
	b.expected--
	b.busy++
	return &Worker{batcher: b, busy: true}
}

// MarkIdle lets the other workers' jobs run without waiting for this worker, until it
// submits another job. It does nothing on a nil Worker.
func (w *Worker) MarkIdle() {
	if w == nil {
		return
	}
	w.batcher.mu.Lock()
	defer w.batcher.mu.Unlock()
	w.markIdleLocked()
}

// markIdleLocked starts the next run if w was the last worker that it waited for.
func (w *Worker) markIdleLocked() {
	b := w.batcher
	if w.busy {
		w.busy = false
		b.busy--
	}
	if b.busy == 0 && b.expected == 0 && len(b.queue) > 0 {
		go b.run(b.queue)
		b.queue = nil
	}
}

// run does the jobs, and wakes their workers.
func (b *Batcher) run(jobs []*job) {
	b.tools.run(b.ctx, jobs)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, j := range jobs {
		j.worker.busy = true
		b.busy++
		close(j.done)
	}
}

// submit queues a job for the next run, and returns when the job's result is filled in.
func (w *Worker) submit(j *job) {
	b := w.batcher
	j.worker = w
	j.done = make(chan struct{})

	b.mu.Lock()
	b.queue = append(b.queue, j)
	w.markIdleLocked()
	b.mu.Unlock()

	select {
	case <-j.done:
	case <-b.ctx.Done():
		b.cancel(j)
		<-j.done
	}
}

// cancel fails a job that is still queued. A job whose run has started is left to that run.
func (b *Batcher) cancel(j *job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.queue, j)
	if i < 0 {
		return
	}
	b.queue = slices.Delete(b.queue, i, i+1)
	j.err = notSent(b.ctx.Err())
	close(j.done)
}
