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

// A Log is a file of lines with one writer, who holds it until Close or death. It is
// not safe for concurrent use.
type Log struct {
	file *os.File
	size int64
}

// CreateLog makes a log, with mode 0600, that starts with one line. It fails if the
// file exists, and leaves none behind if it cannot be written.
func CreateLog(path string, first []byte) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	l := &Log{file: file}
	if err = l.hold(); err == nil {
		err = errors.Join(l.Append(first), syncDir(filepath.Dir(path)))
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path), file.Close())
	}
	return l, nil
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
	var lines [][]byte
	if err = l.hold(); err == nil {
		lines, l.size, err = wholeLines(file)
	}
	if err == nil {
		err = file.Truncate(l.size)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return l, lines, nil
}

// hold waits out a [ReadLog], which has the lock for an instant.
func (l *Log) hold() error {
	for range 20 {
		err := syscall.Flock(int(l.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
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
	held = errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // closing would do it too, but later
	lines, _, err = wholeLines(file)
	return lines, held, err
}

func wholeLines(r io.Reader) (lines [][]byte, size int64, err error) {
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
	_, err := l.file.WriteAt(data, l.size)
	if err == nil {
		err = l.file.Sync()
	}
	if err != nil {
		_ = l.file.Truncate(l.size) // if this fails too, OpenLog cuts off the unfinished line
		return err
	}
	l.size += int64(len(data))
	return nil
}

// Close lets another writer have the log.
func (l *Log) Close() error {
	// A child that is being started has the descriptor for a moment, and with it the lock.
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN)
	return l.file.Close()
}
