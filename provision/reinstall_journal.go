package provision

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// reinstallSuffix ends the name of the journal of a reinstall that takes all its nodes at once.
const reinstallSuffix = ".reinstall" + journalSuffix

func (j Journals) reinstallPath(id string) string { return filepath.Join(j.Dir, id+reinstallSuffix) }

// isReinstall reports whether a run is such a reinstall, and not a rolling run.
func (j Journals) isReinstall(id string) bool {
	id = strings.ToLower(id)
	if j.Dir == "" || !runID.MatchString(id) {
		return false
	}
	_, err := os.Lstat(j.reinstallPath(id))
	return err == nil
}

func (j Journals) readReinstall(id string) (_ *reinstallState, live bool, _ error) {
	id = strings.ToLower(id)
	if !j.isReinstall(id) {
		return nil, false, noSuchRun(id)
	}
	lines, live, err := statefile.ReadLog(j.reinstallPath(id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, fault.Wrap(fault.Usage, err)
	}
	s, err := j.replayReinstall(id, lines)
	return s, live, err
}

// eachReinstall visits the journals of reinstalls. Its error names those that cannot be read.
func (j Journals) eachReinstall(visit func(s *reinstallState, live bool)) error {
	return j.eachID(reinstallSuffix, func(id string) error {
		s, live, err := j.readReinstall(id)
		if err == nil {
			visit(s, live)
		}
		return err
	})
}

func damagedReinstall(path string, line int, cause error) error {
	return fault.Errorf(fault.Usage, "line %d of %s is damaged (%v); to find the nodes that are armed, see: clusterctl node status",
		line, path, cause)
}

// armedElsewhere refuses nodes that a running reinstall has armed, since either run could disarm
// them under the other. It returns notes on the nodes that a dead reinstall has left armed.
func (j Journals) armedElsewhere(nodes nodeset.Set) (notes []string, refusal error) {
	// A journal that cannot be read stops no reinstall. The list of runs reports it.
	_ = j.eachReinstall(func(s *reinstallState, live bool) {
		armed := s.armed()
		switch {
		case armed.Intersect(nodes).IsEmpty():
		case live:
			refusal = fault.Errorf(fault.Usage, "refused: run %s, which is running, has armed %v; wait for it, or leave those out",
				s.ID, armed.Intersect(nodes))
		default:
			notes = append(notes, fmt.Sprintf("run %s was cut off, and may have left %v armed; %s", s.ID, armed, abortHint(s.ID)))
		}
	})
	return notes, refusal
}

func abortHint(id string) string {
	return "to disarm and put the host keys back, run: clusterctl provision abort " + id
}

// A reinstallJournal records a reinstall as it goes. It is safe for concurrent use. A nil journal
// records nothing, which suits a rolling run and any other workflow.
type reinstallJournal struct {
	journals Journals

	writing sync.Mutex
	log     *statefile.Log // nil if the journal is kept only in memory
	broken  error

	// reading guards state. It is never held while the disk is waited for.
	reading sync.Mutex
	state   *reinstallState
}

// startReinstall makes the journal of a workflow that is about to run, and holds it.
func (j Journals) startReinstall(p *preparedWorkflow) (*reinstallJournal, error) {
	h := reinstallHeader{
		Version:  reinstallJournalVersion,
		ID:       newRunID(),
		Time:     time.Now().UTC(),
		Cluster:  j.Cluster,
		Operator: j.Operator,
		Nodes:    p.nodes,
	}
	for i, step := range p.steps[:p.point] {
		if step.Undo != nil {
			h.Undoable = append(h.Undoable, p.stages[i].Name)
		}
	}
	journal := &reinstallJournal{journals: j, state: newReinstallState(h)}
	if j.Dir == "" {
		return journal, nil
	}
	// Another run may have started while the question waited.
	if _, err := j.armedElsewhere(p.nodes); err != nil {
		return nil, err
	}
	log, err := j.createLog(j.reinstallPath(h.ID), h)
	if err != nil {
		return nil, err
	}
	journal.log = log
	return journal, nil
}

// announce records that a stage is about to be sent. If it fails, the stage must not be sent.
func (j *reinstallJournal) announce(stage string, nodes []*Node) error {
	if j == nil {
		return nil
	}
	e := reinstallEntry{Event: evBegin, Stage: stage, Nodes: Names(nodes), Facts: j.changedFacts(nodes)}
	if err := j.write(e); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	j.apply(e)
	return nil
}

// changedFacts returns the facts of the nodes of which the journal has other ones.
func (j *reinstallJournal) changedFacts(nodes []*Node) map[string]map[string]string {
	j.reading.Lock()
	defer j.reading.Unlock()
	changed := map[string]map[string]string{}
	for _, n := range nodes {
		if !maps.Equal(n.Facts, j.state.nodes[n.Name].facts) {
			changed[n.Name] = n.Facts
		}
	}
	return changed
}

// noteFacts records the facts that a stage has left for its undo, if there are new ones.
func (j *reinstallJournal) noteFacts(stage string, nodes []*Node) {
	if j == nil {
		return
	}
	if facts := j.changedFacts(nodes); len(facts) > 0 {
		j.note(reinstallEntry{Event: evEnd, Stage: stage, Nodes: Names(nodes), Facts: facts})
	}
}

// note records what has happened to some nodes. A failure stops nothing that is under way, least
// of all an undo. It keeps any further stage from being announced, and close returns it.
func (j *reinstallJournal) note(entries ...reinstallEntry) {
	if j == nil || len(entries) == 0 {
		return
	}
	j.apply(entries...)
	_ = j.write(entries...)
}

// noteNodes is note for an event that concerns a set of nodes, which may be empty.
func (j *reinstallJournal) noteNodes(what event, nodes nodeset.Set) {
	if !nodes.IsEmpty() {
		j.note(reinstallEntry{Event: what, Nodes: nodes})
	}
}

// noteReset records what came of the irreversible stage. Without an entry the node stays in doubt.
func (j *reinstallJournal) noteReset(n *Node, err error) {
	switch {
	case err == nil:
		j.noteNodes(evCommit, Names([]*Node{n}))
	case errors.Is(fault.Delivery(err), fault.ErrNotSent):
		j.noteNodes(evUnsent, Names([]*Node{n}))
	}
}

func (j *reinstallJournal) apply(entries ...reinstallEntry) {
	j.reading.Lock()
	defer j.reading.Unlock()
	for _, e := range entries {
		e.Time = time.Now().UTC()
		_ = j.state.apply(e) // only an entry from the disk can be invalid
	}
}

// write tries even after a failure, since a disk that was full may have room again.
func (j *reinstallJournal) write(entries ...reinstallEntry) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.log == nil {
		return j.broken
	}
	lines := make([][]byte, len(entries))
	for i, e := range entries {
		e.Time = time.Now().UTC()
		lines[i], _ = json.Marshal(e) // it holds nothing that can fail
	}
	if j.broken != nil && entries[0].Event == evBegin {
		return j.broken
	}
	err := j.journals.write(func() error { return j.log.Append(lines...) })
	if err != nil && j.broken == nil {
		j.broken = errUnwritable(err)
	}
	return j.broken
}

func errUnwritable(cause error) error {
	return fault.Errorf(fault.Failed, "the journal cannot be written: %w", cause)
}

// armed returns the nodes that may be armed now.
func (j *reinstallJournal) armed() nodeset.Set {
	j.reading.Lock()
	defer j.reading.Unlock()
	return j.state.armed()
}

// leftArmed names the nodes that may be armed now and says how to disarm them, or returns nothing.
func (j *reinstallJournal) leftArmed(booter Booter) string {
	armed := j.armed()
	if armed.IsEmpty() {
		return ""
	}
	remedy := abortHint(j.state.ID)
	if j.log == nil {
		remedy = "to disarm, run: " + DisarmCommands(armed, booter)
	}
	return fmt.Sprintf("%v may still be armed for a reinstall; %s", armed, remedy)
}

// close lets go of the journal. It returns the first error of a write.
func (j *reinstallJournal) close() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.log != nil {
		_ = j.log.Close() // every line is on the disk already
	}
	return j.broken
}
