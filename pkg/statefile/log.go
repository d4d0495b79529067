package statefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// ErrHeld says that another [Log] has the file open, in this process or another.
var ErrHeld = errors.New("is in use")

// A Log is a file of lines with one writer, who holds a lock on it until Close or the
// end of the process. It is not safe for concurrent use.
type Log struct {
	file *os.File
	size int64 // of the finished lines
}

// CreateLog makes a log, with mode 0600, that starts with one line. It fails if the
// file exists, and leaves none behind if it cannot be written.
func CreateLog(path string, first []byte) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Log{file: file}
	if err := l.start(first); err != nil {
		return nil, errors.Join(err, os.Remove(path), file.Close())
	}
	return l, nil
}

// start locks a new log, and puts its first line and its name on the disk.
func (l *Log) start(first []byte) error {
	if err := l.lock(); err != nil {
		return err
	}
	if err := l.Append(first); err != nil {
		return err
	}
	return syncDir(filepath.Dir(l.file.Name()))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	_ = dir.Sync() // some network file systems refuse it, and need none
	return dir.Close()
}

// OpenLog takes over a log, and returns its lines. A last line that a crash left
// unfinished is cut off.
func OpenLog(path string) (*Log, [][]byte, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	l := &Log{file: file}
	lines, err := l.takeOver()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return l, lines, nil
}

// takeOver locks an existing log, cuts off an unfinished line, and returns the rest.
func (l *Log) takeOver() ([][]byte, error) {
	if err := l.lock(); err != nil {
		return nil, err
	}
	lines, size, err := finishedLines(l.file)
	if err != nil {
		return nil, err
	}
	l.size = size
	return lines, l.file.Truncate(size)
}

// lock takes the writer's lock. It tries for a short while, since [ReadLog] takes the
// lock for an instant too.
func (l *Log) lock() error {
	for range 20 {
		err := flock(l.file, syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("locking %s: %w", l.file.Name(), err)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return fmt.Errorf("%s %w", l.file.Name(), ErrHeld)
}

// ReadLog returns the finished lines of a log, and whether a writer holds it.
func ReadLog(path string) (lines [][]byte, held bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	lockErr := flock(file, syscall.LOCK_SH|syscall.LOCK_NB)
	held = errors.Is(lockErr, syscall.EWOULDBLOCK)
	_ = flock(file, syscall.LOCK_UN) // closing would do it too, but later
	lines, _, err = finishedLines(file)
	return lines, held, err
}

// finishedLines returns the lines that end with a newline, and their size in the file.
func finishedLines(r io.Reader) (lines [][]byte, size int64, err error) {
	data, err := io.ReadAll(r)
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	for line := range bytes.Lines(data) {
		lines = append(lines, line[:len(line)-1])
	}
	return lines, int64(len(data)), err
}

// Append adds lines, and waits until they are on the disk. After an error it takes
// back what it has written of them.
func (l *Log) Append(lines ...[]byte) error {
	data := append(bytes.Join(lines, []byte{'\n'}), '\n')
	if err := writeDurably(l.file, data, l.size); err != nil {
		return err
	}
	l.size += int64(len(data))
	return nil
}

// Close lets another writer have the log.
func (l *Log) Close() error {
	// Closing alone may not unlock: a child process that is being started has a copy
	// of the descriptor for a moment.
	_ = flock(l.file, syscall.LOCK_UN)
	return l.file.Close()
}
