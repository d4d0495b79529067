package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A Store is the journals that one operator sees of one cluster.
type Store struct {
	// Dir has the private journals, and is made when the first is created. Clusters may share it.
	Dir string
	// Team, if not nil, has the journals of the team, and gets each new one. A private journal hides
	// a shared one with the same id.
	Team *statefile.Shared
	// OnTeamError, if not nil, is told why Team cannot be used, and what follows from that.
	OnTeamError func(cause error, consequence string)
	// Operator tells this person's runs in Team from those of colleagues.
	Operator string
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

// IsID reports whether a text has the form of a run's id.
func IsID(text string) bool { return idPattern.MatchString(text) }

// NewID returns a random id for a new run.
func NewID() string {
	return strings.ToLower(rand.Text()[:8])
}

func (s Store) path(id, suffix string) string {
	return filepath.Join(s.Dir, id+suffix)
}

// What follows when the team's directory cannot be used.
const (
	privateJournal  = "the run goes on with a private journal, which colleagues cannot take over"
	privateRunsOnly = "only your private runs are known"
	ownRunsOnly     = "only your own runs are known, as you left them"
)

// withoutTeam returns the error of a team's directory that is refused. It reports any other error,
// and returns nil, since a rescue must go on.
func (s Store) withoutTeam(cause error, consequence string) error {
	if errors.Is(cause, statefile.ErrUnsafe) {
		return cause
	}
	if s.OnTeamError != nil {
		s.OnTeamError(cause, consequence)
	}
	return nil
}

func (s Store) hasPrivate(id, suffix string) bool {
	if s.Dir == "" {
		return false
	}
	_, err := os.Lstat(s.path(id, suffix))
	return err == nil
}

// IsReinstall reports whether the run is a reinstall of all nodes at once, and not a rolling run.
func (s Store) IsReinstall(id string) bool {
	id = strings.ToLower(id)
	switch {
	case !idPattern.MatchString(id):
		return false
	case s.hasPrivate(id, reinstallSuffix):
		return true
	case s.Team == nil || s.hasPrivate(id, rollingSuffix):
		return false
	case s.spares().hasPrivate(id, reinstallSuffix):
		return true
	}
	isShared, _ := s.hasSegment(id, 1, reinstallSuffix) // reading the run reports a directory that fails
	return isShared
}

// ReadRolling returns the state of a rolling run. The id may be in upper case.
func (s Store) ReadRolling(id string) (*Rolling, error) {
	id = strings.ToLower(id)
	found, err := s.read(id, rollingSuffix)
	if err != nil {
		return nil, err
	}
	return s.replayRolling(id, found)
}

// ReadReinstall returns the state of a reinstall. The id may be in upper case.
func (s Store) ReadReinstall(id string) (*Reinstall, error) {
	id = strings.ToLower(id)
	found, err := s.read(id, reinstallSuffix)
	if err != nil {
		return nil, err
	}
	return s.replayReinstall(id, found)
}

// read returns the contents of a journal. The pattern keeps an id from naming any other file.
func (s Store) read(id, suffix string) (contents, error) {
	if !idPattern.MatchString(id) {
		return contents{}, nil
	}
	if s.Dir != "" {
		path := s.path(id, suffix)
		lines, live, err := statefile.ReadLog(path)
		if err == nil {
			return contents{lines: lines, path: path, live: live}, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return contents{}, fault.Wrap(fault.Usage, err)
		}
	}
	if s.Team == nil {
		return contents{}, nil
	}
	return s.readSharedOrSpare(id, suffix)
}

// RollingRuns returns the cluster's rolling runs. Its error names the journals that cannot be
// read, and the other runs are returned even so.
func (s Store) RollingRuns() ([]*Rolling, error) {
	return readAll(s, rollingSuffix, s.ReadRolling)
}

// Reinstalls returns the cluster's reinstalls. Its error is like that of [Store.RollingRuns].
func (s Store) Reinstalls() ([]*Reinstall, error) {
	return readAll(s, reinstallSuffix, s.ReadReinstall)
}

// readAll reads each journal whose name has the suffix. It passes over journals that are empty or
// belong to another cluster.
func readAll[Run any](s Store, suffix string, read func(id string) (Run, error)) ([]Run, error) {
	private, privateErr := s.privateIDs(suffix)
	shared, sharedErr := s.sharedIDs(suffix)
	ids := slices.Concat(private, shared)
	slices.Sort(ids)

	errs := []error{privateErr, sharedErr}
	var runs []Run
	for _, id := range slices.Compact(ids) {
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

func (s Store) privateIDs(suffix string) ([]string, error) {
	files, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, file := range files {
		ids = appendID(ids, file.Name(), suffix)
	}
	return ids, err
}

func (s Store) sharedIDs(suffix string) ([]string, error) {
	if s.Team == nil {
		return nil, nil
	}
	files, err := s.Team.List(context.Background())
	if isOutOfReach(err) {
		_ = s.withoutTeam(err, ownRunsOnly) // such a directory is not refused
		return s.spares().privateIDs(suffix)
	}
	if err != nil {
		return nil, s.withoutTeam(err, privateRunsOnly)
	}
	var ids []string
	for _, file := range files {
		ids = appendID(ids, file.Name, segmentName("", 1, suffix))
	}
	return ids, nil
}

// appendID appends the id from a file's name, if that is an id with the suffix.
func appendID(ids []string, name, suffix string) []string {
	id, isJournal := strings.CutSuffix(name, suffix)
	if !isJournal || !idPattern.MatchString(id) {
		return ids
	}
	return append(ids, id)
}
