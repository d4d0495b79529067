package sim

import "time"

// Pulse returns what a daemon on the host would report to its master: whether the
// host runs at all, and since when.
func (h *Host) Pulse() (on bool, booted time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.off, h.boot.Load().time
}
