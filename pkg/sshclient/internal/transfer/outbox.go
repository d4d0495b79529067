package transfer

import (
	"bytes"
	"io"
	"runtime"
	"sync"
)

// outboxSize is how much an outbox holds before its writers wait.
const outboxSize = 2 * packetSize

// An outbox is the pipe from the SFTP client to the session. It gathers the requests that are
// written at about the same time, so that they share an ssh packet. A packet for each
// would cost both sides more than the request itself.
type outbox struct {
	mu       sync.Mutex
	readable *sync.Cond
	writable *sync.Cond
	waiting  bytes.Buffer
	closed   bool
}

func newOutbox() *outbox {
	o := &outbox{}
	o.readable = sync.NewCond(&o.mu)
	o.writable = sync.NewCond(&o.mu)
	return o
}

// Write adds p, once there is room.
func (o *outbox) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.waiting.Len() >= outboxSize && !o.closed {
		o.writable.Wait()
	}
	if o.closed {
		return 0, io.ErrClosedPipe
	}
	o.readable.Signal()
	return o.waiting.Write(p)
}

// Read waits for a request, and returns as much as has been written by then.
func (o *outbox) Read(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.waiting.Len() == 0 && !o.closed {
		o.readable.Wait()
	}
	if o.waiting.Len() < len(p) {
		// The goroutines that are ready to run may have requests too.
		o.mu.Unlock()
		runtime.Gosched()
		o.mu.Lock()
	}
	if o.closed {
		return 0, io.EOF
	}
	o.writable.Broadcast()
	return o.waiting.Read(p)
}

// Close drops what has not been read, and ends all reads and writes.
func (o *outbox) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.readable.Broadcast()
	o.writable.Broadcast()
	return nil
}
