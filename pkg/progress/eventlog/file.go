package eventlog

import (
	"encoding/json"
	"errors"
	"os"
	"syscall"
	"time"
)

// Open appends to the file at path, which it creates for its owner alone.
// Several processes may share one file: their lines stay whole.
func Open(path string, o Options) (*Log, error) {
	// O_NONBLOCK refuses a FIFO that nobody reads, where open would wait for ever.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	// The header is written now, so that a full disk is known before the work starts.
	first := newHeader(o)
	if err := appendHeader(file, first); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	l := newLog()
	go func() {
		err := l.writeEvents(file, first)
		l.done <- errors.Join(err, file.Close())
	}()
	return l, nil
}

// appendHeader writes h on a line of its own. It gives up on a pipe that is full.
func appendHeader(file *os.File, h header) error {
	line, err := json.Marshal(h)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	if endsMidLine(file) {
		line = append([]byte("\n"), line...)
	}
	_ = file.SetWriteDeadline(time.Now().Add(maxStall)) // only pipes have deadlines
	_, err = file.Write(line)
	_ = file.SetWriteDeadline(time.Time{})
	return err
}

// endsMidLine reports whether the file's last line is unfinished, because an
// earlier run was cut off, as by a full disk.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	reader, err := os.Open(file.Name())
	if err != nil {
		return false
	}
	defer reader.Close()
	var last [1]byte
	_, err = reader.ReadAt(last[:], info.Size()-1)
	if err != nil || last[0] == '\n' {
		return false
	}
	// Another process may be in the middle of a write. An empty write waits for
	// that write to finish, and the file has then grown.
	_, _ = file.Write(nil)
	now, err := file.Stat()
	return err == nil && now.Size() == info.Size()
}
