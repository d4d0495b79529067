package provision

import (
	"fmt"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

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
	// borrowed nodes are not the run's to drain or resume. Those that Slurm lists get the
	// run's id into their comment, and are tagged as long as it may be there.
	borrowed, tagged bool
	taken            bool // the drain or the tag is known to have arrived
	// exempted holds as long as the run's exemption of the node from power saving may be in place.
	exempted bool

	stage          string
	step           event // evBegin, evEnd or evUnsent: how far the stage is
	halted, undone bool
	facts          map[string]string

	then     NodeState // while it waits to be resumed
	unmarked bool      // while it waits for the reason of its failure
	finding  finding
}

func (n *runNode) underway() bool { return n.state == NodeDraining || n.state == NodeOut }

// held reports whether the run has yet to let go of the node.
func (n *runNode) held() bool { return n.underway() || n.unmarked || n.tagged || n.exempted }

func (n *runNode) unfinished() bool { return n.held() || n.state == NodePending }

func newRunState(h header) *runState {
	s := &runState{
		header:  h,
		byName:  map[string]*runNode{},
		counts:  map[NodeState]int{NodePending: h.Nodes.Len()},
		updated: h.Time,
	}
	for name := range h.Nodes.All() {
		s.byName[name] = &runNode{name: name, state: NodePending}
		s.nodes = append(s.nodes, s.byName[name])
	}
	return s
}

func (s *runState) apply(e entry) error {
	s.entries = s.entries + 1
	s.updated = e.Time
	switch n := s.byName[e.Node]; {
	case e.Event == evResume && e.Limits != nil:
		s.Options.RollingLimits = *e.Limits
		s.problem = ""
	case e.Event == evStop:
		s.problem = e.Text
	case e.Event == evAbort:
		s.aborted = true
		s.problem = ""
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
	working := n.state == NodeOut && n.then == ""
	leaves := e.State == NodePending || e.State == NodeBack || e.State == NodeSkipped
	switch {
	case e.Event == evDrain && n.state == NodePending:
		n.state = NodeDraining
		n.since = e.Time
	case e.Event == evBorrow && n.state == NodePending:
		n.state = NodeDraining
		n.since = e.Time
		n.borrowed = true
		n.tagged = !s.Unlisted.Contains(n.name)
		n.taken = s.Unlisted.Contains(n.name)
	case (e.Event == evDrained || e.Event == evTagged) && n.state == NodeDraining:
		n.taken = true
	case e.Event == evOut && n.state == NodeDraining:
		n.state = NodeOut
	case (e.Event == evBegin || e.Event == evEnd || e.Event == evUnsent) && working && slices.Contains(s.Stages, e.Stage):
		n.stage = e.Stage
		n.step = e.Event
		n.undone = false
	case e.Event == evHalt && working:
		n.halted = true
		n.finding = e.finding
	case e.Event == evUndone && working:
		n.undone = true
	case e.Event == evRelease && n.underway() && leaves:
		n.then = e.State
		n.finding = e.finding
	case e.Event == evSettle && !n.state.final() && leaves:
		*n = runNode{name: n.name, state: e.State, tagged: n.tagged, exempted: n.exempted, finding: e.finding}
	case e.Event == evFail && n.underway():
		*n = runNode{
			name:     n.name,
			state:    NodeFailed,
			stage:    e.Stage,
			tagged:   n.tagged,
			exempted: n.exempted,
			unmarked: !n.borrowed,
			finding:  e.finding,
		}
	case e.Event == evMarked && n.state == NodeFailed:
		n.unmarked = false
	case e.Event == evUntagged && !n.underway():
		n.tagged = false
	case e.Event == evExempt || e.Event == evUnexempt:
		n.exempted = e.Event == evExempt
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
	return n.stage != "" && !n.undone && n.then == "" && s.next(n) <= s.point() && s.next(n) < len(s.Stages)
}

func (s *runState) where(match func(*runNode) bool) nodeset.Set {
	return namesOf(those(s.nodes, match))
}

func those(nodes []*runNode, match func(*runNode) bool) []*runNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *runNode) bool { return !match(n) })
}

func namesOf(nodes []*runNode) nodeset.Set {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	return setOf(names)
}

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
	r := Run{
		ID:       s.ID,
		Operator: s.Operator,
		Started:  s.Time,
		Updated:  s.updated,
		Status:   s.status(live),
		Options:  s.Options,
	}
	if r.Status == RunStopped {
		r.Problem = s.problem
	}
	for _, n := range s.nodes {
		r.Nodes = append(r.Nodes, n.public())
	}
	return r
}
