package shell

import (
	"bytes"
	"context"
	"io"
	"sync"
	"syscall"
)

const (
	pipeChunks = 16
	chunkSize  = 32 << 10
)

// A pipe buffers a little, and lets a killed process stop waiting for it.
type pipe struct {
	chunks     chan []byte
	noWriter   chan struct{} // closed when the writer has ended
	noReader   chan struct{} // closed when the reader has ended
	beforeRead func()

	turn   chan struct{} // holds a token while someone reads; guards unread
	unread []byte
}

func newPipe() *pipe {
	return &pipe{
		chunks:     make(chan []byte, pipeChunks),
		turn:       make(chan struct{}, 1),
		noWriter:   make(chan struct{}),
		noReader:   make(chan struct{}),
		beforeRead: func() {},
	}
}

// pipeFrom returns a pipe that starts to fill from r when it is first read.
func pipeFrom(ctx context.Context, r io.Reader) *pipe {
	p := newPipe()
	p.beforeRead = sync.OnceFunc(func() {
		go func() {
			defer close(p.noWriter)
			writer := processStream{ctx: ctx, stream: stream{writer: p}}
			_, _ = io.Copy(writer, r) // An error ends the input, as its end does.
		}()
	})
	return p
}

func (p *pipe) Read(b []byte) (int, error) { return p.read(context.Background(), b) }

func (p *pipe) Write(b []byte) (int, error) { return p.write(context.Background(), b) }

func (p *pipe) read(ctx context.Context, b []byte) (int, error) {
	p.beforeRead()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if len(p.unread) == 0 {
		select {
		case p.unread = <-p.chunks:
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-p.noWriter:
			if len(p.chunks) == 0 {
				return 0, io.EOF
			}
			p.unread = <-p.chunks
		}
	}
	n := copy(b, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *pipe) write(ctx context.Context, b []byte) (written int, err error) {
	for written < len(b) {
		chunk := bytes.Clone(b[written:min(len(b), written+chunkSize)])
		// While there is room a write succeeds, so that "echo a | true" does not depend on who is first.
		select {
		case p.chunks <- chunk:
		default:
			select {
			case p.chunks <- chunk:
			case <-p.noReader:
				return written, syscall.EPIPE
			case <-ctx.Done():
				return written, ctx.Err()
			}
		}
		written += len(chunk)
	}
	return written, nil
}
