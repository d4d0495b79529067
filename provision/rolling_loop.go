package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const (
	// The least time between two polls grows from shortestGap to longestGap with the age
	// of the run. While only jobs are waited for, it is idleGaps times as long.
	shortestGap, longestGap = 100 * time.Millisecond, time.Second
	idleGaps                = 10
	// A run stops when the scheduler has been away for schedulerPatience, or has refused
	// a change in maxRefusals polls running.
	schedulerPatience = 15 * time.Minute
	maxRefusals       = 3
)

// A roller is a run at work. One loop talks to the scheduler and decides which node is next.
// A node that is out belongs to a worker, until that tells the loop that it has finished.
type roller struct {
	Rolling
	prepared *preparedWorkflow
	inbox    chan request // has room for two questions and a goodbye of every worker
	halt     context.CancelCauseFunc
	workers  sync.WaitGroup
	stuck    keyed[bool] // the nodes with a stage that could not be undone

	queueing sync.Mutex
	queue    []entry // not yet written

	mu      sync.Mutex // for writing, and for reading the node of another goroutine
	log     *statefile.Log
	state   *runState
	broken  error // the journal's
	span    *progress.Span
	targets map[string]target
	summary string

	// The loop's own.
	working   map[*runNode]bool
	inherited nodeset.Set // the nodes that had failed before this process
	mended    nodeset.Set // those of them that no scheduler lists, and that work again
	stopping  error
	acted     bool // in this poll
}

// A request is a worker's wish for the next poll, or with no reply its goodbye.
type request struct {
	node     *runNode
	starting bool
	reply    chan<- sighting
}

// roll does the work of a plan, once the journal is held.
func (r *roller) roll(ctx context.Context, first ...entry) (Run, error) {
	s := r.state
	r.inherited = s.where(func(n *runNode) bool { return n.state == NodeFailed })
	r.working = map[*runNode]bool{}
	r.inbox = make(chan request, 3*len(s.nodes))
	r.targets = map[string]target{}
	running, halt := context.WithCancelCause(change.WithinRun(ctx, s.ID))
	defer halt(nil)
	r.halt = halt

	if r.write(first...) == nil {
		r.spare(running)
		r.skipArmed(running)
		r.mended = r.findMended(running)
		r.show(running)
		if err := r.loop(running); err != nil {
			halt(err)
		}
		r.workers.Wait()
	}
	stop := cmp.Or(r.broken, context.Cause(running), r.stopping)
	if ctx.Err() != nil {
		stop = fault.Wrap(fault.Interrupted, ctx.Err())
	} else if stop != nil && s.status(false) == RunInterrupted {
		_ = r.write(entry{
			Event:   evStop,
			finding: finding{Text: stop.Error()},
		}) // without it the run reads as interrupted
	}
	run := s.public(false)
	err := r.verdict(run, stop)
	for _, n := range run.Nodes {
		if ctx.Err() != nil {
			n.Err = stop
		}
		r.targets[n.Name].span.End(n.Err) // of those that are not finished
	}
	r.span.End(err)
	return run, err
}

// verdict is the error of the whole. An abort has failed only if it is not complete, or
// left a stage in place.
func (r *roller) verdict(run Run, stop error) error {
	var ended fanout.Results[NodeState]
	for _, n := range run.Nodes {
		if n.State.final() && (!r.state.aborted || r.stuck.get(n.Name)) {
			ended = append(ended, fanout.Result[NodeState]{Node: n.Name, Err: n.Err})
		} else {
			ended = append(ended, fanout.Result[NodeState]{Node: n.Name})
		}
	}
	if run.Status == RunFinished || run.Status == RunAborted {
		return ended.Err()
	}
	left := ""
	if held := r.state.where((*runNode).held); !held.IsEmpty() {
		left = fmt.Sprintf(", and still holds %v", held)
	}
	return errors.Join(ended.Err(), fmt.Errorf("run %s has stopped%s: %w", run.ID, left, stop), errors.New(r.state.waysOn()))
}

