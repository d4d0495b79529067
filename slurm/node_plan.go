package slurm

import (
	"context"
	"errors"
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

// errReasonChanged is the error of a node that would lose a reason which the preview did not show.
var errReasonChanged = errors.New("someone has given it another reason since the preview; look again")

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

// requireListed returns the named nodes, and the names of all nodes of Slurm. It refuses a name
// that Slurm does not list as a node. scontrol would expand ALL or the name of a NodeSet, and
// for an unknown name it would fail only after changing the other nodes.
func (c *Client) requireListed(ctx context.Context, nodes nodeset.Set) (chosen Nodes, all nodeset.Set, err error) {
	listed, err := c.Nodes(ctx, NodeFilter{})
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	all = listed.Set()
	if unlisted := nodes.Difference(all); !unlisted.IsEmpty() {
		const remedy = "name each node as sinfo does, and not as ALL, a NodeSet or a partition"
		return nil, all, fault.Errorf(fault.Usage, "refused: Slurm lists no node %v; %s", unlisted, remedy)
	}
	for _, n := range listed {
		if nodes.Contains(n.Name) {
			chosen = append(chosen, n)
		}
	}
	return chosen, all, nil
}
