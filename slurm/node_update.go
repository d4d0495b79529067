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

// A nodeUpdate is the settings of one scontrol update.
type nodeUpdate []string

var resuming = nodeUpdate{"State=RESUME"}

// draining gives scontrol a pair of quotes to take off the reason, since it takes one.
func draining(reason string) nodeUpdate { return nodeUpdate{"State=DRAIN", `Reason="` + reason + `"`} }

func (u nodeUpdate) of(nodes nodeset.Set) call {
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
		return resuming.of(b.nodes)
	}
	return draining(b.goal.Reason).of(b.nodes)
}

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
		return goal.Value.Reason, goal.Err == nil && goal.Value.Effect != Unchanged
	})
	var batches []updateBatch
	for _, group := range groups {
		for _, part := range split(group.Set()) {
			batches = append(batches, updateBatch{nodes: part, goal: goals[group[0].Name].Value})
		}
	}
	return batches
}

// freshReading is how long a reading of the nodes serves for sending updates.
const freshReading = time.Second

// A nodeUpdater brings nodes to their goals. Slurm has no update on condition, and a question
// may wait for minutes, so the updater reads the nodes again right before it sends.
type nodeUpdater struct {
	client    *Client
	goal      nodeGoal
	previewed map[string]Node
	pending   nodeset.Set
	// results hold the goal of a pending node, and the outcome of any other.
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
		u.results[n.Name] = fanout.Result[NodeChange]{Node: n.Name, Value: goal, Err: fault.Mark(err, fault.ErrNotSent)}
	}
	return batchesFor(now, u.results)
}

func (u *nodeUpdater) run(ctx context.Context) (fanout.Results[NodeChange], error) {
	all := u.pending
	var cause error
	for cause == nil && !u.pending.IsEmpty() {
		cause = u.readAndSend(ctx)
	}
	u.fail(u.pending, fault.Mark(fault.Errorf(fault.Of(cause), "an earlier part of the list failed"), fault.ErrNotTried))

	results := make(fanout.Results[NodeChange], 0, all.Len())
	for node := range all.All() {
		results = append(results, u.results[node])
	}
	first := slices.IndexFunc(results, func(r fanout.Result[NodeChange]) bool { return r.Err != nil })
	if first < 0 {
		return results, nil
	}
	if cause == nil {
		cause = results[first].Err
	}
	// The cause is not wrapped: its marks are about some nodes, and would pass for those of all.
	return results, fmt.Errorf("%w: %v", results.Err(), cause)
}

// readAndSend reads the pending nodes, and sends their updates for as long as that reading is
// fresh. An error ends the whole change.
func (u *nodeUpdater) readAndSend(ctx context.Context) error {
	now, err := u.client.Nodes(ctx, NodeFilter{Nodes: &u.pending})
	if err != nil {
		// Not wrapped: its marks are about the reading, and would pass for the change's.
		err = fault.Mark(fault.Errorf(fault.Of(err), "%v", err), fault.ErrNotSent)
		u.fail(u.pending, err)
		return err
	}
	readAt := time.Now()
	u.fail(u.pending.Difference(now.Set()), fault.Mark(errors.New("it is no longer listed in Slurm"), fault.ErrNotSent))
	batches := u.decide(now)
	u.pending = now.Where(func(n Node) bool {
		goal := u.results[n.Name]
		return goal.Err == nil && goal.Value.Effect != Unchanged
	})
	for i, batch := range batches {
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

func (u *nodeUpdater) fail(nodes nodeset.Set, err error) {
	for node := range nodes.All() {
		u.results[node] = fanout.Result[NodeChange]{Node: node, Err: err}
	}
	u.pending = u.pending.Difference(nodes)
}