// write journals entries, and only then lets them count. If it fails the run halts, and
// what the entries announce must not be sent. Whoever has the journal writes the entries of
// all who wait for it, so that hundreds of nodes share one wait for the disk.
func (r *roller) write(entries ...entry) error {
	r.queueing.Lock()
	r.queue = append(r.queue, entries...)
	r.queueing.Unlock()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.queueing.Lock()
	entries = r.queue
	r.queue = nil
	r.queueing.Unlock()
	if r.broken != nil || len(entries) == 0 {
		return r.broken
	}
	lines := make([][]byte, len(entries))
	for i := range entries {
		entries[i].Time = time.Now().UTC()
		lines[i], _ = json.Marshal(entries[i]) // it holds nothing that can fail
	}
	err := r.Journals.write(func() error { return r.log.Append(lines...) })
	for _, e := range entries {
		if err == nil {
			err = r.state.apply(e)
		}
		if n := r.state.byName[e.Node]; err == nil && n != nil {
			r.report(n, e.Event)
		}
	}
	if err != nil {
		r.broken = fault.Errorf(fault.Failed, "nothing more was sent, since the journal cannot be written: %w", err)
		r.halt(r.broken)
	}
	r.summarize()
	return r.broken
}

// loop polls and acts until nothing is left to do. Its error is the scheduler's.
func (r *roller) loop(ctx context.Context) error {
	for _, n := range r.state.nodes {
		if n.state == NodeOut && n.then == "" {
			r.hire(n)
		}
	}
	var (
		began   = time.Now()
		asked   []request
		trouble trouble
	)
	defer func() { trouble.span.End(nil) }()
	for ctx.Err() == nil && !r.over() {
		// A reply comes from a poll that began after the request.
		for len(r.inbox) > 0 {
			asked = r.accept(asked, <-r.inbox)
		}
		start := time.Now()
		r.acted = false
		p, err := r.look(ctx, asked)
		gap := min(max(time.Since(began)/100, shortestGap), longestGap)
		gap = max(gap, min(time.Since(start), idleGaps*longestGap)) // a slow scheduler gets as long a rest
		if err == nil {
			for _, request := range asked {
				request.reply <- p.of(request.node)
			}
			asked = nil
			err = r.act(ctx, p)
		} else {
			err = fault.Mark(err, fault.ErrNotSent) // and so no refusal
		}
		if ctx.Err() != nil || r.over() {
			break
		}
		if err := trouble.note(ctx, err); err != nil {
			return err
		}
		if progress.Sleep(ctx, gap) == nil && (!r.acted || err != nil) {
			select {
			case request := <-r.inbox:
				asked = r.accept(asked, request)
			case <-time.After((idleGaps - 1) * gap):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

func (r *roller) accept(asked []request, q request) []request {
	if q.reply == nil {
		delete(r.working, q.node)
		return asked
	}
	return append(asked, q)
}

func (r *roller) hire(n *runNode) {
	r.working[n] = true
	r.workers.Go(func() {
		r.work(r.targets[n.name].ctx, n)
		r.inbox <- request{node: n}
	})
}

// resting returns the nodes that no worker has.
func (r *roller) resting() []*runNode {
	return those(r.state.nodes, func(n *runNode) bool { return !r.working[n] })
}

func (r *roller) takesMore() bool { return r.stopping == nil && !r.state.aborted }

func (r *roller) over() bool {
	return len(r.working) == 0 && !slices.ContainsFunc(r.state.nodes, func(n *runNode) bool {
		return n.held() || n.state == NodePending && r.takesMore()
	})
}

// look is the one question of a poll, about all nodes that still matter.
func (r *roller) look(ctx context.Context, asked []request) (poll, error) {
	if r.Scheduler == nil {
		return nil, nil
	}
	var starting []string
	r.mu.Lock()
	for _, q := range asked {
		if q.starting {
			starting = append(starting, q.node.name)
		}
	}
	nodes := r.state.where(func(n *runNode) bool { return r.working[n] || n.unfinished() || n.state == NodeFailed })
	r.mu.Unlock()
	return r.Scheduler.Look(unwatched{ctx}, nodes, setOf(starting))
}

// trouble is a spell in which the scheduler does not answer, or says no.
type trouble struct {
	since    time.Time
	refusals int
	span     *progress.Span
}

// note takes the outcome of a poll, and returns an error when it is time to give up.
func (t *trouble) note(ctx context.Context, err error) error {
	if err == nil {
		t.span.End(nil)
		*t = trouble{}
		return nil
	}
	if t.since.IsZero() {
		t.since = time.Now()
		_, t.span = progress.Start(ctx, progress.Info{
			Kind:    progress.Wait,
			Name:    "waiting for Slurm",
			Timeout: schedulerPatience,
		})
	}
	if fault.Delivery(err) == nil {
		t.refusals++
	}
	switch {
	case t.refusals >= maxRefusals:
		return fault.Errorf(fault.Failed, "Slurm refuses: %v", err)
	case time.Since(t.since) >= schedulerPatience:
		return fault.Errorf(fault.Unreachable, "Slurm has not answered for %v: %v", schedulerPatience, err)
	}
	return nil
}
