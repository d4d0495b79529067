package provision

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// Journals are those of one cluster's rolling runs and reinstalls, a file each.
type Journals struct {
	// Dir is made when the first run starts. Clusters may share it.
	Dir string
	// Cluster keeps a run from being resumed on another. Operator is recorded with a new run.
	Cluster, Operator string

	// around lets tests fail or die at a write.
	around func(write func() error) error
}

const journalSuffix = ".jsonl"

var runID = regexp.MustCompile(`^[a-z2-7]{8}$`)

func newRunID() string { return strings.ToLower(rand.Text()[:8]) }

func (j Journals) path(id string) string { return filepath.Join(j.Dir, id+journalSuffix) }

// Get returns one run.
func (j Journals) Get(id string) (Run, error) {
	if j.isReinstall(id) {
		s, live, err := j.readReinstall(id)
		if err != nil {
			return Run{}, err
		}
		return s.public(live), nil
	}
	s, live, err := j.read(id)
	if err != nil {
		return Run{}, err
	}
	return s.public(live), nil
}

// List returns the runs, oldest first. Its error names the journals that cannot be read,
// and the others are returned even so.
func (j Journals) List() (runs []Run, err error) {
	err = errors.Join(
		j.each(func(s *runState, live bool) { runs = append(runs, s.public(live)) }),
		j.eachReinstall(func(s *reinstallState, live bool) { runs = append(runs, s.public(live)) }),
	)
	slices.SortStableFunc(runs, func(a, b Run) int { return a.Started.Compare(b.Started) })
	return runs, err
}

// errNoRun marks a journal that is nobody's concern here.
var errNoRun = errors.New("no such run")

func noSuchRun(id string) error {
	return fault.Mark(fault.Errorf(fault.Usage, "there is no run %q; see: clusterctl provision runs", id), errNoRun)
}

func (j Journals) otherCluster(id, cluster string) error {
	err := fault.Errorf(fault.Usage, "run %s is on the cluster %q, not on %q; choose that one with --context", id, cluster, j.Cluster)
	return fault.Mark(err, errNoRun)
}

func newerJournal(path string, version, readable int) error {
	return fault.Errorf(fault.Usage, "%s has version %d, and this clusterctl reads up to %d; use the one that started the run, or a newer one",
		path, version, readable)
}

// each visits the journals of rolling runs. Its error names those that cannot be read.
func (j Journals) each(visit func(s *runState, live bool)) error {
	return j.eachID(journalSuffix, func(id string) error {
		s, live, err := j.read(id)
		if err == nil {
			visit(s, live)
		}
		return err
	})
}

// eachID calls read for each journal whose name has the suffix, and joins the errors.
func (j Journals) eachID(suffix string, read func(id string) error) error {
	files, err := os.ReadDir(j.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		id, isJournal := strings.CutSuffix(file.Name(), suffix)
		if !isJournal || !runID.MatchString(id) {
			continue
		}
		if readErr := read(id); !errors.Is(readErr, errNoRun) {
			err = errors.Join(err, readErr)
		}
	}
	return err
}

func (j Journals) read(id string) (_ *runState, live bool, err error) {
	var lines [][]byte
	id = strings.ToLower(id)
	if runID.MatchString(id) && j.Dir != "" {
		lines, live, err = statefile.ReadLog(j.path(id))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, false, fault.Wrap(fault.Usage, err)
		}
	}
	s, err := j.replay(id, lines)
	return s, live, err
}

// replay refuses a journal with a damaged line, since what that hid may be a reset.
func (j Journals) replay(id string, lines [][]byte) (*runState, error) {
	if len(lines) == 0 { // a run that died within its header had sent nothing
		return nil, noSuchRun(id)
	}
	damaged := func(line int, err error) error {
		return fault.Errorf(fault.Usage, "line %d of %s is damaged (%v), so the run cannot go on; its nodes are among: clusterctl slurm node reasons",
			line, j.path(id), err)
	}
	if version := versionOf(lines[0]); version > journalVersion {
		return nil, newerJournal(j.path(id), version, journalVersion)
	}
	var h header
	err := decodeLine(lines[0], &h)
	switch {
	case err != nil || h.Version < 1 || h.ID != id || len(h.Stages) == 0 || h.point() < 0:
		return nil, damaged(1, cmp.Or(err, errors.New("it is not the header of this run")))
	case h.Cluster != j.Cluster:
		return nil, j.otherCluster(id, h.Cluster)
	}
	s := newRunState(h)
	for i, line := range lines[1:] {
		var e entry
		if err = decodeLine(line, &e); err == nil {
			err = s.apply(e)
		}
		if err != nil {
			return nil, damaged(i+2, err)
		}
	}
	return s, nil
}

// rivals refuses nodes that another run here holds, or is going to take. A journal that
// cannot be read is no obstacle: the reasons in the scheduler still guard its nodes.
func (j Journals) rivals(id string, nodes nodeset.Set) (notes []string, refusal error) {
	err := j.each(func(s *runState, live bool) {
		if s.ID == id {
			return
		}
		wanted := s.where((*runNode).unfinished).Intersect(nodes)
		held := s.where((*runNode).held).Intersect(nodes)
		switch {
		case live && !wanted.IsEmpty():
			refusal = fault.Errorf(fault.Usage, "refused: run %s, which is running, has yet to finish %v; wait for it, or leave those out", s.ID, wanted)
		case !held.IsEmpty():
			refusal = fault.Errorf(fault.Usage, "refused: run %s still holds %v; %s", s.ID, held, s.waysOn())
		case !wanted.IsEmpty() && !s.aborted:
			notes = append(notes, fmt.Sprintf("run %s has yet to do %v too, and would if it were resumed; to end it, run: clusterctl provision abort %[1]s", s.ID, wanted))
		}
	})
	if err != nil {
		notes = append(notes, err.Error())
	}
	return notes, refusal
}

func (s *runState) waysOn() string {
	if s.aborted {
		return "to end it, run: clusterctl provision abort " + s.ID
	}
	return fmt.Sprintf("to go on, run: clusterctl provision resume %s; to end it: clusterctl provision abort %[1]s", s.ID)
}

func (j Journals) write(write func() error) error {
	if j.around != nil {
		return j.around(write)
	}
	return write()
}

// create starts a journal, and holds it.
func (j Journals) create(h header) (*statefile.Log, error) { return j.createLog(j.path(h.ID), h) }

func (j Journals) createLog(path string, header any) (log *statefile.Log, err error) {
	line, err := json.Marshal(header)
	if err == nil {
		err = statefile.MakeDir(j.Dir)
	}
	if err == nil {
		err = j.write(func() (err error) {
			log, err = statefile.CreateLog(path, line)
			return err
		})
	}
	if err != nil && log != nil {
		_ = log.Close() // the first error is the one to tell
	}
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "nothing was sent, since the journal cannot be written: %w; make room, or set XDG_STATE_HOME", err)
	}
	return log, nil
}

// open takes a journal over.
func (j Journals) open(id string) (*statefile.Log, *runState, error) {
	log, lines, err := statefile.OpenLog(j.path(id))
	if errors.Is(err, statefile.ErrHeld) {
		return nil, nil, errRunning(id)
	}
	if err != nil {
		return nil, nil, fault.Wrap(fault.Usage, err)
	}
	s, err := j.replay(id, lines)
	if err != nil {
		return nil, nil, errors.Join(err, log.Close())
	}
	return log, s, nil
}

func errRunning(id string) error {
	return fault.Errorf(fault.Usage, "refused: run %s is running in another process; interrupt that first", id)
}
