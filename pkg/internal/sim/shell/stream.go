package shell

import (
	"context"
	"io"
	"sync"
	"syscall"
)

// streams are descriptors 0 to 9. One that is closed has neither half.
type streams [10]stream

type stream struct {
	reader io.Reader
	writer io.Writer
}

// Stdin returns descriptor 0.
func (p *Process) Stdin() io.Reader { return bound{ctx: p.Context, stream: p.streams[0]} }

// Stdout returns descriptor 1.
func (p *Process) Stdout() io.Writer { return bound{ctx: p.Context, stream: p.streams[1]} }

// Stderr returns descriptor 2.
func (p *Process) Stderr() io.Writer { return bound{ctx: p.Context, stream: p.streams[2]} }

// SetStdin replaces descriptor 0 with a reader that never blocks.
func (p *Process) SetStdin(r io.Reader) { p.streams[0] = stream{reader: r} }

// Open opens a file, or stdin for "-". Reading it fails once the process is killed.
func (p *Process) Open(name string) (io.Reader, error) {
	if name == "-" || name == "/dev/stdin" {
		return p.Stdin(), nil
	}
	file, err := p.Files.Open(name)
	if err != nil {
		return nil, err
	}
	return bound{ctx: p.Context, stream: stream{reader: file}}, nil
}

// bound is a stream that fails when its process has been killed.
type bound struct {
	ctx context.Context
	stream
}

func (b bound) Read(p []byte) (int, error) {
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	switch reader := b.reader.(type) {
	case nil:
		return 0, syscall.EBADF
	case *pipe:
		return reader.read(b.ctx, p)
	}
	return b.reader.Read(p)
}

func (b bound) Write(p []byte) (int, error) {
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	switch writer := b.writer.(type) {
	case nil:
		return 0, syscall.EBADF
	case *pipe:
		return writer.write(b.ctx, p)
	}
	return b.writer.Write(p)
}

// A sink lets several processes write to one writer, until it is closed.
type sink struct {
	mu sync.Mutex
	to io.Writer
}

func newSink(to io.Writer) *sink { return &sink{to: to} }

func (s *sink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.to.Write(p)
	if err != nil {
		err = syscall.EPIPE
	}
	return n, err
}

func (s *sink) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.to = io.Discard
}

// ReadLine reads stdin up to a newline and no further, as the rest is another program's.
func (p *Process) ReadLine() (string, error) {
	var line []byte
	r := p.Stdin()
	for b := make([]byte, 1); len(line) < maxScript; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			return string(line), err
		}
	}
	return "", syscall.E2BIG
}
