package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A NodePlan is a planned drain or resume.
type NodePlan = change.Plan[fanout.Results[NodeChange]]

type nodeWork = change.Work[fanout.Results[NodeChange]]

// A NodeChange says what a drain or a resume has done to one node. It is zero after a failure.
type NodeChange struct {
	Effect Effect
	// Reason is the text that Slurm now has for the node. It is empty for a node in service.
	Reason string
}

// StillDrained is the effect of a resume that has put a node's earlier reason back.
const StillDrained Effect = "still drained"

// String returns the effect.
func (c NodeChange) String() string { return string(c.Effect) }

// errReasonChanged is the error of a node whose reason would be dropped although no preview has shown it.
var errReasonChanged = errors.New("someone has given it another reason since the preview; look again")

// PlanDrain plans to keep new jobs off the nodes. Running jobs go on. A node that is out of
// service for another reason keeps that one too, as in "power work (before: DIMM dead)", and
// [Client.PlanResume] puts it back. A node that is already drained for the reason is left
// [Unchanged]. For what a reason may be, see [CheckReason].
func (c *Client) PlanDrain(ctx context.Context, g change.Gate, nodes nodeset.Set, reason string) (*NodePlan, error) {
	return c.planDrain(ctx, g, nodes, drain{reason: reason})
}

// PlanDrainReplacing is like [Client.PlanDrain], but drops the earlier reasons. Only the reason
// of a rolling run that holds a node is kept, since the run's id guards that node.
func (c *Client) PlanDrainReplacing(ctx context.Context, g change.Gate, nodes nodeset.Set, reason string) (*NodePlan, error) {
	return c.planDrain(ctx, g, nodes, drain{reason: reason, replace: true})
}

func (c *Client) planDrain(ctx context.Context, g change.Gate, nodes nodeset.Set, d drain) (*NodePlan, error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (nodeWork, error) {
		if err := CheckReason(ctx, g, d.reason); err != nil {
			return nodeWork{}, err
		}
		chosen, all, err := c.exactly(ctx, nodes)
		if err != nil {
			return nodeWork{}, err
		}
		if err := CheckReason(ctx, change.Gate{Known: all, Identify: g.Identify}, d.reason); err != nil {
			return nodeWork{}, err
		}
		work := c.planUpdates(chosen, d.goal)
		work.Notes = d.notes(chosen)
		return work, nil
	}
	return change.Prepare(ctx, g, change.Request{Verb: "drain", Nodes: nodes}, prepare)
}

// A drain is what the operator has asked for.
type drain struct {
	reason  string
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

func (d drain) notes(nodes Nodes) []string {
	var notes []string
	if written := asLayer(d.reason); written != d.reason {
		notes = append(notes, fmt.Sprintf("the reason is written as %q, since \"(before:\" marks an earlier reason", written))
	}
	if busy := nodes.Where(func(n Node) bool { return n.State.RunsJobs() }); !busy.IsEmpty() {
		notes = append(notes, fmt.Sprintf("the jobs on %v run on until they end", busy))
	}
	return append(notes, nodes.notesOnReasons(d.note)...)
}

// note says what becomes of the reason that some nodes have, or is empty if nothing does.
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

// PlanResume plans to put nodes that are drained, down or waiting to reboot back into
// service. A node whose reason holds an earlier one, as [Client.PlanDrain] writes it, gets
// that reason back and is [StillDrained]. Nodes in service are left [Unchanged].
func (c *Client) PlanResume(ctx context.Context, g change.Gate, nodes nodeset.Set) (*NodePlan, error) {
	prepare := func(ctx context.Context, nodes nodeset.Set) (nodeWork, error) {
		chosen, _, err := c.exactly(ctx, nodes)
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

func isInService(n Node) bool { return !n.State.OutOfService() && !n.State.Has(RebootRequested) }

func resumeGoal(previewed, now Node) (NodeChange, error) {
	if isInService(now) {
		return NodeChange{Effect: Unchanged}, nil // scontrol would fail for it
	}
	if hasNewReason(previewed, now) {
		return NodeChange{}, errReasonChanged
	}
	if _, earlier := cutEarlier(reasonToKeep(now)); earlier != "" {
		return NodeChange{Effect: StillDrained, Reason: earlier}, nil
	}
	return NodeChange{Effect: Changed}, nil
}

func resumeNote(nodes nodeset.Set, first Node) string {
	old := first.Reason.Text
	if _, earlier := cutEarlier(old); earlier != "" {
		return fmt.Sprintf("%v %s drained, and this puts back the earlier reason in: %s", nodes, plural(nodes, "stays", "stay"), old)
	}
	if runLayer.MatchString(old) {
		return fmt.Sprintf("this takes %v from a run that may be working there, and clears the reason: %s", nodes, old)
	}
	return fmt.Sprintf("this clears the reason of %v: %s", nodes, old)
}

// hasNewReason reports whether a node has a reason that the preview did not show.
func hasNewReason(previewed, now Node) bool {
	reason := withoutRestartRemarks(reasonToKeep(now))
	return reason != "" && reason != withoutRestartRemarks(reasonToKeep(previewed))
}

// notesOnReasons returns a note for each reason that keeps some of the nodes out of service,
// the oldest first. Empty notes are left out.
func (nodes Nodes) notesOnReasons(note func(nodes nodeset.Set, first Node) string) []string {
	groups := nodes.group(func(n Node) (string, bool) {
		return n.Reason.Text, n.State.OutOfService() && n.Reason.Text != ""
	})
	slices.SortStableFunc(groups, func(a, b Nodes) int { return a[0].Reason.Time.Compare(b[0].Reason.Time) })
	var notes []string
	for _, group := range groups {
		if text := note(group.Set(), group[0]); text != "" {
			notes = append(notes, text)
		}
	}
	return notes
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
