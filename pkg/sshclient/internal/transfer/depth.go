package transfer

import (
	"io/fs"
	"sync"
	"time"
)

const (
	// minPacketsAtOnce keeps a near host busy.
	minPacketsAtOnce = 16
	// packetTime is how long a packet takes at 330 MB/s, which is about all that one sshd receives.
	packetTime = 100 * time.Microsecond
)

// A distance is the shortest time that a request to the host has taken.
type distance struct {
	mu       sync.Mutex
	measured bool
	shortest time.Duration
}

// note records a request that began then, and has just been answered.
func (d *distance) note(began time.Time) {
	took := time.Since(began)
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.measured || took < d.shortest {
		d.measured = true
		d.shortest = took
	}
}

// packetsToFill returns how many writes of a file must be in flight to keep the link full.
// More would only queue up in sshd, which copies its whole queue each time that grows:
// a queue of 2 MiB triples the CPU time that a node spends on an upload.
func (d *distance) packetsToFill() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return min(minPacketsAtOnce+int64(d.shortest/packetTime), packetsAtOnce)
}

// Stat is that of SFTP, and measures the distance. Every upload starts with it.
func (h *Host) Stat(path string) (fs.FileInfo, error) {
	defer h.distance.note(time.Now())
	return h.Client.Stat(path)
}

// Lstat is that of SFTP, and measures the distance.
func (h *Host) Lstat(path string) (fs.FileInfo, error) {
	defer h.distance.note(time.Now())
	return h.Client.Lstat(path)
}
