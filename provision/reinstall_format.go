package provision

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// reinstallJournalVersion is the version of the journal of a reinstall that takes all its nodes at
// once. The format is a header and then an entry a line. It includes the events and the names of
// stages and facts, so a change to those needs a new version.
const reinstallJournalVersion = 1

// A reinstallHeader says what a reinstall set out to do.
type reinstallHeader struct {
	Version  int         `json:"v"`
	ID       string      `json:"id"`
	Time     time.Time   `json:"time"`
	Cluster  string      `json:"cluster"`
	Operator string      `json:"operator"`
	Nodes    nodeset.Set `json:"nodes"`
	// Undoable are the stages that can be taken back, in order.
	Undoable []string `json:"undoable"`
}

// The events that only a reinstall's journal has. It also uses evBegin, evEnd, evUnsent, evUndone,
// evFail and evAbort.
const (
	evCommit event = "commit" // the nodes have passed the point of no return
	evDone   event = "done"   // the nodes are through all stages
	evClose  event = "close"  // the process that began the run has nothing more to do
)

// A reinstallEntry is a line of the journal.
type reinstallEntry struct {
	Time  time.Time   `json:"time"`
	Event event       `json:"event"`
	Nodes nodeset.Set `json:"nodes,omitzero"`
	Stage string      `json:"stage,omitempty"`
	finding
	// Facts replace those of the nodes that they name.
	Facts map[string]map[string]string `json:"facts,omitempty"`
}

// A reinstallState is what the journal of a reinstall adds up to.
type reinstallState struct {
	reinstallHeader
	nodes   map[string]*reinstallNode
	entries int
	updated time.Time
	closed  bool
	aborted bool
}

type reinstallNode struct {
	// stage is the last stage that was begun, and undoable counts those of them that can be undone.
	stage    string
	undoable int
	facts    map[string]string

	inDoubt   bool // the irreversible stage may or may not have been sent
	committed bool
	undone    bool
	done      bool

	failedAt string
	failure  finding
}

// isArmed reports whether the node may have stages in place that ought to be undone.
func (n *reinstallNode) isArmed() bool {
	return n.undoable > 0 && !n.committed && !n.undone && !n.done
}

func newReinstallState(h reinstallHeader) *reinstallState {
	s := &reinstallState{reinstallHeader: h, nodes: map[string]*reinstallNode{}, updated: h.Time}
	for name := range h.Nodes.All() {
		s.nodes[name] = &reinstallNode{}
	}
	return s
}

func (s *reinstallState) apply(e reinstallEntry) error {
	s.entries++
	s.updated = e.Time
	switch e.Event {
	case evClose:
		s.closed = true
		return nil
	case evAbort:
		s.aborted = true
		return nil
	}
	if e.Nodes.IsEmpty() {
		return fmt.Errorf("%q names no node", e.Event)
	}
	for name := range e.Nodes.All() {
		n := s.nodes[name]
		if n == nil {
			return fmt.Errorf("the run has no node %q", name)
		}
		if err := s.move(n, e); err != nil {
			return err
		}
		if facts, changed := e.Facts[name]; changed {
			n.facts = maps.Clone(facts)
		}
	}
	return nil
}

func (s *reinstallState) move(n *reinstallNode, e reinstallEntry) error {
	switch e.Event {
	case evBegin:
		index := slices.Index(s.Undoable, e.Stage)
		n.stage = e.Stage
		n.undoable = max(n.undoable, index+1)
		n.inDoubt = index < 0 // the only other stage that is announced is the irreversible one
	case evEnd: // which only brings facts
	case evUnsent:
		n.inDoubt = false
	case evCommit:
		n.inDoubt = false
		n.committed = true
	case evUndone:
		n.undone = true
	case evDone:
		n.done = true
	case evFail:
		n.failedAt = e.Stage
		n.failure = e.finding
	default:
		return fmt.Errorf("%q is no event of a reinstall", e.Event)
	}
	return nil
}

func (s *reinstallState) where(match func(*reinstallNode) bool) nodeset.Set {
	return s.Nodes.Filter(func(name string) bool { return match(s.nodes[name]) })
}

func (s *reinstallState) armed() nodeset.Set { return s.where((*reinstallNode).isArmed) }

func (s *reinstallState) status(live bool) RunStatus {
	ended := s.closed || s.aborted
	switch {
	case live:
		return RunRunning
	case ended && !s.armed().IsEmpty():
		return RunStopped
	case s.aborted:
		return RunAborted
	case s.closed:
		return RunFinished
	}
	return RunInterrupted
}

func (s *reinstallState) public(live bool) Run {
	run := Run{
		ID:        s.ID,
		Operator:  s.Operator,
		Started:   s.Time,
		Updated:   s.updated,
		Status:    s.status(live),
		Options:   RollingOptions{Task: TaskReinstall},
		AllAtOnce: true,
	}
	if run.Status == RunStopped {
		run.Problem = fmt.Sprintf("%v could not be disarmed", s.armed())
	}
	for name := range s.Nodes.All() {
		shown := s.asRunNode(s.nodes[name])
		shown.name = name
		run.Nodes = append(run.Nodes, shown.public())
	}
	return run
}

// asRunNode describes a node in the terms of a rolling run.
func (s *reinstallState) asRunNode(n *reinstallNode) runNode {
	switch {
	case n.done:
		return runNode{state: NodeBack}
	case n.isArmed():
		return runNode{state: NodeOut, stage: n.stage, finding: finding{Text: "it may be armed"}}
	case n.failedAt != "":
		return runNode{state: NodeFailed, stage: n.failedAt, finding: n.failure}
	case n.committed:
		return runNode{state: NodeOut, stage: n.stage, finding: finding{Text: "it was reset"}}
	case n.undone && n.inDoubt:
		text := "it was disarmed, but may have been reset before"
		return runNode{state: NodeFailed, stage: n.stage, finding: finding{Text: text, Unknown: true}}
	case n.undone && n.undoable > 0:
		return runNode{state: NodeSkipped, finding: finding{Text: "it was disarmed, and not reset"}}
	case s.closed || s.aborted:
		return runNode{state: NodeSkipped, finding: finding{Text: "it was not touched"}}
	}
	return runNode{state: NodePending}
}

// replayReinstall refuses a journal with a damaged line, since what that line hid may be a reset.
func (j Journals) replayReinstall(id string, lines [][]byte) (*reinstallState, error) {
	if len(lines) == 0 { // a run that died within its header had sent nothing
		return nil, noSuchRun(id)
	}
	path := j.reinstallPath(id)
	if version := versionOf(lines[0]); version > reinstallJournalVersion {
		return nil, newerJournal(path, version, reinstallJournalVersion)
	}
	var h reinstallHeader
	err := decodeLine(lines[0], &h)
	if err != nil || h.Version != reinstallJournalVersion || h.ID != id {
		return nil, damagedReinstall(path, 1, cmp.Or(err, errors.New("it is not the header of this run")))
	}
	if h.Cluster != j.Cluster {
		return nil, j.otherCluster(id, h.Cluster)
	}
	s := newReinstallState(h)
	for i, line := range lines[1:] {
		var e reinstallEntry
		err := decodeLine(line, &e)
		if err == nil {
			err = s.apply(e)
		}
		if err != nil {
			return nil, damagedReinstall(path, i+2, err)
		}
	}
	return s, nil
}
