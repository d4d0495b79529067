package provision

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// checkJobs asks again before any node is armed, since a job may start while the question waits for its answer.
func (r *reinstallation) checkJobs(ctx context.Context, nodes nodeset.Set) (Step, error) {
	notes, err := r.Jobs.Check(ctx, nodes)
	return Step{Notes: notes, All: func(ctx context.Context, nodes []*Node) error {
		_, err := r.Jobs.Check(ctx, Names(nodes))
		return fault.Mark(err, fault.ErrNotSent)
	}}, err
}

// freshAnswer is how long the word that a batch is free serves its nodes.
const freshAnswer = 2 * time.Second

// A jobWatch asks about jobs just before each reset, once for those of a batch that go together.
type jobWatch struct {
	check   change.JobCheck
	batches map[string]*watchedBatch
}

type watchedBatch struct {
	mu       sync.Mutex
	waiting  nodeset.Set
	answered time.Time
	free     bool
}

func newJobWatch(check change.JobCheck, nodes nodeset.Set, pace fanout.Options) jobWatch {
	w, names := jobWatch{check, map[string]*watchedBatch{}}, slices.Collect(nodes.All())
	for _, size := range pace.BatchSizes(len(names)) {
		batch := &watchedBatch{waiting: setOf(names[:size])}
		for _, name := range names[:size] {
			w.batches[name] = batch
		}
		names = names[size:]
	}
	return w
}

// stillFree asks about the node alone only if its batch is refused, so that the error is its own.
func (w jobWatch) stillFree(ctx context.Context, node string) error {
	if w.check == nil {
		return nil
	}
	b, alone := w.batches[node], setOf([]string{node})
	b.mu.Lock()
	if time.Since(b.answered) > freshAnswer {
		_, err := w.check.Check(ctx, b.waiting)
		b.answered, b.free = time.Now(), err == nil
	}
	b.waiting = b.waiting.Difference(alone)
	free := b.free
	b.mu.Unlock()
	if free {
		return nil
	}
	_, err := w.check.Check(ctx, alone)
	return fault.Mark(err, fault.ErrNotSent)
}
