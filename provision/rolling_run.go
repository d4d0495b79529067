package provision

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// A rollingRun is a rolling run in this process, be it new, resumed or being aborted.
//
// One loop talks to the scheduler (rolling_loop.go) and decides which node is next
// (rolling_next_nodes.go). A node that is out belongs to a worker, which runs its stages
// (rolling_worker.go). The loop leaves that node alone until the worker says that it has ended.
// Both change a node only by writing to the journal.
type rollingRun struct {
	Rolling
	// prepared is nil in an abort that has nothing to undo. In any other abort it can only undo.
	prepared *preparedWorkflow
	owner    ownership
	labels   runLabels
	// groups is nil unless the run has limits for groups.
	groups groupsByNode

	// cancel ends the loop and the workers.
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup
	// requests carries the workers' requests to the loop.
	requests chan workerRequest
	// notUndone is true for the nodes with a stage that could not be undone.
	notUndone keyed[bool]

	// queueMu guards queue, the entries that are not yet written.
	queueMu sync.Mutex
	queue   []journal.Entry

	// stateMu guards the fields below. Without the lock, a goroutine may read its own nodes, and the
	// name of any node.
	stateMu sync.Mutex
	file    *journal.File[journal.Entry]
	state   *journal.Rolling
	// journalErr is set once a write has failed.
	journalErr error
	spans      runSpans
	// restarted names a node for each of its restarts in this process.
	restarted []string

	// Only the loop uses the fields below.

	// hasWorker is true for the nodes that belong to a worker.
	hasWorker map[*journal.Node]bool
	// failedEarlier are the nodes that had failed before this process took over.
	failedEarlier nodeset.Set
	// repaired are those of failedEarlier that no scheduler lists, and that work again.
	repaired nodeset.Set
	// failedByGroup counts the failed nodes that the current poll shows as unavailable.
	failedByGroup groupLoad
	// limitErr is set once too many nodes have failed, or the time is up. The run then takes no more nodes.
	limitErr error
	// decidedInPoll says that the current poll has led to an entry.
	decidedInPoll bool
}

// requestsPerWorker is the most that one worker has waiting: two requests for a poll, and its last.
const requestsPerWorker = 3

// run does the work of a plan, on a journal that this process holds. It writes the first entries,
// and returns when no node is left or the run stops.
func (r *rollingRun) run(
	ctx context.Context,
	file *journal.File[journal.Entry],
	state *journal.Rolling,
	first ...journal.Entry,
) (Run, error) {
	r.file = file
	r.state = state
	file.Claim(&state.Custody)
	if r.prepared != nil {
		r.prepared.addFences(func(int) fence { return r.checkOwner }, file.CheckNotTakenOver)
	}
	r.owner = newOwnership(&state.Header)
	r.labels = r.owner.labels
	r.failedEarlier = state.Where((*journal.Node).HasFailed)
	r.hasWorker = map[*journal.Node]bool{}
	r.requests = make(chan workerRequest, requestsPerWorker*len(state.NodeList))

	runCtx, cancel := file.WhileOwned(change.WithinRun(ctx, state.ID))
	defer cancel(nil)
	r.cancel = cancel

	if err := r.record(first...); err == nil {
		r.runNodes(runCtx)
	}

	stopErr := r.whyStopped(ctx, runCtx)
	interrupted := ctx.Err() != nil
	if !interrupted && stopErr != nil && rollingStatus(state) == RunInterrupted {
		// Without this entry the run would read as interrupted.
		r.recordOrStop(journal.Entry{Event: journal.EventStop, Finding: remark(r.Journals.explain(stopErr))})
	}

	file.Claim(&state.Custody) // the journal may have become private
	result := runOfRolling(state)
	err := file.TakenOver()
	if err == nil {
		err = r.resultError(result, stopErr)
	}
	for _, n := range result.Nodes {
		if interrupted {
			r.spans.endNode(n.Name, stopErr)
		} else {
			r.spans.endNode(n.Name, n.Err)
		}
	}
	r.spans.run.End(err)
	return result, err
}

// runNodes skips the nodes that need no drain, and runs the loop over the others.
func (r *rollingRun) runNodes(ctx context.Context) {
	if !r.state.Aborted {
		r.runSkipIf(ctx)
		r.skipArmed(ctx)
		r.repaired = r.findRepaired(ctx)
	}
	r.startSpans(ctx)
	if err := r.loop(ctx); err != nil {
		r.cancel(err)
	}
	r.workers.Wait()
}

