package journal

import (
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Rolling is the state that the journal of a rolling run adds up to. A running process changes
// the state only through Apply, so it knows no more than a process that resumes the run.
type Rolling struct {
	Header
	// NodeList has every node, in the order of the header's set.
	NodeList Nodes
	// Updated is the time of the last entry.
	Updated time.Time
	// Problem says why the run has stopped by itself, if it has.
	Problem string
	// Aborted says that an abort has begun.
	Aborted bool
	// Live says that a process held the journal when it was read.
	Live bool
	// Custody says whose the run is.
	Custody Custody

	byName  map[string]*Node
	counts  map[State]int
	entries int
}

// NewRolling returns the state of a run that has only its header.
func NewRolling(h Header) *Rolling {
	r := &Rolling{
		Header:  h,
		Updated: h.Time,
		Custody: Custody{Owner: h.Operator, Machine: h.Machine, Began: h.Time},
		byName:  map[string]*Node{},
		counts:  map[State]int{Pending: h.Nodes.Len()},
	}
	for name := range h.Nodes.All() {
		n := &Node{Name: name, State: Pending, Facts: h.Facts[name]}
		r.byName[name] = n
		r.NodeList = append(r.NodeList, n)
	}
	return r
}

// Apply adds an entry to the state. It refuses an entry that makes no sense at this point.
func (r *Rolling) Apply(e Entry) error {
	r.entries++
	r.Updated = e.Time
	switch {
	case e.Event == EventResume && e.Limits != nil:
		r.Options.Limits = *e.Limits
		r.Problem = ""
	case e.Event == EventStop:
		r.Problem = e.Text
	case e.Event == EventAbort:
		r.Aborted = true
		r.Problem = ""
	default:
		return r.applyToNode(e)
	}
	return nil
}

func (r *Rolling) applyToNode(e Entry) error {
	n := r.byName[e.Node]
	if n == nil {
		return fmt.Errorf("the run has no node %q", e.Node)
	}
	r.counts[n.State]--
	err := n.apply(e, &r.Header)
	r.counts[n.State]++
	return err
}

// Node returns the node with that name, or nil.
func (r *Rolling) Node(name string) *Node {
	return r.byName[name]
}

// Count returns the number of nodes that are in a state.
func (r *Rolling) Count(state State) int {
	return r.counts[state]
}

// Where returns the names of the nodes that match.
func (r *Rolling) Where(match func(*Node) bool) nodeset.Set {
	return r.NodeList.Filter(match).Set()
}

// NextStage returns the position of the first stage that the node has not finished.
func (r *Rolling) NextStage(n *Node) int {
	current := r.StageIndex(n.Stage)
	if n.stageEvent == EventEnd {
		return current + 1
	}
	return max(current, 0)
}

// HasStagesLeft reports whether there is a stage that the node has not finished.
func (r *Rolling) HasStagesLeft(n *Node) bool {
	return r.NextStage(n) < len(r.Stages)
}

// PartOf returns the part in which the node is, or that it has just finished.
func (r *Rolling) PartOf(n *Node) Part {
	return r.PartAt(max(r.StageIndex(n.Stage), 0))
}

// RestartStage returns the position of the stage with which the work on the node goes on. A node that
// is short of a point of no return starts its part again, since its stages have been undone.
func (r *Rolling) RestartStage(n *Node) int {
	part := r.PartOf(n)
	if next := r.NextStage(n); r.IsCommitted(n) || next == part.To {
		return next
	}
	return part.From
}

// IsCommitted reports whether the node has finished the first irreversible stage of its part.
func (r *Rolling) IsCommitted(n *Node) bool {
	return r.NextStage(n) > r.PartOf(n).PointOfNoReturn
}

// IsInDoubt reports whether the node's stage is irreversible, and may or may not have been sent.
func (r *Rolling) IsInDoubt(n *Node) bool {
	return n.stageEvent == EventBegin && slices.Contains(r.Irreversible, n.Stage)
}

// IsTouched reports whether anything irreversible may have been done to the node.
func (r *Rolling) IsTouched(n *Node) bool {
	return n.changed || r.IsCommitted(n) || r.IsInDoubt(n)
}

// NeedsUndo reports whether the node has stages in place that can still be taken back.
func (r *Rolling) NeedsUndo(n *Node) bool {
	hasBegun := n.Stage != "" && !n.undone
	return hasBegun && !n.IsReleasing() && !r.IsCommitted(n) && r.NextStage(n) < r.PartOf(n).To
}
