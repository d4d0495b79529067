package sim

import (
	"crypto/rand"
	"fmt"
	"net"
	"time"
)

// A boot is one start of a host.
type boot struct {
	id   string
	time time.Time
}

func newBoot(at time.Time) *boot {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	uuid := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	return &boot{id: uuid, time: at}
}

// IsOff reports whether the host is without power, or in the middle of a reboot.
func (h *Host) IsOff() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.off
}

// IsHung reports whether the host has power, and will answer nobody until it is restarted.
func (h *Host) IsHung() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fault == Hung
}

// BootState reports whether the host is running, and when it last booted.
func (h *Host) BootState() (on bool, booted time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.off, h.boot.Load().time
}

// PowerOff stops the host at once. It records no change: the caller does that.
func (h *Host) PowerOff() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.markOff()
	h.dropConnections()
}

// markOff makes the host refuse new connections. The caller holds h.mu.
func (h *Host) markOff() {
	h.off = true
	h.powerEvents++
	h.stopListening()
}

// PowerOn boots a host that is off, and gives it a new boot id. A reinstalled host is back after the
// site's RebootTime, and any other host at once.
func (h *Host) PowerOn() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.reinstalled || h.site.isClosed() {
		return h.finishBoot()
	}
	h.reinstalled = false
	event := h.powerEvents
	h.site.tasks.Go(func() { h.bootAfterDelay(event) })
	return nil
}

// finishBoot turns the host on, and makes it listen again. The caller holds h.mu.
func (h *Host) finishBoot() error {
	if h.site.isClosed() {
		return net.ErrClosed
	}
	if h.off {
		h.off = false
		h.powerEvents++
		h.boot.Store(newBoot(time.Now()))
		h.stopped.Clear()
		if h.fault == Hung {
			h.fault = Healthy
		}
	}
	return h.adjustListener()
}

// How long a reboot leaves the session that asked for it to end, and then to be heard.
const (
	// sessionEndTimeout is how long a reboot waits for the session that asked for it to end.
	sessionEndTimeout = 2 * time.Second
	// replyDelay is how long the exit status of that session then has to reach the client.
	replyDelay = 200 * time.Millisecond
)

// reboot restarts the host. New connections are refused at once, and open connections are dropped
// after sessionDone is closed.
func (h *Host) reboot(sessionDone <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.off {
		return
	}
	h.markOff()
	event := h.powerEvents
	h.site.tasks.Go(func() {
		h.after(event, sessionEndTimeout, sessionDone, func() {})
		h.after(event, replyDelay, nil, h.dropConnections)
		h.bootAfterDelay(event)
	})
}

func (h *Host) bootAfterDelay(event int) {
	h.after(event, h.site.RebootTime, nil, func() {
		_ = h.finishBoot() // If another program has taken the port, the host stays unreachable.
	})
}

// after waits until the delay has passed or early is closed, and then calls step with h.mu held. It
// skips step if the host's power has changed since the given event.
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
