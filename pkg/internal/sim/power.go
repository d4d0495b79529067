package sim

import (
	"crypto/rand"
	"fmt"
	"net"
	"time"
)

type boot struct {
	id   string
	time time.Time
}

func newBoot(at time.Time) *boot {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	return &boot{id: fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), time: at}
}

// IsOff reports whether the host is without power, or in the middle of a reboot.
func (h *Host) IsOff() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.off
}

// Pulse returns what a daemon on the host would report to its master: whether the
// host runs at all, and since when.
func (h *Host) Pulse() (on bool, booted time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.off, h.boot.Load().time
}

// PowerOff stops the host at once. It is for the caller to record that.
func (h *Host) PowerOff() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.goOff()
	h.dropConnections()
}

func (h *Host) goOff() {
	h.off = true
	h.powerEvents++
	h.stopListening()
}

// PowerOn boots a host that is off, with a new boot id: at once, unless it was reinstalled.
func (h *Host) PowerOn() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.reinstalled || h.site.isClosed() {
		return h.comeUp()
	}
	h.reinstalled = false
	event := h.powerEvents
	h.site.tasks.Go(func() { h.bootSlowly(event) })
	return nil
}

func (h *Host) comeUp() error {
	if h.site.isClosed() {
		return net.ErrClosed
	}
	if h.off {
		h.off = false
		h.powerEvents++
		h.boot.Store(newBoot(time.Now()))
		h.stopped.Clear()
	}
	return h.adjustListener()
}

// How long a reboot leaves the session that asked for it to end, and then to be heard.
const (
	shutdownPatience = 2 * time.Second
	shutdownLinger   = 200 * time.Millisecond
)

// reboot refuses new connections at once, and drops the others once asker is closed.
func (h *Host) reboot(asker <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.off {
		return
	}
	h.goOff()
	event := h.powerEvents
	h.site.tasks.Go(func() {
		h.after(event, shutdownPatience, asker, func() {})
		h.after(event, shutdownLinger, nil, h.dropConnections)
		h.bootSlowly(event)
	})
}

func (h *Host) bootSlowly(event int) {
	h.after(event, h.site.RebootTime, nil, func() { _ = h.comeUp() }) // if its port is gone, the host stays away
}

// after waits for the delay or for early. Then it takes the step under the lock,
// unless another power event has followed that one.
func (h *Host) after(event int, delay time.Duration, early <-chan struct{}, step func()) {
	select {
	case <-time.After(delay):
	case <-early:
	case <-h.site.closed:
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.powerEvents == event {
		step()
	}
}
