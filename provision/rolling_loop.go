package provision

import (
	"context"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

const (
	// The least time between two polls is a share of the run's age, within these bounds.
	pollGapShare    = 100
	shortestPollGap = 100 * time.Millisecond
	longestPollGap  = time.Second
	// idleGapFactor is how many times longer the gap is while the run only waits for jobs.
	idleGapFactor = 10

	// A run stops when the scheduler has not answered for schedulerTimeout.
	schedulerTimeout = 15 * time.Minute
	// A run also stops when the scheduler has refused a change in maxRefusals polls in a row.
	maxRefusals = 3
)

// A workerRequest asks the loop for a node's part of the next poll. A request with no reply channel
// says that the node's worker has ended.
type workerRequest struct {
	node *journal.Node
	// wantsStart asks for [SchedulerNode.Started] too, which costs the scheduler more.
	wantsStart bool
	reply      chan<- polledNode
}

// loop polls the scheduler and acts on the answer, until nothing is left to do or ctx ends. It
// returns an error only if it gives up on the scheduler.
func (r *rollingRun) loop(ctx context.Context) error {
	for _, n := range r.state.NodeList.Filter((*journal.Node).IsInStages) {
		r.startWorker(n)
	}
	var outage schedulerOutage
	defer outage.end()

	began := time.Now()
	var waiting []workerRequest
	for ctx.Err() == nil && !r.isOver() {
		// Requests are taken before the poll, so that no reply is older than its request.
		for len(r.requests) > 0 {
			waiting = r.accept(waiting, <-r.requests)
		}
		r.decidedInPoll = false
		pollBegan := time.Now()
		p, err := r.pollScheduler(ctx, waiting)
		gap := pollGap(time.Since(began), time.Since(pollBegan))
		if err == nil {
			for _, request := range waiting {
				request.reply <- p.node(request.node.Name)
			}
			waiting = nil
			err = r.act(ctx, p)
		}
		if ctx.Err() != nil || r.isOver() {
			break
		}
		if err := outage.note(ctx, err); err != nil {
			return err
		}

		// A poll that has led to a change is followed up after one gap. After any other, the loop
		// waits for up to idleGapFactor gaps, unless a worker asks for a poll.
		_ = progress.Sleep(ctx, gap) // if ctx ends, so does the loop
		if err != nil || !r.decidedInPoll {
			waiting = r.idle(ctx, waiting, (idleGapFactor-1)*gap)
		}
	}
	return nil
}

// act does what a poll calls for, on the nodes that no worker has. It brings their records in line
// with the poll, gives back the nodes that the run is done with, and then takes the next nodes.
//
// If a change to the scheduler fails, it is sent again only if the next poll shows that it did not arrive.
func (r *rollingRun) act(ctx context.Context, p poll) error {
	nodes := r.state.NodeList.Filter(func(n *journal.Node) bool { return !r.hasWorker[n] })
	r.checkLimits(nodes, p)

	var entries []journal.Entry
	for _, n := range nodes {
		entries = append(entries, r.reconcile(n, p.node(n.Name))...)
	}
	err := r.recordDecisions(entries...)
	if err == nil {
		err = r.letGo(ctx, nodes, p)
	}
	// The steps above may have failed more nodes, whether or not they have all succeeded.
	r.checkLimits(nodes, p)
	r.showWaitForJobs(nodes, p)
	if err != nil {
		return err
	}

	if !r.takesMore() {
		// The nodes that are still out need their exemption until they are done.
		return r.exempt(ctx, p)
	}
	return r.takeNext(ctx, nodes, p)
}

// pollGap returns the least time until the next poll. A scheduler that was slow to answer gets a
// rest that is as long as its answer took.
func pollGap(runAge, pollTook time.Duration) time.Duration {
	gap := runAge / pollGapShare
	gap = max(gap, shortestPollGap)
	gap = min(gap, longestPollGap)
	rest := min(pollTook, idleGapFactor*longestPollGap)
	return max(gap, rest)
}

// idle waits for a time, or until a worker sends a request. It returns the requests that wait for a poll.
func (r *rollingRun) idle(ctx context.Context, waiting []workerRequest, longest time.Duration) []workerRequest {
	select {
	case request := <-r.requests:
		return r.accept(waiting, request)
	case <-time.After(longest):
	case <-ctx.Done():
	}
	return waiting
}

// accept takes a worker's request. It returns the requests that wait for a poll.
func (r *rollingRun) accept(waiting []workerRequest, request workerRequest) []workerRequest {
	if request.reply == nil {
		delete(r.hasWorker, request.node)
		return waiting
	}
	return append(waiting, request)
}

// startWorker runs the stages of n in a new goroutine. The worker sends a request with no reply
// channel when it ends.
func (r *rollingRun) startWorker(n *journal.Node) {
	r.hasWorker[n] = true
	r.workers.Go(func() {
		r.work(r.spans.nodes[n.Name].ctx, n)
		r.requests <- workerRequest{node: n}
	})
}

// takesMore reports whether the run still drains nodes and starts work on them.
func (r *rollingRun) takesMore() bool {
	return r.limitErr == nil && !r.state.Aborted
}

// isOver reports whether the loop has nothing left to do.
func (r *rollingRun) isOver() bool {
	if len(r.hasWorker) > 0 {
		return false
	}
	if r.takesMore() {
		return !r.state.NodeList.Any((*journal.Node).IsUnfinished)
	}
	return !r.state.NodeList.Any((*journal.Node).IsHeld)
}

// pollScheduler asks the scheduler one question, about all nodes that still matter.
func (r *rollingRun) pollScheduler(ctx context.Context, waiting []workerRequest) (poll, error) {
	if r.Scheduler == nil {
		return nil, nil
	}
	r.stateMu.Lock()
	var starting []string
	for _, request := range waiting {
		if request.wantsStart {
			starting = append(starting, request.node.Name)
		}
	}
	nodes := r.state.Where(func(n *journal.Node) bool {
		return r.hasWorker[n] || n.IsUnfinished() || n.HasFailed()
	})
	r.stateMu.Unlock()

	p, err := r.Scheduler.Poll(unwatched{ctx}, nodes, nodeset.OfValid(starting...))
	// The mark keeps a failed poll from counting as a refused change.
	return p, fault.Mark(err, fault.ErrNotSent)
}

// A schedulerOutage is a time in which the scheduler does not answer, or refuses changes. The zero
// value means that there is no outage.
type schedulerOutage struct {
	since    time.Time
	refusals int
	span     *progress.Span
}

// note takes the error of a poll and the changes after it. It returns an error when it is time to give up.
func (o *schedulerOutage) note(ctx context.Context, err error) error {
	if err == nil {
		o.end()
		return nil
	}
	if o.since.IsZero() {
		o.since = time.Now()
		info := progress.Info{Kind: progress.Wait, Name: "waiting for Slurm", Timeout: schedulerTimeout}
		_, o.span = progress.Start(ctx, info)
	}
	// An error that does not say how far the request got is the scheduler's own answer.
	if fault.Delivery(err) == nil {
		o.refusals++
	}
	switch {
	case o.refusals >= maxRefusals:
		return fault.Errorf(fault.Failed, "Slurm refuses: %w", quoteError(err))
	case time.Since(o.since) >= schedulerTimeout:
		return fault.Errorf(fault.Unreachable, "Slurm has not answered for %v: %w", schedulerTimeout, quoteError(err))
	}
	return nil
}

func (o *schedulerOutage) end() {
	o.span.End(nil)
	*o = schedulerOutage{}
}
