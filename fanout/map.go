// Package fanout does the same work on many nodes at once.
//
// Write the work for one node as a [Func], and [Map] or [Stream] adds the limit,
// batches, cancellation, recovery from panics and progress events. [Exec] is
// that for a command, with its output held once however many nodes print it.
//
// These are building blocks: they ask nobody and know no protected hosts. The
// plans of package cluster put them behind the safety gate.
package fanout

import (
	"context"
	"iter"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// DefaultLimit is how many nodes are worked on at once unless Options say otherwise.
const DefaultLimit = 64

// Options shape a fan-out. The zero value works on all nodes, [DefaultLimit] at a time.
type Options struct {
	// Name labels the step in progress events.
	Name string
	// Limit is the most nodes at once.
	Limit int
	// Timeout ends the context of each node's work. Zero is none.
	Timeout time.Duration
	// Batch, if not zero, splits the nodes into even batches of at most this
	// many (10 at 8 go as 5 and 5), which run one after another, Pause apart.
	Batch int
	Pause time.Duration
	// StopAfter, if not zero, starts no further node, or no further batch, once
	// this many have failed. Those left out fail with [fault.ErrNotTried]. A node
	// that a change.Guard has refused does not count.
	StopAfter int
}

// A Func does the work for one node. It should return soon after ctx ends. If it
// panics, that node fails with a [*PanicError] and the others go on.
type Func[T any] func(ctx context.Context, node string) (T, error)

// Map calls f for every node, and returns a result for each, in the set's order.
// Once ctx has ended it starts no more, and waits for those that run.
func Map[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) Results[T] {
	results := make(Results[T], nodes.Len())
	schedule(ctx, nodes, o, f, func(i int, r Result[T]) { results[i] = r })
	return results
}

// Stream is [Map] that yields results as they finish. A slow loop does not slow
// the work. Leaving it cancels the rest and waits for them. Each loop over it does the work anew.
func Stream[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) iter.Seq[Result[T]] {
	return func(yield func(Result[T]) bool) {
		for _, r := range finishing(ctx, nodes, o, f) {
			if !yield(r) {
				return
			}
		}
	}
}

// inOrder is [Stream] that yields in the set's order, each result as soon as
// those before it are there.
func inOrder[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) iter.Seq[Result[T]] {
	return func(yield func(Result[T]) bool) {
		early, next := map[int]Result[T]{}, 0
		for i, finished := range finishing(ctx, nodes, o, f) {
			early[i] = finished
			for r, ok := early[next]; ok; r, ok = early[next] {
				delete(early, next)
				if next++; !yield(r) {
					return
				}
			}
		}
	}
}

func finishing[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) iter.Seq2[int, Result[T]] {
	type indexed struct {
		i int
		r Result[T]
	}
	return func(yield func(int, Result[T]) bool) {
		ctx, cancel := context.WithCancel(ctx)
		finished := make(chan *indexed, nodes.Len())
		go func() {
			defer close(finished)
			schedule(ctx, nodes, o, f, func(i int, r Result[T]) { finished <- &indexed{i, r} })
		}()
		defer func() {
			for cancel(); <-finished != nil; {
			}
		}()
		for next := range finished {
			if !yield(next.i, next.r) {
				return
			}
		}
	}
}
