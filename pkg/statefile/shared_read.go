package statefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// MaxSharedRead is the size of the largest file that [Shared.Read] and [Shared.ReadLog] take
// into memory. [Shared.Open] has no limit.
const MaxSharedRead = 256 << 20

// List returns the entries of the directory, sorted by name and without temporary files. A
// directory that nobody has written to yet has none. Links and other odd entries are listed,
// and reading one gives an error that says what it is.
func (s *Shared) List(ctx context.Context) ([]SharedFile, error) {
	return await(ctx, s.top, s.list, nil)
}

func (s *Shared) list() ([]SharedFile, error) {
	dir, err := s.open(forReading)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	var files []SharedFile
	for _, name := range names {
		if checkName(name) != nil {
			continue
		}
		stat, err := dir.lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files = append(files, SharedFile{
			Name:    name,
			UID:     int(stat.Uid),
			Size:    stat.Size,
			IsDir:   stat.Mode&unix.S_IFMT == unix.S_IFDIR,
			ModTime: time.Unix(stat.Mtim.Unix()),
		})
	}
	return files, nil
}

// A SharedReader is an open file of a [Shared]. Its SharedFile describes the very file that
// is read, as it was when it was opened.
type SharedReader struct {
	SharedFile

	ctx  context.Context
	top  *sharedTop
	file *os.File
	// spare is the buffer of the last read that came back.
	spare atomic.Pointer[[]byte]
}

// Open opens a file for reading. A missing one gives [fs.ErrNotExist]. The context also
// applies to each read.
func (s *Shared) Open(ctx context.Context, name string) (*SharedReader, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	open := func() (*SharedReader, error) {
		dir, err := s.open(forReading)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		file, err := dir.openAt(name, os.O_RDONLY)
		if err != nil {
			return nil, err
		}
		info, err := statAuthentic(file)
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		described := SharedFile{Name: name, UID: ownerOf(info), Size: info.Size(), ModTime: info.ModTime()}
		return &SharedReader{SharedFile: described, ctx: ctx, top: s.top, file: file}, nil
	}
	return await(ctx, s.top, open, func(r *SharedReader) { _ = r.file.Close() })
}

// statAuthentic describes a file, and refuses it unless it is a regular one that only its
// owner can write.
func statAuthentic(file *os.File) (fs.FileInfo, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", file.Name())
	case info.Mode()&0o022 != 0:
		return nil, fmt.Errorf("%s can be written by more than its owner, so its author is unknown; run: chmod 640 %[1]s", file.Name())
	}
	return info, nil
}

// ReadAt implements [io.ReaderAt]. Each call has the whole patience of the [Shared], so read
// a large file in pieces of about a megabyte.
func (r *SharedReader) ReadAt(p []byte, offset int64) (int, error) {
	// A read that is given up may end later, and must not write to p then.
	var buffer []byte
	if spare := r.spare.Swap(nil); spare != nil {
		buffer = *spare
	}
	buffer = slices.Grow(buffer[:0], len(p))[:len(p)]
	n, err := await(r.ctx, r.top, func() (int, error) { return r.file.ReadAt(buffer, offset) }, nil)
	copy(p, buffer[:n])
	if err == nil {
		r.spare.Store(&buffer)
	}
	return n, err
}

// Close closes the file.
func (r *SharedReader) Close() error { return r.top.close(r.file.Close) }

// Read returns the content of a file and its description. A missing one gives [fs.ErrNotExist].
func (s *Shared) Read(ctx context.Context, name string) ([]byte, SharedFile, error) {
	r, err := s.Open(ctx, name)
	if err != nil {
		return nil, SharedFile{}, err
	}
	defer r.Close()
	data, err := r.readAll()
	return data, r.SharedFile, err
}

func (r *SharedReader) readAll() ([]byte, error) {
	if r.Size > MaxSharedRead {
		return nil, fmt.Errorf("%s has %d bytes, and at most %d are read", r.file.Name(), r.Size, MaxSharedRead)
	}
	const pieceSize = 1 << 20
	data := make([]byte, r.Size)
	size := 0
	for piece := range slices.Chunk(data, pieceSize) {
		n, err := r.ReadAt(piece, int64(size))
		size += n
		if errors.Is(err, io.EOF) {
			break // the writer has taken back an unfinished line
		}
		if err != nil {
			return nil, err
		}
	}
	return data[:size], nil
}
