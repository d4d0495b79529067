package change

import (
	"iter"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An Outcome is what came of a change for a node.
type Outcome string

// The outcomes. The last three have the texts of the marks that [fault.Delivery] returns.
const (
	OK       Outcome = "ok"
	Failed   Outcome = "failed"
	NotSent  Outcome = "not sent"
	NotTried Outcome = "not tried"
	Unknown  Outcome = "outcome unknown"
)

// OutcomeOf says what a node's error means for a change to that node.
func OutcomeOf(err error) Outcome {
	if mark := fault.Delivery(err); mark != nil {
		return Outcome(mark.Error())
	}
	switch fault.Of(err) {
	case fault.OK:
		return OK
	case fault.Unreachable, fault.Interrupted:
		return Unknown
	default:
		return Failed
	}
}

// nodeErrors is a result that has an error, or nil, for each node.
type nodeErrors interface {
	Errors() iter.Seq2[string, error]
}

// nodesByOutcome sorts the nodes by what [Work.Do] returned. A node of which the result
// says nothing has the outcome of err.
func nodesByOutcome(nodes nodeset.Set, result any, err error) map[Outcome]nodeset.Set {
	overall := OutcomeOf(err)
	perNode, ok := result.(nodeErrors)
	if !ok || nodes.IsEmpty() {
		return map[Outcome]nodeset.Set{overall: nodes}
	}

	outcomes := map[string]Outcome{}
	for node, err := range perNode.Errors() {
		outcomes[node] = OutcomeOf(err)
	}
	groups := nodeset.GroupBy(nodes, func(node string) Outcome {
		if outcome, known := outcomes[node]; known {
			return outcome
		}
		return overall
	})
	sets := make(map[Outcome]nodeset.Set, len(groups))
	for _, group := range groups {
		sets[group.Key] = group.Nodes
	}
	return sets
}
