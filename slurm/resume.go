package slurm

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// PlanResume plans to put nodes that are drained, down or waiting to reboot back into
// service. A node whose reason holds an earlier one, as [Client.PlanDrain] writes it, gets
// that reason back and is [StillDrained]. Nodes in service are left [Unchanged].
func (c *Client) PlanResume(ctx context.Context, g change.Gate, nodes nodeset.Set) (*NodePlan, error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (nodeWork, error) {
		chosen, _, err := c.requireListed(ctx, nodes)
		if err != nil {
			return nodeWork{}, err
		}
		work := c.planUpdates(chosen, resumeGoal)
		if spared := chosen.Where(isInService); !spared.IsEmpty() {
			work.Notes = []string{fmt.Sprintf("%v %s in service already", spared, plural(spared, "is", "are"))}
		}
		work.Notes = append(work.Notes, chosen.notesOnReasons(resumeNote)...)
		return work, nil
	}
	return change.Prepare(ctx, g, change.Request{Verb: "resume", Nodes: nodes}, prepare)
}

// isInService reports whether a resume has nothing to do for the node.
func isInService(n Node) bool { return !n.State.OutOfService() && !n.State.Has(RebootRequested) }

// resumeGoal is the [nodeGoal] of a resume.
func resumeGoal(previewed, now Node) (NodeChange, error) {
	if isInService(now) {
		return NodeChange{Effect: Unchanged}, nil // scontrol would fail for such a node
	}
	if hasNewReason(previewed, now) {
		return NodeChange{}, errReasonChanged
	}
	if _, earlier := cutEarlier(reasonToKeep(now)); earlier != "" {
		return NodeChange{Effect: StillDrained, Reason: earlier}, nil
	}
	return NodeChange{Effect: Changed}, nil
}

// resumeNote says what happens to the reason that the nodes share.
func resumeNote(nodes nodeset.Set, first Node) string {
	old := first.Reason.Text
	if _, earlier := cutEarlier(old); earlier != "" {
		stay := plural(nodes, "stays", "stay")
		return fmt.Sprintf("%v %s drained, and this puts back the earlier reason in: %s", nodes, stay, old)
	}
	if runLayer.MatchString(old) {
		return fmt.Sprintf("this takes %v from a run that may be working there, and clears the reason: %s", nodes, old)
	}
	return fmt.Sprintf("this clears the reason of %v: %s", nodes, old)
}
