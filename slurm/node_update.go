package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A nodeUpdate holds the settings of one "scontrol update", such as State=DRAIN.
type nodeUpdate []string

// resuming is the update that puts a node back into service.
var resuming = nodeUpdate{"State=RESUME"}

// draining returns the update that drains a node. It puts the reason in quotes, because scontrol
// strips one pair, and would otherwise strip quotes that belong to the reason.
func draining(reason string) nodeUpdate {
	return nodeUpdate{"State=DRAIN", `Reason="` + reason + `"`}
}

// callFor returns the call that makes the update on the nodes.
func (u nodeUpdate) callFor(nodes nodeset.Set) call {
	return call{argv: append([]string{"scontrol", "update", "NodeName=" + nodes.Hostlist()}, u...)}
}

// A nodeGoal says what is to become of a node, given how the preview saw it and how it is now.
// An error leaves the node alone.
type nodeGoal func(previewed, now Node) (NodeChange, error)

// An updateBatch is the nodes that one scontrol call changes.
type updateBatch struct {
	nodes nodeset.Set
	goal  NodeChange
}

func (b updateBatch) call() call {
	if b.goal.Reason == "" {
		return resuming.callFor(b.nodes)
	}
	return draining(b.goal.Reason).callFor(b.nodes)
}

// hasReached reports whether the node is as the batch was to leave it.
func (b updateBatch) hasReached(n Node) bool {
	if b.goal.Reason == "" {
		return isInService(n)
	}
	return n.State.Has(Drain) && n.Reason.Text == b.goal.Reason
}

// batchesFor groups the nodes that are to change by the reason that they are to have.
func batchesFor(nodes Nodes, goals map[string]fanout.Result[NodeChange]) []updateBatch {
	groups := nodes.group(func(n Node) (string, bool) {
		goal := goals[n.Name]
		return goal.Value.Reason, needsUpdate(goal)
	})
	var batches []updateBatch
	for _, group := range groups {
		goal := goals[group[0].Name].Value
		for _, part := range splitForArguments(group.Set()) {
			batches = append(batches, updateBatch{nodes: part, goal: goal})
		}
	}
	return batches
}

func needsUpdate(goal fanout.Result[NodeChange]) bool {
	return goal.Err == nil && goal.Value.Effect != Unchanged
}

// freshReading is how long after reading the nodes an update may still be sent.
const freshReading = time.Second

// A nodeUpdater brings nodes to their goals. Slurm cannot make an update depend on a node's
// state, and the operator may take minutes to confirm. So the updater reads the nodes again
// right before it sends.
type nodeUpdater struct {
	client *Client
	goal   nodeGoal
	// previewed are the nodes as the preview saw them.
	previewed map[string]Node
	// pending are the nodes that have no outcome yet.
	pending nodeset.Set
	// results hold the goal of each pending node, and the outcome of each other node.
	results map[string]fanout.Result[NodeChange]
}

// planUpdates returns the work of bringing the nodes to their goals.
func (c *Client) planUpdates(nodes Nodes, goal nodeGoal) nodeWork {
	u := &nodeUpdater{
		client:    c,
		goal:      goal,
		previewed: make(map[string]Node, len(nodes)),
		pending:   nodes.Set(),
		results:   make(map[string]fanout.Result[NodeChange], len(nodes)),
	}
	for _, n := range nodes {
		u.previewed[n.Name] = n
	}
	work := nodeWork{Do: u.run}
	for _, batch := range u.decide(nodes) {
		work.Actions = append(work.Actions, c.action(batch.nodes, batch.call()))
	}
	return work
}

// decide sets the goals of the nodes, and returns the batches that would reach them.
func (u *nodeUpdater) decide(now Nodes) []updateBatch {
	for _, n := range now {
		goal, err := u.goal(u.previewed[n.Name], n)
		err = fault.Mark(err, fault.ErrNotSent)
		u.results[n.Name] = fanout.Result[NodeChange]{Node: n.Name, Value: goal, Err: err}
	}
	return batchesFor(now, u.results)
}

// run updates the nodes until none is pending or a call fails.
func (u *nodeUpdater) run(ctx context.Context) (fanout.Results[NodeChange], error) {
	all := u.pending
	var cause error
	for cause == nil && !u.pending.IsEmpty() {
		cause = u.readAndSend(ctx)
	}
	notTried := fault.Errorf(fault.Of(cause), "an earlier part of the list failed")
	u.fail(u.pending, fault.Mark(notTried, fault.ErrNotTried))

	results := make(fanout.Results[NodeChange], 0, all.Len())
	for node := range all.All() {
		results = append(results, u.results[node])
	}
	firstFailed := slices.IndexFunc(results, func(r fanout.Result[NodeChange]) bool { return r.Err != nil })
	if firstFailed < 0 {
		return results, nil
	}
	if cause == nil {
		cause = results[firstFailed].Err
	}
	// The cause is not wrapped. Its marks are about some nodes, and would be taken for those of all.
	return results, fmt.Errorf("%w: %s", results.Err(), cause.Error())
}

// readAndSend reads the pending nodes, and sends their updates for as long as that reading is
// fresh. An error ends the whole change.
func (u *nodeUpdater) readAndSend(ctx context.Context) error {
	now, err := u.client.Nodes(ctx, NodeFilter{Nodes: &u.pending})
	if err != nil {
		err = notSentAfter(err)
		u.fail(u.pending, err)
		return err
	}
	readAt := time.Now()

	vanished := u.pending.Difference(now.Set())
	u.fail(vanished, fault.Mark(errors.New("it is no longer listed in Slurm"), fault.ErrNotSent))
	batches := u.decide(now)
	u.pending = now.Where(func(n Node) bool { return needsUpdate(u.results[n.Name]) })

	for i, batch := range batches {
		// The first batch always goes, so that each reading makes progress.
		if i > 0 && time.Since(readAt) > freshReading {
			break
		}
		if err := u.send(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// send makes one update. After a failure it reads the nodes back, since scontrol goes on after
// a node that it refuses, and does not say which that was.
func (u *nodeUpdater) send(ctx context.Context, batch updateBatch) error {
	u.pending = u.pending.Difference(batch.nodes)
	err := u.client.send(ctx, batch.call())
	if err == nil {
		return nil
	}
	failed := batch.nodes
	if !errors.Is(err, fault.ErrNotSent) {
		now, readErr := u.client.Nodes(ctx, NodeFilter{Nodes: &batch.nodes})
		if readErr != nil {
			err = fault.Mark(err, fault.ErrOutcomeUnknown)
		}
		failed = failed.Difference(now.Where(batch.hasReached))
	}
	if failed.IsEmpty() {
		return nil
	}
	u.fail(failed, err)
	return err
}

// fail gives the nodes their error, so that they are no longer pending.
func (u *nodeUpdater) fail(nodes nodeset.Set, err error) {
	for node := range nodes.All() {
		u.results[node] = fanout.Result[NodeChange]{Node: node, Err: err}
	}
	u.pending = u.pending.Difference(nodes)
}
