package fanout

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"weak"
)

// chunkSize is the unit in which output is compared and written to disk. A running
// command holds at most this much of a stream outside the store.
const chunkSize = 64 << 10

// A store holds each distinct chunk of a run's output once: in memory while there is
// room, and in a temporary file after that. It points to the chunks weakly, so that a
// chunk which nobody can read any more gives its room back.
type store struct {
	mu         sync.Mutex
	memoryLeft int64
	chunks     map[Digest]weak.Pointer[chunk]

	file         *os.File // has no name, and is closed with its last chunk
	fileSize     int64
	freeOffsets  []int64 // gaps in the file, each of chunkSize
	chunksInFile int
}

// A chunk is at most chunkSize bytes of output.
type chunk struct {
	data []byte // nil if the chunk is in the file
	place
}

// A place is what the store must know to free a chunk after the chunk is gone.
type place struct {
	digest Digest
	file   *os.File // nil if the chunk is in memory
	offset int64
	size   int
}

func newStore(memory int64) *store {
	return &store{memoryLeft: memory, chunks: map[Digest]weak.Pointer[chunk]{}}
}

// keep returns the chunk with that digest. It copies the data if the chunk is new.
func (s *store) keep(digest Digest, data []byte) (*chunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.chunks[digest].Value(); c != nil {
		return c, nil
	}
	c := &chunk{place: place{digest: digest, size: len(data)}}
	if int64(len(data)) <= s.memoryLeft {
		c.data = bytes.Clone(data)
		s.memoryLeft -= int64(len(data))
	} else {
		offset, err := s.writeToFile(data)
		if err != nil {
			return nil, fmt.Errorf("the output cannot be kept (set TMPDIR to a directory with room): %w", err)
		}
		c.file = s.file
		c.offset = offset
	}
	s.chunks[digest] = weak.Make(c)
	runtime.AddCleanup(c, s.release, c.place)
	return c, nil
}

// writeToFile writes a chunk's data into a gap of the file, or else at its end.
func (s *store) writeToFile(data []byte) (offset int64, err error) {
	if s.file == nil {
		s.file, err = createNamelessFile()
		if err != nil {
			return 0, err
		}
		s.fileSize = 0
		s.freeOffsets = nil
	}
	offset = s.fileSize
	if len(s.freeOffsets) > 0 && len(data) == chunkSize {
		last := len(s.freeOffsets) - 1
		offset = s.freeOffsets[last]
		s.freeOffsets = s.freeOffsets[:last]
	}
	if _, err := s.file.WriteAt(data, offset); err != nil {
		return 0, err
	}
	s.fileSize = max(s.fileSize, offset+int64(len(data)))
	s.chunksInFile++
	return offset, nil
}

// createNamelessFile opens a new file and removes its name, so that no crash leaves it behind.
func createNamelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "clusterctl-output-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// release frees the place of a chunk that the garbage collector has taken.
func (s *store) release(p place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// An equal chunk may have been stored in the meantime.
	if s.chunks[p.digest].Value() == nil {
		delete(s.chunks, p.digest)
	}
	if p.file == nil {
		s.memoryLeft += int64(p.size)
		return
	}
	if p.size == chunkSize {
		s.freeOffsets = append(s.freeOffsets, p.offset)
	}
	s.chunksInFile--
	if s.chunksInFile == 0 {
		_ = s.file.Close()
		s.file = nil
	}
}

func (c *chunk) ReadAt(p []byte, offset int64) (int, error) {
	if c.data != nil {
		return bytes.NewReader(c.data).ReadAt(p, offset)
	}
	defer runtime.KeepAlive(c) // its place must not be reused during the read
	return c.file.ReadAt(p, c.offset+offset)
}

// bytes returns the data of the chunk, which the caller must not change.
func (c *chunk) bytes() ([]byte, error) {
	if c.data != nil {
		return c.data, nil
	}
	data := make([]byte, c.size)
	n, err := c.ReadAt(data, 0)
	return data[:n], err
}
