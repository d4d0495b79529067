package journal

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// A File is a journal that this process holds, and so alone may write. Only its checks are safe for
// concurrent use.
type File[E Entry | ReinstallEntry] struct {
	store Store
	// team is set for a journal that was opened in the team's directory, and log and path for any other.
	team *teamWriter
	log  *statefile.Log
	path string
}

// Append writes the entries, and returns once they are on the disk. It fails with [ErrTakenOver] if
// the run is no longer this process's.
func (f *File[E]) Append(entries ...E) error {
	lines := make([][]byte, len(entries))
	for i, entry := range entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		lines[i] = line
	}
	return f.store.write(func() error {
		if f.team != nil {
			return f.team.Append(lines...)
		}
		return f.log.Append(lines...)
	})
}

// CheckOwner fails unless the run is certainly still this process's. Call it right before anything
// is sent, since the process may have been stopped, or its machine suspended, since the announcement.
func (f *File[E]) CheckOwner() error {
	if f.team == nil {
		return nil
	}
	return f.team.checkOwner()
}

// CheckNotTakenOver is CheckOwner for an undo, which must go on when the journal cannot be written.
// It fails only if the run has been taken over, or has been out of touch for long enough to be.
func (f *File[E]) CheckNotTakenOver() error {
	if f.team == nil {
		return nil
	}
	return f.team.checkNotTakenOver()
}

// WhileOwned returns a context that also ends, with [ErrTakenOver] as its cause, when the run is
// found to have been taken over.
func (f *File[E]) WhileOwned(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if f.team != nil {
		context.AfterFunc(f.team.lost, func() { cancel(f.TakenOver()) })
	}
	return ctx, cancel
}

// TakenOver returns [ErrTakenOver] if the run has been found to be taken over, and otherwise nil.
func (f *File[E]) TakenOver() error {
	if f.team == nil {
		return nil
	}
	return context.Cause(f.team.lost)
}

// Claim makes c say that this process has the run, and where its journal is now.
func (f *File[E]) Claim(c *Custody) {
	*c = Custody{
		Owner:   f.store.Operator,
		Machine: MachineName(),
		Began:   c.Began,
		Shared:  f.team != nil && f.team.isShared(),
	}
}

// Close lets go of the journal. It cannot lose anything, since every line is on the disk already.
func (f *File[E]) Close() {
	if f.team != nil {
		f.team.close()
		return
	}
	_ = f.log.Close()
}

// Remove deletes the journal of a run that has sent nothing.
func (f *File[E]) Remove() error {
	if f.team != nil {
		return f.team.remove()
	}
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
	return create[Entry](s, h.ID, rollingSuffix, h)
}

// CreateReinstall starts the journal of a reinstall.
func (s Store) CreateReinstall(h ReinstallHeader) (*File[ReinstallEntry], error) {
	return create[ReinstallEntry](s, h.ID, reinstallSuffix, h)
}

// create starts a journal in the team's directory, or a private one if that cannot be used.
func create[E Entry | ReinstallEntry](s Store, id, suffix string, header any) (*File[E], error) {
	line, err := json.Marshal(header)
	if err != nil {
		return nil, err
	}
	if s.Team != nil {
		// The header is written last. So a segment that appears after it was given up is no run, which
		// a colleague could take over while the private one goes on.
		team := s.newTeamWriter(id, suffix, contents{})
		err := team.openSegment(noCheck)
		if err == nil {
			return startShared[E](s, team, line)
		}
		team.close()
		if err := s.withoutTeam(err, privateJournal); err != nil {
			return nil, err
		}
	}
	path := s.path(id, suffix)
	log, err := s.createLog(path, line)
	if err != nil {
		return nil, cannotCreate(err)
	}
	return &File[E]{store: s, path: path, log: log}, nil
}

func startShared[E Entry | ReinstallEntry](s Store, team *teamWriter, header []byte) (*File[E], error) {
	if err := s.write(func() error { return team.Append(header) }); err != nil {
		team.close()
		return nil, fault.Errorf(fault.Usage, "nothing was sent, since the journal cannot be written: %w; try again", err)
	}
	team.startHeartbeat()
	return &File[E]{store: s, team: team}, nil
}

func cannotCreate(cause error) error {
	return fault.Errorf(fault.Usage,
		"nothing was sent, since the journal cannot be written: %w; make room, or set XDG_STATE_HOME", cause)
}

func (s Store) createLog(path string, header []byte) (*statefile.Log, error) {
	if s.Dir == "" {
		return nil, errors.New("there is no state directory")
	}
	if err := statefile.MakeDir(s.Dir); err != nil {
		return nil, err
	}
	var log *statefile.Log
	err := s.write(func() error {
		created, err := statefile.CreateLog(path, header)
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
	file, lines, err := takeOver[Entry](s, earlier.ID, rollingSuffix, earlier.Custody, earlier.entries)
	if err != nil {
		return nil, nil, err
	}
	run, err := s.replayRolling(earlier.ID, contents{lines: lines, path: s.path(earlier.ID, rollingSuffix), custody: earlier.Custody})
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, run, nil
}

// TakeOverReinstall holds the journal of a reinstall that was read earlier. It refuses if the run
// is running, or has moved on since.
func (s Store) TakeOverReinstall(earlier *Reinstall) (*File[ReinstallEntry], error) {
	file, _, err := takeOver[ReinstallEntry](s, earlier.ID, reinstallSuffix, earlier.Custody, earlier.entries)
	return file, err
}

// takeOver holds a journal that had that custody and that many entries, and returns its lines.
func takeOver[E Entry | ReinstallEntry](s Store, id, suffix string, custody Custody, entries int) (*File[E], [][]byte, error) {
	if custody.Shared {
		team, lines, err := s.takeOverShared(id, suffix, custody)
		if err != nil {
			return nil, nil, err
		}
		return &File[E]{store: s, team: team}, lines, nil
	}
	if custody.Spare {
		s = s.spares()
	}
	path := s.path(id, suffix)
	log, lines, err := statefile.OpenLog(path)
	if errors.Is(err, statefile.ErrHeld) {
		return nil, nil, runningError(id)
	}
	if err != nil {
		return nil, nil, fault.Mark(fault.Wrap(fault.Usage, err), ErrCannotOpen)
	}
	if len(lines) != 1+entries {
		return nil, nil, errors.Join(MovedOnError(id), log.Close())
	}
	return &File[E]{store: s, path: path, log: log}, lines, nil
}
