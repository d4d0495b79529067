package fanout

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// A lineSplitter passes on whole lines, without their newline. The start of a long line
// waits in a temporary file, so that only the line being passed on is in memory.
type lineSplitter struct {
	emit func(line []byte)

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

// passOn emits the line that has been collected, and starts the next.
func (s *lineSplitter) passOn() error {
	defer s.dropLine()
	if s.inFile == 0 {
		s.emit(s.tail)
		return nil
	}
	if s.emitMapped() {
		return nil
	}
	line := make([]byte, s.inFile, s.inFile+len(s.tail))
	if _, err := s.file.ReadAt(line, 0); err != nil {
		return fmt.Errorf("reading a long line back: %w", err)
	}
	s.emit(append(line, s.tail...))
	return nil
}

// emitMapped emits the line straight from the file, and reports whether it could. A mapping
// takes no memory while the line waits for its turn, and none is left to be collected.
func (s *lineSplitter) emitMapped() bool {
	if err := s.moveTailToFile(); err != nil {
		return false
	}
	line, err := syscall.Mmap(int(s.file.Fd()), 0, s.inFile, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE)
	if err != nil {
		return false
	}
	s.emit(line)
	_ = syscall.Munmap(line) // it fails only for memory that is not mapped
	return true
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
