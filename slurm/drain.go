package slurm

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// PlanDrain plans to keep new jobs off the nodes. Running jobs go on, and an
// earlier reason is replaced; the preview's notes say where. For what a reason
// may be, see [CheckReason].
func (c *Client) PlanDrain(ctx context.Context, g change.Gate, nodes nodeset.Set, reason string) (*change.Plan[fanout.Results[Effect]], error) {
	return change.Prepare(ctx, g, change.Request{Verb: "drain", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (none change.Work[fanout.Results[Effect]], _ error) {
			if err := CheckReason(ctx, g, reason); err != nil {
				return none, err
			}
			chosen, all, err := c.exactly(ctx, nodes)
			if err != nil {
				return none, err
			}
			if err := CheckReason(ctx, change.Gate{Known: all, Identify: g.Identify}, reason); err != nil {
				return none, err
			}
			work := c.update(nodes, nodes, draining(reason), func(n Node) bool { return n.State.Has(Drain) && n.Reason.Text == reason })
			if busy := chosen.Where(func(n Node) bool { return n.State.RunsJobs() }); !busy.IsEmpty() {
				work.Notes = append(work.Notes, fmt.Sprintf("the jobs on %v run on until they end", busy))
			}
			for _, old := range chosen.Reasons() {
				if old.Reason != reason && old.Reason != "" {
					work.Notes = append(work.Notes, fmt.Sprintf("this replaces the reason of %v: %s", old.Nodes, old.Reason))
				}
			}
			return work, nil
		})
}

// PlanResume plans to put nodes that are drained, down or waiting to reboot back
// into service. The others are left [Unchanged].
func (c *Client) PlanResume(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[fanout.Results[Effect]], error) {
	return change.Prepare(ctx, g, change.Request{Verb: "resume", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (none change.Work[fanout.Results[Effect]], _ error) {
			chosen, _, err := c.exactly(ctx, nodes)
			if err != nil {
				return none, err
			}
			inService := func(n Node) bool { return !n.State.OutOfService() && !n.State.Has(RebootRequested) }
			// scontrol fails for these.
			spared := chosen.Where(inService)
			work := c.update(nodes, nodes.Difference(spared), resuming, inService)
			if !spared.IsEmpty() {
				work.Notes = append(work.Notes, fmt.Sprintf("%v %s in service already", spared, plural(spared, "is", "are")))
			}
			for _, old := range chosen.Reasons() {
				if old.Reason != "" {
					work.Notes = append(work.Notes, fmt.Sprintf("this clears the reason of %v: %s", old.Nodes, old.Reason))
				}
			}
			return work, nil
		})
}

// exactly returns the nodes, and the names of all of Slurm's, if each is one that
// Slurm lists. That keeps out ALL and the names of NodeSets, which scontrol would
// expand, and unknown names, for which it fails after changing the rest.
func (c *Client) exactly(ctx context.Context, nodes nodeset.Set) (chosen Nodes, all nodeset.Set, err error) {
	listed, err := c.Nodes(ctx, NodeFilter{})
	if err != nil {
		return nil, all, err
	}
	all = listed.Set()
	if unlisted := nodes.Difference(all); !unlisted.IsEmpty() {
		return nil, all, fault.Errorf(fault.Usage,
			"refused: Slurm lists no node %v; name each node as sinfo does, and not as ALL, a NodeSet or a partition", unlisted)
	}
	for _, n := range listed {
		if nodes.Contains(n.Name) {
			chosen = append(chosen, n)
		}
	}
	return chosen, all, nil
}

// A nodeUpdate is the settings of one scontrol update.
type nodeUpdate []string

var resuming = nodeUpdate{"State=RESUME"}

// draining gives scontrol a pair of quotes to take off the reason, since it takes one.
func draining(reason string) nodeUpdate { return nodeUpdate{"State=DRAIN", `Reason="` + reason + `"`} }

func (u nodeUpdate) of(nodes nodeset.Set) call {
	return call{argv: append([]string{"scontrol", "update", "NodeName=" + nodes.Hostlist()}, u...)}
}

// update returns the work of giving the targets, which are among the nodes, new
// settings. After a failure, done says of each node whether it has them.
func (c *Client) update(nodes, targets nodeset.Set, settings nodeUpdate, done func(Node) bool) change.Work[fanout.Results[Effect]] {
	var work change.Work[fanout.Results[Effect]]
	parts := split(targets)
	calls := make([]call, len(parts))
	for i, part := range parts {
		calls[i] = settings.of(part)
		work.Actions = append(work.Actions, c.action(part, calls[i]))
	}
	work.Do = func(ctx context.Context) (fanout.Results[Effect], error) {
		failures := map[string]error{}
		var cause error
		for i, part := range parts {
			err := fault.Mark(fault.Errorf(fault.Of(cause), "an earlier part of the list failed"), fault.ErrNotTried)
			if cause == nil {
				cause = c.send(ctx, calls[i])
				part, err = c.readBack(ctx, part, cause, done)
				cause = err
			}
			for node := range part.All() {
				failures[node] = err
			}
		}
		results := make(fanout.Results[Effect], 0, nodes.Len())
		for node := range nodes.All() {
			r := fanout.Result[Effect]{Node: node, Err: failures[node]}
			if !targets.Contains(node) {
				r.Value = Unchanged
			} else if r.Err == nil {
				r.Value = Changed
			}
			results = append(results, r)
		}
		if cause != nil {
			return results, fmt.Errorf("%w: %w", results.Err(), cause)
		}
		return results, nil
	}
	return work
}

// readBack returns the nodes that an update failed for, and why. scontrol goes on
// after a node that it refuses, and does not say which that was.
func (c *Client) readBack(ctx context.Context, nodes nodeset.Set, sent error, done func(Node) bool) (nodeset.Set, error) {
	if sent == nil {
		return nodeset.Set{}, nil
	}
	if errors.Is(sent, fault.ErrNotSent) {
		return nodes, sent
	}
	now, err := c.Nodes(ctx, NodeFilter{Nodes: &nodes})
	if err != nil {
		return nodes, fault.Mark(sent, fault.ErrOutcomeUnknown)
	}
	if left := nodes.Difference(now.Where(done)); !left.IsEmpty() {
		return left, sent
	}
	return nodeset.Set{}, nil
}

// split divides the nodes into sets that each fit into one argument.
func split(nodes nodeset.Set) []nodeset.Set {
	if nodes.IsEmpty() {
		return nil
	}
	count := len(nodes.Hostlist())/maxList + 1
	if count == 1 || nodes.Len() == 1 {
		return []nodeset.Set{nodes}
	}
	room := (nodes.Len() + count - 1) / count
	first := nodes.Filter(func(string) bool { room--; return room >= 0 })
	return append(split(first), split(nodes.Difference(first))...)
}
