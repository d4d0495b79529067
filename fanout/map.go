// Package fanout does the same work on many nodes at once.
//
// Write the work for one node as a [Func], and [Map] or [Stream] adds the limit,
// batches, cancellation, recovery from panics and progress events. [Exec] does
// the same for a command, and holds equal output once however many nodes print it.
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
	// Batch, if not zero, splits the nodes into even batches of at most this many,
	// which run one after another. With a Batch of 8, 10 nodes go as 5 and 5.
	Batch int
	// Pause is the time between two batches.
	Pause time.Duration
	// StopAfter, if not zero, is the number of failed nodes after which no further
	// node starts, or with Batch no further batch. The nodes that are left out fail
	// with [fault.ErrNotTried]. A node that a change.Guard has refused does not count.
	StopAfter int

	// LoginsAhead is how many further nodes may log in, with LogIn, while Limit nodes are at
	// work. Nodes then start in the order in which they are logged in, unless Limit is 1.
	// No node logs in before its batch has begun, nor if StopAfter could still leave it out.
	LoginsAhead int
	// LogIn makes a connection that the node's work will use, as sshclient.Client.ConnectAhead
	// does. Its error fails the node. Otherwise logOut is called after the work.
	LogIn func(ctx context.Context, node string) (logOut func(), err error)
	// OnHeldUp, if set, is called at the end of a run in which nodes were waiting for
	// Limit most of the time, and for 2 s at least.
	OnHeldUp func()
}

// BatchSizes returns how many of total nodes go in each batch, the larger batches first.
func (o Options) BatchSizes(total int) []int {
	if o.Batch <= 0 || o.Batch >= total {
		return []int{total}
	}
	var sizes []int
	nodesLeft := total
	for batchesLeft := divideRoundingUp(total, o.Batch); batchesLeft > 0; batchesLeft-- {
		size := divideRoundingUp(nodesLeft, batchesLeft)
		sizes = append(sizes, size)
		nodesLeft -= size
	}
	return sizes
}

func divideRoundingUp(a, b int) int { return (a + b - 1) / b }

// A Func does the work for one node. It should return soon after ctx ends. If it
// panics, that node fails with a [*PanicError] and the others go on.
type Func[T any] func(ctx context.Context, node string) (T, error)

// Map calls f for every node, and returns a result for each, in the set's order.
// Once ctx has ended Map starts no more nodes, and waits for the nodes that run.
func Map[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) Results[T] {
	results := make(Results[T], nodes.Len())
	schedule(ctx, nodes, o, f, func(i int, r Result[T]) { results[i] = r })
	return results
}

// Stream is [Map] that yields results as they finish. A slow loop does not slow the
// work. Leaving the loop cancels the remaining nodes and waits for them. Each loop over
// the sequence does the work anew.
func Stream[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) iter.Seq[Result[T]] {
	return func(yield func(Result[T]) bool) {
		for _, r := range streamIndexed(ctx, nodes, o, f) {
			if !yield(r) {
				return
			}
		}
	}
}

// streamInOrder is [Stream] that yields in the set's order. A result comes as soon as
// the results before it are there.
func streamInOrder[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) iter.Seq[Result[T]] {
	return func(yield func(Result[T]) bool) {
		waiting := map[int]Result[T]{}
		next := 0
		for index, finished := range streamIndexed(ctx, nodes, o, f) {
			waiting[index] = finished
			for {
				r, isThere := waiting[next]
				if !isThere {
					break
				}
				delete(waiting, next)
				next++
				if !yield(r) {
					return
				}
			}
		}
	}
}

// streamIndexed is [Stream] that also yields each node's index in the set.
func streamIndexed[T any](ctx context.Context, nodes nodeset.Set, o Options, f Func[T]) iter.Seq2[int, Result[T]] {
	type indexed struct {
		index  int
		result Result[T]
	}
	return func(yield func(int, Result[T]) bool) {
		ctx, cancel := context.WithCancel(ctx)
		// The channel has room for every node, so that no worker waits for the loop.
		finished := make(chan *indexed, nodes.Len())
		go func() {
			defer close(finished)
			schedule(ctx, nodes, o, f, func(index int, result Result[T]) {
				finished <- &indexed{index: index, result: result}
			})
		}()
		defer func() {
			cancel()
			for range finished {
				// Wait for the nodes that still run.
			}
		}()
		for next := range finished {
			if !yield(next.index, next.result) {
				return
			}
		}
	}
}
