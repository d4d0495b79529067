package journal

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A File is a journal that this process holds, and so alone may write. It is not safe for
// concurrent use.
type File[E Entry | ReinstallEntry] struct {
	store Store
	path  string
	log   *statefile.Log
}

// Append writes the entries, and returns once they are on the disk.
func (f *File[E]) Append(entries ...E) error {
	lines := make([][]byte, len(entries))
	for i, entry := range entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		lines[i] = line
	}
	return f.store.write(func() error { return f.log.Append(lines...) })
}

// Close lets go of the journal. It cannot lose anything, since every line is on the disk already.
func (f *File[E]) Close() {
	_ = f.log.Close()
}

// Remove deletes the journal of a run that has sent nothing.
func (f *File[E]) Remove() error {
	return os.Remove(f.path)
}

func (s Store) write(write func() error) error {
	if s.AroundWrite != nil {
		return s.AroundWrite(write)
	}
	return write()
}

// CreateRolling starts the journal of a rolling run.
func (s Store) CreateRolling(h Header) (*File[Entry], error) {
	path := s.path(h.ID, rollingSuffix)
	log, err := s.createLog(path, h)
	if err != nil {
		return nil, cannotCreate(err)
	}
	return &File[Entry]{store: s, path: path, log: log}, nil
}

// CreateReinstall starts the journal of a reinstall.
func (s Store) CreateReinstall(h ReinstallHeader) (*File[ReinstallEntry], error) {
	path := s.path(h.ID, reinstallSuffix)
	log, err := s.createLog(path, h)
	if err != nil {
		return nil, cannotCreate(err)
	}
	return &File[ReinstallEntry]{store: s, path: path, log: log}, nil
}

func cannotCreate(cause error) error {
	return fault.Errorf(fault.Usage,
		"nothing was sent, since the journal cannot be written: %w; make room, or set XDG_STATE_HOME", cause)
}

func (s Store) createLog(path string, header any) (*statefile.Log, error) {
	line, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	if err := statefile.MakeDir(s.Dir); err != nil {
		return nil, err
	}
	var log *statefile.Log
	err = s.write(func() error {
		created, err := statefile.CreateLog(path, line)
		log = created
		return err
	})
	if err != nil {
		if log != nil {
			_ = log.Close() // the first error is the one to report
		}
		return nil, err
	}
	return log, nil
}

// TakeOverRolling holds the journal of a run that was read earlier, and returns the state anew. It
// refuses if the run is running, or has moved on since.
func (s Store) TakeOverRolling(earlier *Rolling) (*File[Entry], *Rolling, error) {
	path := s.path(earlier.ID, rollingSuffix)
	log, lines, err := openLog(earlier.ID, path)
	if err != nil {
		return nil, nil, err
	}
	run, err := s.replayRolling(earlier.ID, lines)
	if err != nil {
		return nil, nil, errors.Join(err, log.Close())
	}
	if run.entries != earlier.entries {
		return nil, nil, errors.Join(MovedOnError(earlier.ID), log.Close())
	}
	return &File[Entry]{store: s, path: path, log: log}, run, nil
}

// TakeOverReinstall holds the journal of a reinstall that was read earlier. It refuses if the run
// is running, or has moved on since.
func (s Store) TakeOverReinstall(earlier *Reinstall) (*File[ReinstallEntry], error) {
	path := s.path(earlier.ID, reinstallSuffix)
	log, lines, err := openLog(earlier.ID, path)
	if err != nil {
		return nil, err
	}
	if len(lines) != 1+earlier.entries {
		return nil, errors.Join(MovedOnError(earlier.ID), log.Close())
	}
	return &File[ReinstallEntry]{store: s, path: path, log: log}, nil
}

func openLog(id, path string) (*statefile.Log, [][]byte, error) {
	log, lines, err := statefile.OpenLog(path)
	if errors.Is(err, statefile.ErrHeld) {
		return nil, nil, RunningError(id)
	}
	if err != nil {
		return nil, nil, fault.Mark(fault.Wrap(fault.Usage, err), ErrCannotOpen)
	}
	return log, lines, nil
}
