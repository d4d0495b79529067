package fanout

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A lineSplitter passes on whole lines, without their newline. The start of a long line
// waits in a temporary file, so that many nodes with long lines take little memory.
type lineSplitter struct {
	job    *Job
	node   string
	stream progress.Stream
	// turn is shared by all streams of a run, which pass on one line at a time.
	turn *sync.Mutex

	// The line whose end has not come yet is the first inFile bytes of file, and then tail.
	file   *os.File
	inFile int
	tail   []byte
	// noRoom is set once the file has failed. Lines then wait in memory.
	noRoom bool
}

func (s *lineSplitter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, endsLine := bytes.CutSuffix(piece, []byte("\n"))
		s.tail = append(s.tail, text...)
		if endsLine || s.inFile+len(s.tail) >= MaxOutput {
			if err := s.passOn(); err != nil {
				return 0, err
			}
		}
	}
	if len(s.tail) >= chunkSize && !s.noRoom {
		s.noRoom = s.moveTailToFile() != nil
	}
	return len(p), nil
}

func (s *lineSplitter) moveTailToFile() error {
	if s.file == nil {
		file, err := createNamelessFile()
		if err != nil {
			return err
		}
		s.file = file
	}
	if _, err := s.file.WriteAt(s.tail, int64(s.inFile)); err != nil {
		return err
	}
	s.inFile += len(s.tail)
	s.tail = s.tail[:0]
	return nil
}

// passOn gives the job the line that has been collected, and starts the next.
func (s *lineSplitter) passOn() error {
	s.turn.Lock()
	defer s.turn.Unlock()
	defer s.dropLine()
	switch {
	case s.inFile == 0:
		s.job.OnLine(s.node, s.stream, s.tail)
	case s.job.OnLongLine != nil:
		start := io.NewSectionReader(s.file, 0, int64(s.inFile))
		s.job.OnLongLine(s.node, s.stream, io.MultiReader(start, bytes.NewReader(s.tail)))
	default:
		start := make([]byte, s.inFile, s.inFile+len(s.tail))
		if _, err := s.file.ReadAt(start, 0); err != nil {
			return fmt.Errorf("reading a long line back: %w", err)
		}
		s.job.OnLine(s.node, s.stream, append(start, s.tail...))
	}
	return nil
}

// dropLine gives back the room that the collected line took.
func (s *lineSplitter) dropLine() {
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
		s.file = nil
	}
	s.inFile = 0
	s.tail = s.tail[:0]
}

func (s *lineSplitter) Close() error {
	if s.inFile+len(s.tail) == 0 {
		return nil
	}
	return s.passOn()
}
