package statefile

import (
	"context"
	"io"
	"io/fs"
	"os"
)

// A Stamp tells cheaply whether a file has changed. The zero Stamp matches no file.
type Stamp struct{ info fs.FileInfo }

// StampOf returns the stamp of a file as it is now, or the zero Stamp if there is none.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}
	}
	return Stamp{info: info}
}

// Matches reports whether both stamps are of one file, with no change between them.
func (s Stamp) Matches(other Stamp) bool {
	return s.info != nil && other.info != nil && os.SameFile(s.info, other.info) &&
		s.info.Size() == other.info.Size() && s.info.ModTime().Equal(other.info.ModTime())
}

// An Extension adds to the end of a file. Its functions run under the file's lock, and an
// error of either leaves the file as it is.
type Extension struct {
	// Known is the stamp that the caller's last [Extend] returned.
	Known Stamp
	// Read gets the file's content, unless the file still matches Known.
	Read func(content []byte) error
	// Text returns what to add.
	Text func() ([]byte, error)
}

// Extend adds to a file, and waits until that is on the disk. It takes turns with [Update].
// Unlike Update it costs only as much as it adds, but a reader or a crash may find the
// addition unfinished.
func Extend(ctx context.Context, path string, mode fs.FileMode, e Extension) (Stamp, error) {
	file, err := openLocked(ctx, path, os.O_RDWR, mode)
	if err != nil {
		return Stamp{}, err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return Stamp{}, err
	}
	if !e.Known.Matches(Stamp{info: before}) {
		content, err := io.ReadAll(file)
		if err != nil {
			return Stamp{}, err
		}
		if err := e.Read(content); err != nil {
			return Stamp{}, err
		}
	}
	text, err := e.Text()
	if err != nil {
		return Stamp{}, err
	}
	if err := writeDurably(file, text, before.Size()); err != nil {
		return Stamp{}, err
	}
	after, err := file.Stat()
	return Stamp{info: after}, err
}

// writeDurably writes data at the end of a file of that size, and waits until it is on
// the disk. After an error it takes back what it has written.
func writeDurably(file *os.File, data []byte, size int64) error {
	_, err := file.WriteAt(data, size)
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Truncate(size) // if this fails too, readers pass over the unfinished line
	}
	return err
}