// whyStopped says why the run has ended early, or returns nil.
func (r *rollingRun) whyStopped(callerCtx, runCtx context.Context) error {
	switch {
	case callerCtx.Err() != nil:
		return fault.Wrap(fault.Interrupted, callerCtx.Err())
	case r.journalErr != nil:
		return r.journalErr
	case runCtx.Err() != nil:
		return context.Cause(runCtx)
	}
	return r.limitErr
}

// resultError returns the error of the whole run. An abort has failed only if it is not complete, or
// has left a stage in place.
func (r *rollingRun) resultError(result Run, stopErr error) error {
	nodes := make(fanout.Results[NodeState], len(result.Nodes))
	for i, n := range result.Nodes {
		nodes[i].Node = n.Name
		counts := !r.state.Aborted || r.notUndone.get(n.Name)
		if counts && journal.State(n.State).IsFinal() {
			nodes[i].Err = n.Err
		}
	}
	if result.Status == RunFinished || result.Status == RunAborted {
		return nodes.Err()
	}

	stopped := fmt.Sprintf("run %s has stopped", result.ID)
	if held := r.state.Where((*journal.Node).IsHeld); !held.IsEmpty() {
		stopped += fmt.Sprintf(", and still holds %v", held)
	}
	return errors.Join(nodes.Err(), fmt.Errorf("%s: %w", stopped, stopErr), errors.New(resumeOrAbortAdvice(r.state)))
}

// record writes entries to the journal, and only then applies them to the state. If it fails, the
// run stops, and what the entries announce must not be sent.
//
// The goroutine that gets the lock writes the entries of all who wait for it, so that hundreds of
// nodes share one wait for the disk.
func (r *rollingRun) record(entries ...journal.Entry) error {
	r.queueMu.Lock()
	r.queue = append(r.queue, entries...)
	r.queueMu.Unlock()

	r.stateMu.Lock()
	defer r.stateMu.Unlock()

	r.queueMu.Lock()
	queued := r.queue
	r.queue = nil
	r.queueMu.Unlock()

	if r.journalErr != nil || len(queued) == 0 {
		return r.journalErr
	}
	if err := r.writeAndApply(queued); err != nil {
		r.stopForJournal(err)
	}
	r.spans.showCounts(r.state)
	return r.journalErr
}

// stopForJournal stops the run, since its journal has failed. The caller holds stateMu.
func (r *rollingRun) stopForJournal(cause error) {
	r.journalErr = fault.Errorf(fault.Failed, "nothing more was sent, since the journal cannot be written: %w", cause)
	r.cancel(r.journalErr)
}

// recordOrStop is record for a caller that has nothing more to send. A failure stops the run.
func (r *rollingRun) recordOrStop(entries ...journal.Entry) {
	_ = r.record(entries...) // record has cancelled the run, and run reports the error
}

// recordDecisions is record for the loop, which polls again soon after it has decided something.
func (r *rollingRun) recordDecisions(entries ...journal.Entry) error {
	if len(entries) > 0 {
		r.decidedInPoll = true
	}
	return r.record(entries...)
}

// writeAndApply does the work of record. The caller holds stateMu.
func (r *rollingRun) writeAndApply(entries []journal.Entry) error {
	for i := range entries {
		entries[i].Time = time.Now().UTC()
	}
	if err := r.file.Append(entries...); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := r.state.Apply(entry); err != nil {
			return err
		}
		if n := r.state.Node(entry.Node); n != nil {
			r.report(n, entry.Event)
		}
		if entry.Event == journal.EventEnd && r.prepared.stages[r.state.StageIndex(entry.Stage)].Restarts {
			r.restarted = append(r.restarted, entry.Node)
		}
	}
	return nil
}

// restartedNodes is the [change.Work.Restarted] of a run.
func (r *rollingRun) restartedNodes() nodeset.Set {
	r.stateMu.Lock()
	defer r.stateMu.Unlock()
	return nodeset.OfValid(r.restarted...)
}

// leftAlone returns the finding for a node that is skipped and stays as it is.
func (r *rollingRun) leftAlone(cause error) journal.Finding {
	return r.Journals.finding(fmt.Errorf("left alone: %w", cause))
}

// givenBack returns the finding for a node that is skipped and loses the run's drain.
func (r *rollingRun) givenBack(cause error) journal.Finding {
	return r.Journals.finding(fmt.Errorf("given back: %w", cause))
}
