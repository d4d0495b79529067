package provision

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// A reinstallJournal records a reinstall of all nodes at once, as it goes. It is safe for concurrent
// use. A nil journal records nothing, which suits a rolling run and any other workflow.
type reinstallJournal struct {
	// fileMu guards writeErr and the writes to file.
	fileMu sync.Mutex
	// file is nil if the journal is kept only in memory.
	file *journal.File[journal.ReinstallEntry]
	// writeErr is the error of the first write that has failed.
	writeErr error

	// stateMu guards state. It is never held during a write, so that a slow disk cannot hold up the
	// message about armed nodes.
	stateMu sync.Mutex
	state   *journal.Reinstall
}

// startReinstall makes the journal of a workflow that is about to run, and holds it.
func (j Journals) startReinstall(p *preparedWorkflow, note string) (*reinstallJournal, error) {
	header := journal.ReinstallHeader{
		Version:  journal.ReinstallVersion,
		ID:       journal.NewID(),
		Time:     time.Now().UTC(),
		Cluster:  j.Cluster,
		Operator: j.Operator,
		Machine:  journal.MachineName(),
		Note:     note,
		Nodes:    p.nodes,
	}
	for i, stage := range p.stages {
		if p.isUndoable(i) {
			header.Undoable = append(header.Undoable, stage.Name)
		}
	}
	state := journal.NewReinstall(header)
	if !j.hasPlace() {
		return &reinstallJournal{state: state}, nil
	}
	// Another run may have started while the question waited for its answer.
	if _, err := j.checkOtherReinstalls(p.nodes); err != nil {
		return nil, err
	}
	file, err := j.store().CreateReinstall(header)
	if err != nil {
		return nil, err
	}
	return &reinstallJournal{file: file, state: state}, nil
}

// attach has a workflow record its steps here, and send them only while the run is this process's. The
// context ends if the run is taken over.
func (j *reinstallJournal) attach(ctx context.Context, p *preparedWorkflow) (context.Context, context.CancelCauseFunc) {
	p.journal = j
	if j.file == nil {
		return context.WithCancelCause(ctx)
	}
	p.addReinstallFences(j.file)
	return j.file.WhileOwned(ctx)
}

// takenOver returns [ErrTakenOver] if another process has the run now, and otherwise nil.
func (j *reinstallJournal) takenOver() error {
	if j.file == nil {
		return nil
	}
	return j.file.TakenOver()
}

// announce records that a stage is about to be sent. If announce fails, the stage must not be sent.
func (j *reinstallJournal) announce(stage string, nodes []*Node) error {
	if j == nil {
		return nil
	}
	entry := journal.ReinstallEntry{
		Time:  time.Now().UTC(),
		Event: journal.EventBegin,
		Stage: stage,
		Nodes: Names(nodes),
		Facts: j.changedFacts(nodes),
	}
	if err := j.writeAnnouncement(entry); err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	j.apply(entry)
	return nil
}

// changedFacts returns the facts of those nodes for which the journal has other facts.
func (j *reinstallJournal) changedFacts(nodes []*Node) map[string]map[string]string {
	j.stateMu.Lock()
	defer j.stateMu.Unlock()
	changed := map[string]map[string]string{}
	for _, n := range nodes {
		if !maps.Equal(n.Facts, j.state.Node(n.Name).Facts) {
			changed[n.Name] = n.Facts
		}
	}
	return changed
}

// note records what has happened. A write that fails stops nothing that is under way, least of all
// an undo. The failure keeps any further stage from being announced, and close returns it.
func (j *reinstallJournal) note(entries ...journal.ReinstallEntry) {
	if j == nil {
		return
	}
	now := time.Now().UTC()
	for i := range entries {
		entries[i].Time = now
	}
	j.apply(entries...)

	j.fileMu.Lock()
	defer j.fileMu.Unlock()
	// This is tried even after a failure, since a disk that was full may have room again.
	j.appendLocked(entries...)
}

// noteFacts records the facts that a stage has left for its undo, if there are new facts.
func (j *reinstallJournal) noteFacts(stage string, nodes []*Node) {
	if j == nil {
		return
	}
	if facts := j.changedFacts(nodes); len(facts) > 0 {
		j.note(journal.ReinstallEntry{Event: journal.EventEnd, Stage: stage, Nodes: Names(nodes), Facts: facts})
	}
}

// noteUndone records that the stages of the nodes have been undone. The set may be empty.
func (j *reinstallJournal) noteUndone(nodes nodeset.Set) {
	if !nodes.IsEmpty() {
		j.note(journal.ReinstallEntry{Event: journal.EventUndone, Nodes: nodes})
	}
}

// noteReset records what came of the irreversible stage. If err does not say whether the stage was
// sent, nothing is recorded, and so the node stays in doubt.
func (j *reinstallJournal) noteReset(n *Node, err error) {
	node := nodeset.OfValid(n.Name)
	switch {
	case err == nil:
		j.note(journal.ReinstallEntry{Event: journal.EventCommit, Nodes: node})
	case errors.Is(fault.Delivery(err), fault.ErrNotSent):
		j.note(journal.ReinstallEntry{Event: journal.EventUnsent, Nodes: node})
	}
}

func (j *reinstallJournal) apply(entries ...journal.ReinstallEntry) {
	j.stateMu.Lock()
	defer j.stateMu.Unlock()
	for _, entry := range entries {
		_ = j.state.Apply(entry) // only an entry from the disk can be invalid
	}
}

// writeAnnouncement writes an entry, unless an earlier write has failed.
func (j *reinstallJournal) writeAnnouncement(entry journal.ReinstallEntry) error {
	j.fileMu.Lock()
	defer j.fileMu.Unlock()
	if j.writeErr == nil {
		j.appendLocked(entry)
	}
	return j.writeErr
}

// appendLocked writes the entries, and keeps the first error. The caller holds fileMu.
func (j *reinstallJournal) appendLocked(entries ...journal.ReinstallEntry) {
	if j.file == nil {
		return
	}
	err := j.file.Append(entries...)
	if err != nil && j.writeErr == nil {
		j.writeErr = unwritableJournal(err)
	}
}

func unwritableJournal(cause error) error {
	return fault.Errorf(fault.Failed, "the journal cannot be written: %w", cause)
}

// armedWarning names the nodes that may be armed now, and says how to disarm them. It is empty if
// there are no such nodes.
func (j *reinstallJournal) armedWarning(booter Booter) string {
	j.stateMu.Lock()
	armed := j.state.Armed()
	j.stateMu.Unlock()
	if armed.IsEmpty() || j.takenOver() != nil {
		return ""
	}
	advice := abortAdvice(j.state.ID)
	if j.file == nil {
		advice = "to disarm, run: " + DisarmCommands(armed, booter)
	}
	return fmt.Sprintf("%v may still be armed for a reinstall; %s", armed, advice)
}

func abortAdvice(id string) string {
	return "to disarm and put the host keys back, run: clusterctl provision abort " + id
}

// close lets go of the journal. It returns the error of the first write that has failed.
func (j *reinstallJournal) close() error {
	j.fileMu.Lock()
	defer j.fileMu.Unlock()
	if j.file != nil {
		j.file.Close()
	}
	return j.writeErr
}
