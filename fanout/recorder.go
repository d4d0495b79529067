package fanout

import (
	"crypto/sha256"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// recorder turns one stream into an Output.
type recorder struct {
	store  *store
	stream progress.Stream
	result *Output // filled by Close
	output Output
	tail   []byte
}

func (r *recorder) Write(p []byte) (int, error) {
	kept := p[:min(len(p), MaxOutput-int(r.output.size)-len(r.tail))]
	for rest := kept; len(rest) > 0; {
		n := min(len(rest), chunkSize-len(r.tail))
		r.tail, rest = append(r.tail, rest[:n]...), rest[n:]
		if len(r.tail) == chunkSize {
			if err := r.seal(); err != nil {
				return 0, err
			}
		}
	}
	if len(kept) < len(p) {
		err := fmt.Errorf("more than %d MiB on %s", MaxOutput>>20, r.stream)
		return len(kept), fault.Mark(err, ErrOutputTooLong)
	}
	return len(p), nil
}

func (r *recorder) seal() error {
	data := r.tail
	r.tail = r.tail[:0]
	digest := Digest(sha256.Sum256(data))
	c, err := r.store.keep(digest, data)
	if err != nil {
		return err
	}
	r.output.chunks, r.output.size = append(r.output.chunks, c), r.output.size+int64(c.size)
	r.output.digest = sha256.Sum256(append(r.output.digest[:], digest[:]...))
	return nil
}

func (r *recorder) Close() (err error) {
	if len(r.tail) > 0 {
		err = r.seal()
	}
	*r.result = r.output
	return err
}
