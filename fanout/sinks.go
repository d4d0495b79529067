package fanout

import (
	"bytes"
	"errors"
	"io"

	"github.com/clusterctl/clusterctl/pkg/progress"
)

// sinks gives one stream to several writers.
type sinks []io.WriteCloser

func (all sinks) Write(p []byte) (int, error) {
	for _, w := range all {
		if n, err := w.Write(p); err != nil {
			return n, err
		}
	}
	return len(p), nil
}

func (all sinks) Close() (err error) {
	for _, w := range all {
		err = errors.Join(err, w.Close())
	}
	return err
}

// lineSplitter passes on whole lines, without their newline.
type lineSplitter struct {
	emit    func(line []byte)
	partial []byte
}

func (s *lineSplitter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		line, whole := bytes.CutSuffix(piece, []byte("\n"))
		if len(s.partial) > 0 || !whole {
			s.partial = append(s.partial, line...)
			line = s.partial
		}
		if whole || len(line) >= MaxOutput {
			s.emit(line)
			s.partial = nil
		}
	}
	return len(p), nil
}

func (s *lineSplitter) Close() error {
	if len(s.partial) > 0 {
		s.emit(s.partial)
	}
	return nil
}

// lastLines tells progress the last line of each write, which is all that a
// display can show, and keeps a flood from becoming a flood of events.
type lastLines struct {
	span   *progress.Span
	stream progress.Stream
}

func (l *lastLines) Write(p []byte) (int, error) {
	const shown = 256
	line := bytes.TrimRight(p, "\r\n")
	if line = line[bytes.LastIndexAny(line, "\r\n")+1:]; len(line) > 0 {
		l.span.Print(l.stream, string(line[:min(len(line), shown)]))
	}
	return len(p), nil
}

func (*lastLines) Close() error { return nil }
