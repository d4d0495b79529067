package statefile

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/account"
)

// A SharedState is what [Shared.Check] finds.
type SharedState struct {
	// Group is the name of the group that the files get.
	Group string
	// Mode is that of the directory.
	Mode fs.FileMode
}

// Check makes sure that this account can write in the directory, and that what it writes stays
// its own. For that Check writes a temporary file, and removes it. It makes no directory. The
// state is filled in if the directory could be opened, whatever comes of the writing.
func (s *Shared) Check(ctx context.Context) (SharedState, error) {
	return await(ctx, s.top, s.check, nil)
}

func (s *Shared) check() (SharedState, error) {
	dir, err := s.open(forReading)
	if err != nil {
		return SharedState{}, err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil {
		return SharedState{}, err
	}
	state := SharedState{Group: account.GroupName(dir.group), Mode: info.Mode()}

	file, temp, err := dir.writeTemporary([]byte{0})
	if err != nil {
		return state, err
	}
	defer func() { _ = dir.remove(temp) }() // readers pass over one that stays
	defer file.Close()
	written, err := statAuthentic(file)
	if err == nil && ownerOf(written) != os.Geteuid() {
		err = fmt.Errorf("your files in %s belong to %s, so their author is lost", dir.Name(), account.UserName(ownerOf(written)))
	}
	return state, err
}

// Now returns the time by the clock that stamps the directory's files, which on NFS is the
// server's. Compare [SharedFile.ModTime] with this, and not with the clock of this machine.
// Now makes an empty temporary file, and the directory if need be.
func (s *Shared) Now(ctx context.Context) (time.Time, error) {
	return await(ctx, s.top, s.now, nil)
}

func (s *Shared) now() (time.Time, error) {
	dir, err := s.open(forWriting)
	if err != nil {
		return time.Time{}, err
	}
	defer dir.Close()
	file, temp, err := dir.writeTemporary(nil)
	if err != nil {
		return time.Time{}, err
	}
	defer func() { _ = dir.remove(temp) }() // readers pass over one that stays
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}
