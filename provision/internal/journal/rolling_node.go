package journal

import (
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Node is what the journal of a rolling run says of one node.
type Node struct {
	// Name is never written again, so any goroutine may read it.
	Name  string
	State State
	Work

	// Tagged says that the run's id may be in the node's comment, or in front of its reason.
	Tagged bool
	// Exempted says that the run's exemption of the node from power saving may be in place.
	Exempted bool

	// Facts are what the stages have left for each other.
	Facts map[string]string
	// Finding says why the node has halted, has failed or was skipped.
	Finding Finding
}

// Work says how far the run has got with a node since it took the node.
type Work struct {
	// Since is when the run drained or took the node.
	Since time.Time
	// TakenAsIs says that the node is not the run's to drain or resume.
	TakenAsIs bool
	// Confirmed says that the drain or the tag is known to have arrived.
	Confirmed bool

	// Stage is the last stage that was begun, or the stage at which the node has failed.
	Stage string
	// stageEvent says how far that stage is: EventBegin, EventEnd or EventUnsent.
	stageEvent Event
	// changed says that an irreversible stage has succeeded.
	changed bool
	// Halted says that the stage has failed.
	Halted bool
	// undone says that the node's stages have been undone.
	undone bool

	// ReleaseAs is set while the node waits to be resumed. It is the state that follows.
	ReleaseAs State
	// NeedsFailReason says that the node waits for the reason that names its failure.
	NeedsFailReason bool
}

// IsPending reports whether the run has yet to take the node.
func (n *Node) IsPending() bool {
	return n.State == Pending
}

// HasFailed reports whether the node has ended as failed.
func (n *Node) HasFailed() bool {
	return n.State == Failed
}

// IsUnderway reports whether the node is draining or out.
func (n *Node) IsUnderway() bool {
	return n.State == Draining || n.State == Out
}

// IsReleasing reports whether the node waits to be resumed.
func (n *Node) IsReleasing() bool {
	return n.ReleaseAs != ""
}

// IsInStages reports whether the node is out, and the work on it has not ended.
func (n *Node) IsInStages() bool {
	return n.State == Out && !n.IsReleasing()
}

// IsHeld reports whether the run has yet to let go of the node.
func (n *Node) IsHeld() bool {
	return n.IsUnderway() || n.NeedsFailReason || n.Tagged || n.Exempted
}

// IsUnfinished reports whether the run holds the node, or has yet to take it.
func (n *Node) IsUnfinished() bool {
	return n.IsHeld() || n.IsPending()
}

// accepts reports whether an entry makes sense for the node as it is now.
func (n *Node) accepts(e Entry, h *Header) bool {
	canEndSo := e.State == Pending || e.State == Back || e.State == Skipped
	switch e.Event {
	case EventDrain, EventTakeAsIs:
		return n.State == Pending
	case EventDrained, EventTagged, EventOut:
		return n.State == Draining
	case EventBegin, EventEnd, EventUnsent:
		return n.IsInStages() && slices.Contains(h.Stages, e.Stage)
	case EventHalt, EventUndone:
		return n.IsInStages()
	case EventRelease:
		return n.IsUnderway() && canEndSo
	case EventSettle:
		return !n.State.IsFinal() && canEndSo
	case EventFail:
		return n.IsUnderway()
	case EventMarked:
		return n.State == Failed
	case EventUntagged:
		return !n.IsUnderway()
	case EventExempt, EventUnexempt:
		return true
	default:
		return false
	}
}

// apply changes the node as an entry says.
func (n *Node) apply(e Entry, h *Header) error {
	if !n.accepts(e, h) {
		return fmt.Errorf("%q makes no sense for %s, which is %s", e.Event, n.Name, n.State)
	}
	switch e.Event {
	case EventDrain:
		n.State = Draining
		n.Since = e.Time
	case EventTakeAsIs:
		unlisted := h.Unlisted.Contains(n.Name)
		n.State = Draining
		n.Since = e.Time
		n.TakenAsIs = true
		n.Tagged = !unlisted
		n.Confirmed = unlisted
	case EventDrained, EventTagged:
		n.Confirmed = true
	case EventOut:
		n.State = Out
	case EventBegin, EventEnd, EventUnsent:
		n.Stage = e.Stage
		n.stageEvent = e.Event
		n.undone = false
		if e.Event == EventEnd && slices.Contains(h.Irreversible, e.Stage) {
			n.changed = true
		}
	case EventHalt:
		n.Halted = true
		n.Finding = e.Finding
	case EventUndone:
		n.undone = true
	case EventRelease:
		n.ReleaseAs = e.State
		n.Finding = e.Finding
	case EventSettle:
		n.endWork(e.State, e.Finding, h)
	case EventFail:
		hasOwnDrain := !n.TakenAsIs
		n.endWork(Failed, e.Finding, h)
		n.Stage = e.Stage
		n.NeedsFailReason = hasOwnDrain
	case EventMarked:
		n.NeedsFailReason = false
	case EventUntagged:
		n.Tagged = false
	case EventExempt:
		n.Exempted = true
	case EventUnexempt:
		n.Exempted = false
	default: // accepts has refused any other event
	}
	if e.Facts != nil {
		n.Facts = e.Facts
	}
	return nil
}

// endWork forgets all about the work on the node, except what the run has yet to take back.
// A node that has come to its end keeps its facts, which say what was found.
func (n *Node) endWork(state State, finding Finding, h *Header) {
	n.State = state
	n.Work = Work{}
	n.Finding = finding
	if !state.IsFinal() {
		n.Facts = h.Facts[n.Name]
	}
}

// Nodes are some nodes of a rolling run.
type Nodes []*Node

// Filter returns the nodes that match, in a new slice.
func (nodes Nodes) Filter(match func(*Node) bool) Nodes {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return !match(n) })
}

// Any reports whether one of the nodes matches.
func (nodes Nodes) Any(match func(*Node) bool) bool {
	return slices.ContainsFunc(nodes, match)
}

// Set returns the names of the nodes.
func (nodes Nodes) Set() nodeset.Set {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return nodeset.OfValid(names...)
}

// Entries returns an entry with the event for each of the nodes.
func (nodes Nodes) Entries(event Event) []Entry {
	entries := make([]Entry, len(nodes))
	for i, n := range nodes {
		entries[i] = n.Entry(event)
	}
	return entries
}

// Entry returns an entry that records an event of the node.
func (n *Node) Entry(event Event) Entry {
	return Entry{Event: event, Node: n.Name}
}

// ReleaseEntry returns the entry which announces that the node is to be resumed, and then be in a state.
func (n *Node) ReleaseEntry(state State, why Finding) Entry {
	return Entry{Event: EventRelease, Node: n.Name, State: state, Finding: why}
}

// SettleEntry returns the entry which says that the node is in a state.
func (n *Node) SettleEntry(state State, why Finding) Entry {
	return Entry{Event: EventSettle, Node: n.Name, State: state, Finding: why}
}

// ReleasedEntry returns the entry which says that the announced release of the node is complete.
func (n *Node) ReleasedEntry() Entry {
	return n.SettleEntry(n.ReleaseAs, n.Finding)
}

// FailEntry returns the entry which says that the node has failed at a stage.
func (n *Node) FailEntry(stage string, why Finding) Entry {
	return Entry{Event: EventFail, Node: n.Name, Stage: stage, Finding: why}
}
