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
func (p *Process) Stdin() io.Reader { return processStream{ctx: p.Context, stream: p.streams[0]} }

// Stdout returns descriptor 1.
func (p *Process) Stdout() io.Writer { return processStream{ctx: p.Context, stream: p.streams[1]} }

// Stderr returns descriptor 2.
func (p *Process) Stderr() io.Writer { return processStream{ctx: p.Context, stream: p.streams[2]} }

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
	return processStream{ctx: p.Context, stream: stream{reader: file}}, nil
}

// A processStream is a stream that fails once its process has been killed.
type processStream struct {
	ctx context.Context
	stream
}

func (b processStream) Read(p []byte) (int, error) {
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

func (b processStream) Write(p []byte) (int, error) {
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

// A sharedWriter lets several processes write to one writer, until it is closed.
type sharedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func newSharedWriter(to io.Writer) *sharedWriter { return &sharedWriter{to: to} }

func (s *sharedWriter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.to.Write(p)
	if err != nil {
		err = syscall.EPIPE
	}
	return n, err
}

func (s *sharedWriter) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.to = io.Discard
}

// ReadLine reads stdin up to a newline. It reads byte by byte, because the rest of
// the input may be for another program.
func (p *Process) ReadLine() (string, error) {
	var line []byte
	r := p.Stdin()
	b := make([]byte, 1)
	for len(line) < maxScript {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			return string(line), err
		}
		line = append(line, b[0])
	}
	return "", syscall.E2BIG
}
