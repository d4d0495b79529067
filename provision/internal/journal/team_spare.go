package journal

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// Whoever writes a shared journal keeps a spare copy of it, in the format of a private one. So the run
// can be aborted while the team's directory is missing or hangs. The copy cannot show that a colleague
// has taken the run over since. That is why no run is resumed from it, and why it counts for nothing
// once the shared journal can be read again.

// spares returns the store of the spare copies.
func (s Store) spares() Store {
	s.Team = nil
	if s.Dir != "" {
		s.Dir = filepath.Join(s.Dir, "spare")
	}
	return s
}

// isOutOfReach reports whether an error is that of a whole directory that is missing or hangs.
func isOutOfReach(err error) bool {
	return errors.Is(err, statefile.ErrMissing) || errors.Is(err, statefile.ErrHung)
}

// readSharedOrSpare reads a shared journal, or its spare copy if the journal is out of reach.
func (s Store) readSharedOrSpare(id, suffix string) (contents, error) {
	found, err := s.readShared(id, suffix)
	if err == nil && len(found.lines) > 0 {
		s.dropStaleSpare(id, suffix, found)
		return found, nil
	}
	if err != nil && !isOutOfReach(err) {
		return contents{}, err
	}
	// No journal and no error is what the empty mount point of a file system gives.
	spare, spareErr := s.spares().read(id, suffix)
	if spareErr != nil || len(spare.lines) == 0 {
		return contents{}, err
	}
	spare.custody.Spare = true
	return spare, nil
}

// dropStaleSpare deletes the spare copy of a run that has gone on without it.
func (s Store) dropStaleSpare(id, suffix string, shared contents) {
	spare, _ := s.spares().read(id, suffix) // one that cannot be read serves no abort either
	if len(spare.lines) > 0 && !spare.live && len(spare.lines) != len(shared.lines) {
		_ = os.Remove(spare.path) // if it stays, an abort from it still warns
	}
}

// updateSpare adds lines that the shared journal has just got. A copy that misses a line could
// pass a node that was reset for an untouched one, so it is given up. The caller holds mu.
func (w *teamWriter) updateSpare(lines [][]byte) {
	if len(lines) == 0 || w.store.Dir == "" {
		return
	}
	var err error
	if w.spare == nil {
		w.spare, err = w.writeCopy(w.store.spares())
	} else {
		err = w.spare.Append(lines...)
	}
	if err != nil {
		w.dropSpare()
	}
}

func (w *teamWriter) dropSpare() {
	if w.store.Dir != "" {
		_ = os.Remove(w.store.spares().path(w.id, w.suffix)) // there may be none
	}
	if w.spare != nil {
		_ = w.spare.Close()
		w.spare = nil
	}
}
