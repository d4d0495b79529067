package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

const (
	defaultWaitTimeout = 10 * time.Minute
	// The pause between two questions starts short, for a node that is nearly there, and then doubles.
	firstWaitPause   = 500 * time.Millisecond
	longestWaitPause = 5 * time.Second
)

// WaitOptions shape a [Wait]. The zero value serves.
type WaitOptions struct {
	// Access is the account for the login to each node.
	Access cluster.Access
	// Timeout is the limit of the whole wait. Zero is 10 minutes, and [cluster.NoTimeout] is none.
	Timeout time.Duration
	// Interval is the pause between two questions. If it is zero, the pause grows from 0.5 to 5 seconds.
	Interval time.Duration
}

// Wait asks about the nodes until each has reached the goal once, or the time is up. It changes nothing.
//
// A node's value is true if it got there, and Took is how long that took. Any other node has an error that
// says where it was last seen. A node that waiting cannot help, such as one that Slurm does not list, fails
// at once. Wait then returns an error of class [fault.Failed] too.
func Wait(ctx context.Context, site *cluster.Cluster, nodes nodeset.Set, goal Goal, o WaitOptions) (fanout.Results[bool], error) {
	reader := newReader(site, Options{Access: o.Access})
	ask, err := reader.question(goal)
	if err != nil {
		return nil, err
	}
	if _, err := reader.newCollector(nodes); err != nil {
		return nil, err
	}

	ctx, step := progress.Start(ctx, progress.Info{Kind: progress.Step, Name: "wait for " + string(goal), Total: nodes.Len()})
	w := newWaiter(ctx, nodes)
	limited := ctx
	timeout := cmp.Or(o.Timeout, defaultWaitTimeout)
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = cancelAfter(ctx, timeout)
		defer cancel()
	}
	err = w.poll(limited, ask, o.Interval)
	w.giveUp(cmp.Or(ctx.Err(), err))

	results := w.results(nodes)
	err = cmp.Or(ctx.Err(), err)
	if failed := results.Failed(); err == nil && !failed.IsEmpty() {
		text := fmt.Sprintf("%d of %d did not get to %s", failed.Len(), nodes.Len(), goal)
		if limited.Err() != nil {
			text += fmt.Sprintf(" within %v", timeout)
		}
		err = fault.Errorf(fault.Failed, "%s: %v", text, failed)
	}
	step.End(err)
	return results, err
}

// cancelAfter is context.WithTimeout that sets no deadline. A source that is cut short then
// reports an interrupt, and not a timeout that could be taken for the node's.
func cancelAfter(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(timeout, cancel)
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}

// A waiter is the state of one [Wait].
type waiter struct {
	began   time.Time
	pending nodeset.Set
	nodes   map[string]*awaitedNode
}

type awaitedNode struct {
	span *progress.Span
	// err is why the node is not there, as of the last question.
	err  error
	took time.Duration
}

func newWaiter(ctx context.Context, nodes nodeset.Set) *waiter {
	w := &waiter{began: time.Now(), pending: nodes, nodes: make(map[string]*awaitedNode, nodes.Len())}
	for name := range nodes.All() {
		_, span := progress.Start(ctx, progress.Info{Kind: progress.Target, Name: name, Node: name})
		w.nodes[name] = &awaitedNode{span: span, err: errors.New("no answer before the time was up")}
	}
	return w
}

// poll asks about the pending nodes until none is left or the context ends.
func (w *waiter) poll(ctx context.Context, ask question, interval time.Duration) error {
	pause := cmp.Or(interval, firstWaitPause)
	for {
		// Within a call, the steps of the sources do not count as results of the nodes.
		asking, call := progress.Start(ctx, progress.Info{Kind: progress.Call, Name: "ask"})
		positions, err := ask(asking, w.pending)
		call.End(nil)
		cutShort := ctx.Err() != nil
		if err != nil && !cutShort {
			return err
		}
		w.pending = w.pending.Filter(func(name string) bool {
			at, answered := positions[name]
			return !answered || !w.update(name, at, cutShort)
		})
		if w.pending.IsEmpty() || progress.Sleep(ctx, pause) != nil {
			return nil
		}
		pause = cmp.Or(interval, min(2*pause, longestWaitPause))
	}
}

// update keeps where a node is, and reports whether the wait for the node is over.
func (w *waiter) update(name string, at position, cutShort bool) bool {
	node := w.nodes[name]
	if cutShort && at.err != nil { // the earlier reason says more than a question that was cut short
		return false
	}
	node.err = at.err
	if at.err != nil && !at.hopeless {
		return false
	}
	node.took = time.Since(w.began)
	node.span.End(node.err)
	return true
}

// giveUp ends the wait for the pending nodes. The cause is nil if the time is up.
func (w *waiter) giveUp(cause error) {
	for name := range w.pending.All() {
		node := w.nodes[name]
		node.took = time.Since(w.began)
		node.span.End(cmp.Or(cause, node.err))
	}
}

func (w *waiter) results(nodes nodeset.Set) fanout.Results[bool] {
	results := make(fanout.Results[bool], 0, nodes.Len())
	for name := range nodes.All() {
		node := w.nodes[name]
		results = append(results, fanout.Result[bool]{Node: name, Value: node.err == nil, Err: node.err, Took: node.took})
	}
	return results
}
