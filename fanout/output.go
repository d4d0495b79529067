package fanout

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
)

// ErrOutputTooLong marks the error of a node that has printed more than [MaxOutput].
var ErrOutputTooLong = errors.New("output too long")

// An Output is what a command printed on one stream. It never changes. The zero value is empty.
//
// Equal outputs share their memory. What exceeds [Job.Memory] lies in a private
// temporary file, which is freed when no Output refers to it any more.
type Output struct {
	chunks []*chunk
	size   int64
	digest Digest
}

// A Digest is equal for equal outputs, and only for them. It can be a map key.
type Digest [sha256.Size]byte

// Len is the size in bytes.
func (o Output) Len() int64 { return o.size }

// Digest identifies the content.
func (o Output) Digest() Digest { return o.digest }

// Reader reads the output from its start.
func (o Output) Reader() io.Reader {
	readers := make([]io.Reader, len(o.chunks))
	for i, c := range o.chunks {
		readers[i] = io.NewSectionReader(c, 0, int64(c.size))
	}
	return io.MultiReader(readers...)
}

// String loads the whole output. Prefer [Output.Reader] for a large output.
// A reader also reports an error of the temporary file, at which String just stops.
func (o Output) String() string {
	var text strings.Builder
	text.Grow(int(o.size))
	for _, c := range o.chunks {
		data, err := c.bytes()
		text.Write(data)
		if err != nil {
			break
		}
	}
	return text.String()
}

// LastLine returns the last line that is not blank, or the last 1024 bytes of it.
func (o Output) LastLine() string {
	const limit = 1024
	var tail []byte
	for i := len(o.chunks) - 1; i >= 0 && len(tail) < limit; i-- {
		data, _ := o.chunks[i].bytes() // a hint may be incomplete
		tail = slices.Concat(data, tail)
		tail = bytes.TrimRight(tail, " \t\r\n")
	}
	line := tail[bytes.LastIndexByte(tail, '\n')+1:]
	return string(line[max(0, len(line)-limit):])
}
