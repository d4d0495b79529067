package journal

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Reinstall is the state that the journal of a reinstall adds up to.
type Reinstall struct {
	ReinstallHeader
	// Updated is the time of the last entry.
	Updated time.Time
	// Closed says that the process which began the run has ended in order.
	Closed bool
	// Aborted says that an abort has ended.
	Aborted bool
	// Live says that a process held the journal when it was read.
	Live bool
	// Custody says whose the run is.
	Custody Custody

	nodes   map[string]*ReinstallNode
	entries int
}

// A ReinstallNode is what the journal of a reinstall says of one node.
type ReinstallNode struct {
	// Stage is the last stage that was announced.
	Stage string
	// UndoableBegun is how many of the header's Undoable stages were announced.
	UndoableBegun int
	// Facts are what the stages have left for their undo.
	Facts map[string]string

	// InDoubt says that the irreversible stage may or may not have been sent.
	InDoubt bool
	// Committed says that the irreversible stage has succeeded.
	Committed bool
	// Undone says that the node's stages have been undone.
	Undone bool
	// Done says that the node has finished all stages.
	Done bool

	// FailedAt is the stage at which the node has failed, and Failure says why.
	FailedAt string
	Failure  Finding
}

// IsArmed reports whether the node may have stages in place that ought to be undone.
func (n *ReinstallNode) IsArmed() bool {
	return n.UndoableBegun > 0 && !n.Committed && !n.Undone && !n.Done
}

// NewReinstall returns the state of a reinstall that has only its header.
func NewReinstall(h ReinstallHeader) *Reinstall {
	r := &Reinstall{ReinstallHeader: h, Updated: h.Time, nodes: map[string]*ReinstallNode{}}
	r.Custody = Custody{Owner: h.Operator, Machine: h.Machine, Began: h.Time}
	for name := range h.Nodes.All() {
		r.nodes[name] = &ReinstallNode{}
	}
	return r
}

// Apply adds an entry to the state. It refuses an entry that makes no sense for this run.
func (r *Reinstall) Apply(e ReinstallEntry) error {
	r.entries++
	r.Updated = e.Time
	switch e.Event {
	case EventClose:
		r.Closed = true
		return nil
	case EventAbort:
		r.Aborted = true
		return nil
	default:
		return r.applyToNodes(e)
	}
}

func (r *Reinstall) applyToNodes(e ReinstallEntry) error {
	if e.Nodes.IsEmpty() {
		return fmt.Errorf("%q names no node", e.Event)
	}
	for name := range e.Nodes.All() {
		n := r.nodes[name]
		if n == nil {
			return fmt.Errorf("the run has no node %q", name)
		}
		if err := n.apply(e, r.Undoable); err != nil {
			return err
		}
		if facts, changed := e.Facts[name]; changed {
			n.Facts = maps.Clone(facts)
		}
	}
	return nil
}

func (n *ReinstallNode) apply(e ReinstallEntry, undoable []string) error {
	switch e.Event {
	case EventBegin:
		index := slices.Index(undoable, e.Stage)
		n.Stage = e.Stage
		n.UndoableBegun = max(n.UndoableBegun, index+1)
		// The only announced stage that cannot be undone is the irreversible one.
		n.InDoubt = index < 0
	case EventEnd:
		// The entry only brings facts.
	case EventUnsent:
		n.InDoubt = false
	case EventCommit:
		n.InDoubt = false
		n.Committed = true
	case EventUndone:
		n.Undone = true
	case EventDone:
		n.Done = true
	case EventFail:
		n.FailedAt = e.Stage
		n.Failure = e.Finding
	default:
		return fmt.Errorf("%q is no event of a reinstall", e.Event)
	}
	return nil
}

// Node returns the node with that name, or nil.
func (r *Reinstall) Node(name string) *ReinstallNode {
	return r.nodes[name]
}

// Where returns the names of the nodes that match.
func (r *Reinstall) Where(match func(*ReinstallNode) bool) nodeset.Set {
	return r.Nodes.Filter(func(name string) bool { return match(r.nodes[name]) })
}

// Armed returns the nodes that may have stages in place that ought to be undone.
func (r *Reinstall) Armed() nodeset.Set {
	return r.Where((*ReinstallNode).IsArmed)
}

// HasEnded reports whether the run's own process or an abort has done all that it could.
func (r *Reinstall) HasEnded() bool {
	return r.Closed || r.Aborted
}
