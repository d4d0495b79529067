package sim

import (
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/vfs"
)

// Reinstall gives a host that is off a new key, and removes the files that clients
// have added. Its next start takes as long as a reboot.
func (h *Host) Reinstall() {
	image := h.plantFiles().As(vfs.Root)
	for _, change := range slices.Backward(h.site.Changes()) {
		if change.Host != h.Name || change.Kind != string(vfs.Wrote) {
			continue
		}
		if _, err := image.Lstat(change.Object); err != nil {
			_ = h.Files().Remove(change.Object) // it may be gone already
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.key, h.reinstalled = newHostKey(), true
}

func (h *Host) comeUpLater() {
	if h.reinstalled = false; h.site.isClosed() {
		return
	}
	event := h.powerEvents
	h.site.tasks.Go(func() {
		select {
		case <-time.After(h.site.RebootTime):
		case <-h.site.closed:
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.powerEvents == event {
			_ = h.comeUp() // if its port is gone, the host stays away
		}
	})
}
