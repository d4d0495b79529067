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
	first := openingOf(o)
	line, _ := json.Marshal(first)
	if endsMidLine(file) {
		line = append([]byte("\n"), line...)
	}
	// Written here, so that a full disk is known before the work starts.
	_ = file.SetWriteDeadline(time.Now().Add(maxStall)) // only pipes have deadlines
	if _, err := file.Write(append(line, '\n')); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	_ = file.SetWriteDeadline(time.Time{})
	l := newLog()
	go func() { l.done <- errors.Join(l.drain(file, first), file.Close()) }()
	return l, nil
}

// endsMidLine reports whether an earlier run was cut off, as by a full disk.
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
	// Another process may be in the middle of a write, which an empty one waits for.
	_, _ = file.Write(nil)
	now, err := file.Stat()
	return err == nil && now.Size() == info.Size()
}
