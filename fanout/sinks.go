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

func (all sinks) Close() error {
	var err error
	for _, w := range all {
		err = errors.Join(err, w.Close())
	}
	return err
}

// A progressSink passes the last line of each write to a span. A display can show no
// more than that, and a flood of output must not become a flood of events.
type progressSink struct {
	span   *progress.Span
	stream progress.Stream
}

func (s *progressSink) Write(p []byte) (int, error) {
	const maxShown = 256
	text := bytes.TrimRight(p, "\r\n")
	line := text[bytes.LastIndexAny(text, "\r\n")+1:]
	if len(line) > 0 {
		s.span.Print(s.stream, string(line[:min(len(line), maxShown)]))
	}
	return len(p), nil
}

func (*progressSink) Close() error { return nil }
