package statefile

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"syscall"
)

// A SharedLog is a [Log] in a [Shared]: a file of lines that one process writes, and holds a
// lock on until Close or its end. It is not safe for concurrent use.
//
// A shared log is never opened for writing again. Whoever goes on with its work creates the
// next log under a name that all would choose, such as "ID.2". That has one winner.
type SharedLog struct {
	top *sharedTop
	log *Log
	// abandoned is the error of a write that may still be going on.
	abandoned error
}

// CreateLog makes a log that starts with one line. No reader sees the log without that line
// or before it is held. If the name is taken, the error is [io/fs.ErrExist]. Of several
// callers, on any machines, exactly one succeeds.
func (s *Shared) CreateLog(ctx context.Context, name string, first []byte) (*SharedLog, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	data := slices.Concat(first, []byte{'\n'})
	create := func() (*Log, error) {
		dir, err := s.open(forWriting)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		file, temp, err := dir.writeTemporary(data)
		if err != nil {
			return nil, err
		}
		log := &Log{file: file, size: int64(len(data))}
		err = log.lock()
		if err == nil {
			err = dir.link(temp, name)
		}
		_ = dir.remove(temp) // readers pass over one that stays
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return log, nil
	}
	log, err := await(ctx, s.top, create, func(l *Log) { _ = l.Close() })
	if err != nil {
		return nil, err
	}
	return &SharedLog{top: s.top, log: log}, nil
}

// Append adds lines, and waits until they are on the disk. It has no context, since an
// interrupt must be recorded too. After [ErrHung] the lines may or may not be written, and
// every later call fails. After another error they are not written.
func (l *SharedLog) Append(lines ...[]byte) error {
	if l.abandoned != nil {
		return l.abandoned
	}
	text := bytes.Join(lines, []byte{'\n'})
	err := l.top.run(context.Background(), func() error { return l.log.Append(text) })
	if errors.Is(err, ErrHung) {
		l.abandoned = err
	}
	return err
}

// IsDeleted reports whether the log's file certainly has no name any more. That tells a file that
// was deleted from one whose directory was moved or unmounted.
func (l *SharedLog) IsDeleted() bool {
	info, err := await(context.Background(), l.top, l.log.file.Stat, nil)
	return err == nil && info.Sys().(*syscall.Stat_t).Nlink == 0
}

// Close lets go of the lock.
func (l *SharedLog) Close() error { return l.top.close(l.log.Close) }

// SharedLines is what [Shared.ReadLog] finds.
type SharedLines struct {
	SharedFile
	// Lines are the finished lines.
	Lines [][]byte
	// Held says that the writer still has the log open. If it is false, that is proof only for
	// a writer on this machine: NFS that is mounted with nolock or local_lock keeps each
	// machine's locks apart.
	Held bool
}

// ReadLog reads a log. A missing one gives [io/fs.ErrNotExist]. The lock is looked at first,
// so the lines of a log that is not held are all that its writer wrote.
func (s *Shared) ReadLog(ctx context.Context, name string) (SharedLines, error) {
	held, err := s.isHeld(ctx, name)
	if err != nil {
		return SharedLines{}, err
	}
	data, file, err := s.Read(ctx, name)
	if err != nil {
		return SharedLines{}, err
	}
	lines, _, err := finishedLines(bytes.NewReader(data))
	return SharedLines{SharedFile: file, Lines: lines, Held: held}, err
}

func (s *Shared) isHeld(ctx context.Context, name string) (bool, error) {
	r, err := s.Open(ctx, name)
	if err != nil {
		return false, err
	}
	defer r.Close()
	return await(ctx, s.top, func() (bool, error) {
		err := flock(r.file, syscall.LOCK_SH|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return true, nil
		}
		return false, err
	}, nil)
}
