package journal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A Store is a directory of journals, as one cluster sees it.
type Store struct {
	// Dir is made when the first journal is created. Clusters may share it.
	Dir string
	// Cluster is the name of the cluster whose journals are read.
	Cluster string
	// AroundWrite, if not nil, is called in place of each write. It lets tests fail or die there.
	AroundWrite func(write func() error) error
}

// The name of a journal is the run's id and one of these suffixes.
const (
	rollingSuffix   = ".jsonl"
	reinstallSuffix = ".reinstall.jsonl"
)

var idPattern = regexp.MustCompile(`^[a-z2-7]{8}$`)

// NewID returns a random id for a new run.
func NewID() string {
	return strings.ToLower(rand.Text()[:8])
}

func (s Store) path(id, suffix string) string {
	return filepath.Join(s.Dir, id+suffix)
}

// mayHave reports whether id could name a journal here. It keeps an id from naming any other file.
func (s Store) mayHave(id string) bool {
	return s.Dir != "" && idPattern.MatchString(id)
}

// IsReinstall reports whether the run is a reinstall of all nodes at once, and not a rolling run.
func (s Store) IsReinstall(id string) bool {
	id = strings.ToLower(id)
	if !s.mayHave(id) {
		return false
	}
	_, err := os.Lstat(s.path(id, reinstallSuffix))
	return err == nil
}

// ReadRolling returns the state of a rolling run. The id may be in upper case.
func (s Store) ReadRolling(id string) (*Rolling, error) {
	id = strings.ToLower(id)
	lines, live, err := s.readLines(id, rollingSuffix)
	if err != nil {
		return nil, err
	}
	run, err := s.replayRolling(id, lines)
	if err != nil {
		return nil, err
	}
	run.Live = live
	return run, nil
}

// ReadReinstall returns the state of a reinstall. The id may be in upper case.
func (s Store) ReadReinstall(id string) (*Reinstall, error) {
	id = strings.ToLower(id)
	lines, live, err := s.readLines(id, reinstallSuffix)
	if err != nil {
		return nil, err
	}
	run, err := s.replayReinstall(id, lines)
	if err != nil {
		return nil, err
	}
	run.Live = live
	return run, nil
}

// readLines returns the lines of a journal, and whether a process holds it. A journal that does
// not exist has no lines.
func (s Store) readLines(id, suffix string) (lines [][]byte, live bool, err error) {
	if !s.mayHave(id) {
		return nil, false, nil
	}
	lines, live, err = statefile.ReadLog(s.path(id, suffix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, fault.Wrap(fault.Usage, err)
	}
	return lines, live, nil
}

// RollingRuns returns the cluster's rolling runs. Its error names the journals that cannot be
// read, and the other runs are returned even so.
func (s Store) RollingRuns() ([]*Rolling, error) {
	return readAll(s.Dir, rollingSuffix, s.ReadRolling)
}

// Reinstalls returns the cluster's reinstalls. Its error is like that of [Store.RollingRuns].
func (s Store) Reinstalls() ([]*Reinstall, error) {
	return readAll(s.Dir, reinstallSuffix, s.ReadReinstall)
}

// readAll reads each journal in dir whose name has the suffix. It passes over journals that are
// empty or belong to another cluster.
func readAll[Run any](dir, suffix string, read func(id string) (Run, error)) ([]Run, error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	errs := []error{err}
	var runs []Run
	for _, file := range files {
		id, isJournal := strings.CutSuffix(file.Name(), suffix)
		if !isJournal || !idPattern.MatchString(id) {
			continue
		}
		run, err := read(id)
		switch {
		case err == nil:
			runs = append(runs, run)
		case !errors.Is(err, errNoRun) && !errors.Is(err, ErrOtherCluster):
			errs = append(errs, err)
		}
	}
	return runs, errors.Join(errs...)
}
