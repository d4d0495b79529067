package slurm

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// PlanDrain plans to keep new jobs off the nodes. Running jobs go on. A node that is out of
// service for another reason keeps that one too, as in "power work (before: DIMM dead)", and
// [Client.PlanResume] puts it back. A node that is already drained for the reason is left
// [Unchanged]. For what a reason may be, see [CheckReason].
func (c *Client) PlanDrain(ctx context.Context, g change.Gate, nodes nodeset.Set, reason string) (*NodePlan, error) {
	return c.planDrain(ctx, g, nodes, drain{reason: reason})
}

// PlanDrainReplacing is like [Client.PlanDrain], but drops the earlier reasons. Only the reason
// of a rolling run that holds a node is kept, since the run's id guards that node.
func (c *Client) PlanDrainReplacing(
	ctx context.Context, g change.Gate, nodes nodeset.Set, reason string,
) (*NodePlan, error) {
	return c.planDrain(ctx, g, nodes, drain{reason: reason, replace: true})
}

func (c *Client) planDrain(ctx context.Context, g change.Gate, nodes nodeset.Set, d drain) (*NodePlan, error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (nodeWork, error) {
		if err := CheckReason(ctx, g, d.reason); err != nil {
			return nodeWork{}, err
		}
		chosen, all, err := c.requireListed(ctx, nodes)
		if err != nil {
			return nodeWork{}, err
		}
		// Slurm may have nodes that the gate does not know, and the reason must not read as those either.
		slurmNames := change.Gate{Known: all, Identify: g.Identify}
		if err := CheckReason(ctx, slurmNames, d.reason); err != nil {
			return nodeWork{}, err
		}
		work := c.planUpdates(chosen, d.goal)
		work.Notes = d.notes(chosen)
		return work, nil
	}
	return change.Prepare(ctx, g, change.Request{Verb: "drain", Reason: d.reason, Nodes: nodes}, prepare)
}

// A drain is what the operator has asked for.
type drain struct {
	reason string
	// replace drops the earlier reasons, except that of a rolling run.
	replace bool
}

// text returns the reason that a node is to have in Slurm.
func (d drain) text(n Node) string {
	reason := asLayer(d.reason)
	earlier := reasonToKeep(n)
	switch {
	case withoutRestartRemarks(earlier) == d.reason:
		return earlier
	case d.replace:
		return withEarlier(reason, runLayerOf(earlier))
	case slices.Contains(layersOf(earlier), reason):
		return earlier
	}
	return withEarlier(reason, earlier)
}

// goal is the [nodeGoal] of a drain.
func (d drain) goal(previewed, now Node) (NodeChange, error) {
	text := d.text(now)
	switch {
	case now.State.Has(Drain) && now.Reason.Text == text:
		return NodeChange{Effect: Unchanged, Reason: text}, nil
	case d.replace && hasNewReason(previewed, now):
		return NodeChange{}, errReasonChanged
	}
	return NodeChange{Effect: Changed, Reason: text}, nil
}

// notes returns what the preview says about the reason, the jobs and the earlier reasons.
func (d drain) notes(nodes Nodes) []string {
	var notes []string
	if written := asLayer(d.reason); written != d.reason {
		note := fmt.Sprintf(`the reason is written as %q, since "(before:" marks an earlier reason`, written)
		notes = append(notes, note)
	}
	busy := nodes.Where(func(n Node) bool { return n.State.RunsJobs() })
	if !busy.IsEmpty() {
		notes = append(notes, fmt.Sprintf("the jobs on %v run on until they end", busy))
	}
	return append(notes, nodes.notesOnReasons(d.note)...)
}

// note says what happens to the reason that the nodes share. It is empty if the reason stays.
func (d drain) note(nodes nodeset.Set, first Node) string {
	old := first.Reason.Text
	switch {
	case d.text(first) == old:
		return ""
	case d.replace && runLayerOf(old) != "":
		return fmt.Sprintf("this replaces the reason of %v, except for that of the rolling run: %s", nodes, old)
	case d.replace || reasonToKeep(first) == "":
		return fmt.Sprintf("this replaces the reason of %v: %s", nodes, old)
	}
	return fmt.Sprintf("this keeps the earlier reason of %v, which a resume puts back: %s", nodes, old)
}
