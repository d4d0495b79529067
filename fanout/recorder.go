package fanout

import (
	"crypto/sha256"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A recorder turns one stream into an [Output], chunk by chunk.
type recorder struct {
	store  *store
	stream progress.Stream
	result *Output // filled by Close

	stored  Output // the chunks so far
	pending []byte // the next chunk, which is not yet full
}

// Write keeps at most [MaxOutput] bytes in all, and fails beyond that.
func (r *recorder) Write(p []byte) (int, error) {
	room := MaxOutput - int(r.stored.size) - len(r.pending)
	kept := p[:min(len(p), room)]
	for rest := kept; len(rest) > 0; {
		n := min(len(rest), chunkSize-len(r.pending))
		r.pending = append(r.pending, rest[:n]...)
		rest = rest[n:]
		if len(r.pending) < chunkSize {
			break
		}
		if err := r.storePending(); err != nil {
			return 0, err
		}
	}
	if len(kept) < len(p) {
		err := fmt.Errorf("more than %d MiB on %s", MaxOutput>>20, r.stream)
		return len(kept), fault.Mark(err, ErrOutputTooLong)
	}
	return len(p), nil
}

// storePending makes the pending bytes the next chunk of the output.
func (r *recorder) storePending() error {
	data := r.pending
	r.pending = r.pending[:0]
	digest := Digest(sha256.Sum256(data))
	c, err := r.store.keep(digest, data)
	if err != nil {
		return err
	}
	r.stored.chunks = append(r.stored.chunks, c)
	r.stored.size += int64(c.size)
	// The digest of an output is a chain over the digests of its chunks.
	r.stored.digest = sha256.Sum256(append(r.stored.digest[:], digest[:]...))
	return nil
}

func (r *recorder) Close() error {
	var err error
	if len(r.pending) > 0 {
		err = r.storePending()
	}
	*r.result = r.stored
	return err
}
