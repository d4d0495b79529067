package repair

import (
	"fmt"
	"iter"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
)

// An Outcome is where a repair has got with a node.
type Outcome string

// The outcomes.
const (
	Resumed Outcome = "resumed"
	// LeftDrained is a node that waits for a person. No later repair touches it.
	LeftDrained Outcome = "left drained"
	// LeftAlone is a node that keeps its reason.
	LeftAlone Outcome = "left alone"
	// Unfinished is a node on which the work has not begun, or was cut off.
	Unfinished Outcome = "unfinished"
)

// A Node is one node that was out of service.
type Node struct {
	Name string
	// Reason is the one that the node had in Slurm.
	Reason string
	// Found is what was amiss before any restart, the worst first. Beside the checks, the findings
	// come from "ssh", "bmc", "slurm", and a rung that has gone wrong.
	Found []check.Finding
	// Remaining is what was still amiss after the last restart.
	Remaining []check.Finding
	// First is set in a [Plan], for a node that would be worked on. It is empty if the node would
	// only be left drained.
	First Rung
	// Tried are the rungs that were begun, in order.
	Tried []Rung
	// Outcome is, in a [Plan], what would come of the node if it were certain already.
	Outcome Outcome
	// Why explains an outcome other than [Resumed].
	Why string
	// Ticket is only for a node that was left drained.
	Ticket Ticket
	// Err is nil for a node that was resumed, or that is not the repair's business.
	Err error
}

// A Result is what came of a repair.
type Result struct {
	// RunID names the run, or is empty if none began.
	RunID string
	// Nodes are in the order of their set.
	Nodes []Node
}

// Errors yields each node with its error. It leaves out the nodes that are not the repair's business.
func (r Result) Errors() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, n := range r.Nodes {
			isOthers := n.Outcome == LeftAlone && n.Err == nil
			if !isOthers && !yield(n.Name, n.Err) {
				return
			}
		}
	}
}

// ResultOf returns what came of a run of [provision.TaskRepair], as far as it has got.
func ResultOf(run provision.Run) Result {
	result := Result{RunID: run.ID}
	for _, n := range run.Nodes {
		result.Nodes = append(result.Nodes, nodeOf(n, chartOf(run.Facts[n.Name])))
	}
	return result
}

func nodeOf(n provision.RunNode, c chart) Node {
	node := Node{
		Name:      n.Name,
		Reason:    c.Reason,
		Found:     findingsOf(c.Found),
		Remaining: findingsOf(c.Remaining),
		Tried:     c.Tried,
		Why:       n.Detail,
		Ticket:    c.Ticket,
		Err:       n.Err,
	}
	switch {
	case n.State == provision.NodeBack:
		node.Outcome = Resumed
	case n.State == provision.NodeSkipped:
		node.Outcome = LeftAlone
		node.Why = strings.NewReplacer("left alone: ", "", "given back: ", "", stageVerdict+": ", "").Replace(n.Detail)
	case n.State == provision.NodeFailed && c.KeepsReason:
		node.Outcome = LeftAlone
	case n.State == provision.NodeFailed:
		node.Outcome = LeftDrained
		node.Why = strings.TrimPrefix(n.Detail, stageVerdict+": left drained: ")
	default:
		node.Outcome = Unfinished
		node.Why = strings.TrimSuffix(fmt.Sprintf("%s: %s", n.State, n.Stage), ": ")
	}
	return node
}

// maxEvidenceInReason keeps a reason readable in sinfo.
const maxEvidenceInReason = 100

// reasonOfLeftNode is [provision.Repair.FailReason]. The run puts the node's earlier reason behind it.
func reasonOfLeftNode(n provision.RunNode, facts map[string]string) string {
	c := chartOf(facts)
	if c.KeepsReason {
		return ""
	}
	why := "stopped at " + n.Stage
	if c.Next.Outcome == LeftDrained {
		why = fault.Excerpt(c.Next.Why, maxEvidenceInReason)
	}
	found := "nothing"
	if findings := c.lastFindings(); len(findings) > 0 {
		found = fault.Excerpt(findings[0].String(), maxEvidenceInReason)
	}
	tried := []string{string(CheckOnly)}
	for _, rung := range c.Tried {
		if rung != CheckOnly {
			tried = append(tried, string(rung))
		}
	}
	return fmt.Sprintf("%s %s; found %s; tried %s", leftPrefix, why, found, strings.Join(tried, ", "))
}

func setOf(nodes []Node) nodeset.Set {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return nodeset.OfValid(names...)
}
