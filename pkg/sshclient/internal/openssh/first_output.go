package openssh

import (
	"context"
	"io"
	"sync"
)

// firstOutput tells when ssh first prints anything. That is a sign that it has logged in.
type firstOutput struct {
	ctx  context.Context
	once sync.Once
	came chan struct{} // is closed at the first output
}

func (f *firstOutput) happened() bool {
	select {
	case <-f.came:
		return true
	default:
		return false
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// noting returns a writer that passes everything on to w, and notes the first output.
func (f *firstOutput) noting(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		f.once.Do(func() { close(f.came) })
		return w.Write(p)
	})
}

// holdBack returns a reader that reads nothing from r before the first output.
func (f *firstOutput) holdBack(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		select {
		case <-f.came:
			return r.Read(p)
		case <-f.ctx.Done():
			return 0, io.EOF
		}
	})
}
