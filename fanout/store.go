package fanout

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"sync"
	"weak"
)

// chunkSize is the unit in which output is compared and spilled. It is also all
// that a running command holds apart from the store.
const chunkSize = 64 << 10

// store holds each distinct chunk of a run's output once. It points to chunks
// weakly, so that one that nobody can read any more gives its room back.
type store struct {
	mu     sync.Mutex
	room   int64 // bytes of memory left
	chunks map[Digest]weak.Pointer[chunk]
	file   *os.File // unlinked; closed with the last chunk
	end    int64
	free   []int64 // offsets of whole chunks in file that can be reused
	onDisk int
}

type chunk struct {
	data []byte // nil if spilled
	place
}

type place struct {
	digest Digest
	file   *os.File
	offset int64
	size   int
}

func newStore(budget int64) *store {
	return &store{room: budget, chunks: map[Digest]weak.Pointer[chunk]{}}
}

func (s *store) keep(digest Digest, data []byte) (*chunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.chunks[digest].Value(); c != nil {
		return c, nil
	}
	c := &chunk{place: place{digest: digest, size: len(data)}}
	if int64(len(data)) <= s.room {
		c.data, s.room = bytes.Clone(data), s.room-int64(len(data))
	} else if err := s.spill(&c.place, data); err != nil {
		return nil, fmt.Errorf("the output cannot be kept (set TMPDIR to a directory with room): %w", err)
	}
	s.chunks[digest] = weak.Make(c)
	runtime.AddCleanup(c, s.release, c.place)
	return c, nil
}

func (s *store) spill(p *place, data []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "clusterctl-output-")
		if err != nil {
			return err
		}
		s.file, s.end, s.free = file, 0, nil
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	p.file, p.offset = s.file, s.end
	if n := len(s.free); n > 0 && len(data) == chunkSize {
		p.offset, s.free = s.free[n-1], s.free[:n-1]
	}
	if _, err := s.file.WriteAt(data, p.offset); err != nil {
		return err
	}
	s.end = max(s.end, p.offset+int64(len(data)))
	s.onDisk++
	return nil
}

func (s *store) release(p place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chunks[p.digest].Value() == nil {
		delete(s.chunks, p.digest)
	}
	if p.file == nil {
		s.room += int64(p.size)
		return
	}
	if p.size == chunkSize {
		s.free = append(s.free, p.offset)
	}
	if s.onDisk--; s.onDisk == 0 {
		_, s.file = s.file.Close(), nil
	}
}

func (c *chunk) ReadAt(p []byte, offset int64) (int, error) {
	if c.data != nil {
		return bytes.NewReader(c.data).ReadAt(p, offset)
	}
	defer runtime.KeepAlive(c) // its place must not be reused during the read
	return c.file.ReadAt(p, c.offset+offset)
}

func (c *chunk) bytes() ([]byte, error) {
	if c.data != nil {
		return c.data, nil
	}
	data := make([]byte, c.size)
	n, err := c.ReadAt(data, 0)
	return data[:n], err
}
