package provision

import (
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// journalVersion is that of the format: a header, and then an entry a line.
const journalVersion = 1

// A header is what was agreed to when a run began.
type header struct {
	Version  int            `json:"v"`
	ID       string         `json:"id"`
	Time     time.Time      `json:"time"`
	Cluster  string         `json:"cluster"`
	Operator string         `json:"operator"`
	Nodes    nodeset.Set    `json:"nodes"`
	Options  RollingOptions `json:"options"`
	Stages   []string       `json:"stages"`
	// Irreversible are those of the stages that are.
	Irreversible []string `json:"irreversible,omitempty"`
	// DrainedBefore has the reasons of the nodes that someone else had drained.
	DrainedBefore map[string]string `json:"drainedBefore,omitempty"`
	// Unlisted are the nodes that no scheduler knows.
	Unlisted nodeset.Set `json:"unlisted,omitzero"`
}

// An event is what an entry records. One that says "is to" precedes what it announces.
type event string

const (
	// Of a node, in their usual order.
	evDrain   event = "drain"   // it is to be drained
	evDrained event = "drained" // it has been
	evBorrow  event = "borrow"  // it is taken as it is: drained before, or unlisted
	evOut     event = "out"     // it is free, and its turn has come
	evBegin   event = "begin"   // a stage is to be run
	evEnd     event = "end"     // the stage succeeded
	evUnsent  event = "unsent"  // the stage never reached the node
	evHalt    event = "halt"    // the stage failed; what can be is to be undone
	evRelease event = "release" // it is to be resumed, and then be in State
	evSettle  event = "settle"  // it is in State, and no longer held
	evFail    event = "fail"    // it has failed, and is to get a reason that says so
	evMarked  event = "marked"  // it has that reason, or one of someone else

	// Of the run.
	evResume event = "resume"
	evStop   event = "stop"
	evAbort  event = "abort"
)

// An entry is a line of the journal.
type entry struct {
	Time  time.Time `json:"time"`
	Event event     `json:"event"`
	Node  string    `json:"node,omitempty"`
	Stage string    `json:"stage,omitempty"`
	State NodeState `json:"state,omitempty"`
	Text  string    `json:"text,omitempty"`
	// Exit is the class of the problem in Text, as its exit code.
	Exit int `json:"exit,omitempty"`
	// Facts replace the node's.
	Facts  map[string]string `json:"facts,omitempty"`
	Limits *RollingLimits    `json:"limits,omitempty"`
}

// because gives an entry a problem.
func (e entry) because(err error) entry {
	e.Text, e.Exit = err.Error(), min(fault.Of(err), fault.Unreachable).ExitCode()
	return e
}

func (e entry) class() fault.Class {
	for _, class := range []fault.Class{fault.OK, fault.Usage, fault.Unreachable} {
		if class.ExitCode() == e.Exit {
			return class
		}
	}
	return fault.Failed
}

// A runState is what a journal adds up to. A live run changes it only through apply, so
// it knows no more than one that is resumed.
type runState struct {
	header
	nodes   []*runNode
	byName  map[string]*runNode
	counts  map[NodeState]int
	entries int
	updated time.Time
	problem string
	aborted bool
}

type runNode struct {
	name  string
	state NodeState
	since time.Time // of the drain
	// borrowed nodes are not the run's to drain or resume. For the others, drained says
	// that the drain is known to have arrived.
	borrowed, drained bool

	stage  string
	step   event // evBegin, evEnd or evUnsent: how far the stage is
	halted bool
	facts  map[string]string

	then     NodeState // while it waits to be resumed
	unmarked bool      // while it waits for the reason of its failure
	detail   string
	class    fault.Class
}

// held reports whether the run has yet to let go of the node.
func (n *runNode) held() bool { return n.state == NodeDraining || n.state == NodeOut || n.unmarked }

func newRunState(h header) *runState {
	s := &runState{header: h, byName: map[string]*runNode{}, counts: map[NodeState]int{NodePending: h.Nodes.Len()}, updated: h.Time}
	for name := range h.Nodes.All() {
		s.byName[name] = &runNode{name: name, state: NodePending}
		s.nodes = append(s.nodes, s.byName[name])
	}
	return s
}

func (s *runState) apply(e entry) error {
	s.entries, s.updated = s.entries+1, e.Time
	switch n := s.byName[e.Node]; {
	case e.Event == evResume && e.Limits != nil:
		s.Options.RollingLimits, s.problem = *e.Limits, ""
	case e.Event == evStop:
		s.problem = e.Text
	case e.Event == evAbort:
		s.aborted, s.problem = true, ""
	case n == nil:
		return fmt.Errorf("the run has no node %q", e.Node)
	default:
		s.counts[n.state]--
		defer func() { s.counts[n.state]++ }()
		return s.move(n, e)
	}
	return nil
}

func (s *runState) move(n *runNode, e entry) error {
	working, leaves := n.state == NodeOut && n.then == "", e.State == NodePending || e.State == NodeBack || e.State == NodeSkipped
	switch {
	case (e.Event == evDrain || e.Event == evBorrow) && n.state == NodePending:
		n.state, n.since, n.borrowed = NodeDraining, e.Time, e.Event == evBorrow
	case e.Event == evDrained && n.state == NodeDraining:
		n.drained = true
	case e.Event == evOut && n.state == NodeDraining:
		n.state = NodeOut
	case (e.Event == evBegin || e.Event == evEnd || e.Event == evUnsent) && working && slices.Contains(s.Stages, e.Stage):
		n.stage, n.step = e.Stage, e.Event
	case e.Event == evHalt && working:
		n.halted, n.detail, n.class = true, e.Text, e.class()
	case e.Event == evRelease && n.held() && leaves:
		n.then, n.detail, n.class = e.State, e.Text, e.class()
	case e.Event == evSettle && !n.state.final() && leaves:
		*n = runNode{name: n.name, state: e.State, detail: e.Text, class: e.class()}
	case e.Event == evFail && n.held():
		*n = runNode{name: n.name, state: NodeFailed, stage: e.Stage, unmarked: !n.borrowed, detail: e.Text, class: max(e.class(), fault.Failed)}
	case e.Event == evMarked && n.state == NodeFailed:
		n.unmarked = false
	default:
		return fmt.Errorf("%q makes no sense for %s, which is %s", e.Event, n.name, n.state)
	}
	if e.Facts != nil {
		n.facts = e.Facts
	}
	return nil
}

// point is the index of the first irreversible stage, or the number of stages.
func (h header) point() int {
	if len(h.Irreversible) == 0 {
		return len(h.Stages)
	}
	return slices.Index(h.Stages, h.Irreversible[0])
}

// next is the index of the first stage that the node has not got through.
func (s *runState) next(n *runNode) int {
	if i := slices.Index(s.Stages, n.stage); n.step != evEnd {
		return max(i, 0)
	}
	return slices.Index(s.Stages, n.stage) + 1
}

// inDoubt reports whether the node's stage is irreversible, and may or may not have been sent.
func (s *runState) inDoubt(n *runNode) bool {
	return n.step == evBegin && slices.Contains(s.Irreversible, n.stage)
}

// touched reports whether anything irreversible may have been done to the node.
func (s *runState) touched(n *runNode) bool { return s.next(n) > s.point() || s.inDoubt(n) }

// needsUndo reports whether the node has begun stages, and is not past the point of no return.
func (s *runState) needsUndo(n *runNode) bool {
	return n.stage != "" && n.then == "" && s.next(n) <= s.point() && s.next(n) < len(s.Stages)
}

func (s *runState) where(match func(*runNode) bool) nodeset.Set {
	var names []string
	for _, n := range s.nodes {
		if match(n) {
			names = append(names, n.name)
		}
	}
	return setOf(names)
}

func (n *runNode) unfinished() bool { return n.held() || n.state == NodePending }

func (s *runState) status(live bool) RunStatus {
	switch {
	case live:
		return RunRunning
	case s.aborted && !slices.ContainsFunc(s.nodes, (*runNode).held):
		return RunAborted
	case !slices.ContainsFunc(s.nodes, (*runNode).unfinished):
		return RunFinished
	case s.problem != "":
		return RunStopped
	}
	return RunInterrupted
}

func (s *runState) public(live bool) Run {
	r := Run{ID: s.ID, Operator: s.Operator, Started: s.Time, Updated: s.updated, Status: s.status(live), Options: s.Options}
	if r.Status == RunStopped {
		r.Problem = s.problem
	}
	for _, n := range s.nodes {
		r.Nodes = append(r.Nodes, n.public())
	}
	return r
}
