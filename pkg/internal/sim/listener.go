package sim

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/loopback"
)

// acceptRetry is the pause when the process has run out of descriptors.
const acceptRetry = 10 * time.Millisecond

// acceptFrom accepts connections in the background until the listener is closed.
func (h *Host) acceptFrom(listener net.Listener) {
	h.site.tasks.Go(func() {
		for {
			socket, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				time.Sleep(acceptRetry)
			default:
				h.serveInBackground(socket)
			}
		}
	})
}

// reachableLocked reports whether the host takes connections. The caller holds h.mu.
func (h *Host) reachableLocked() bool { return !h.off && h.fault != Down && h.fault != Hung }

// adjustListener opens or closes the host's port to match its power and its fault. The caller holds
// h.mu.
func (h *Host) adjustListener() error {
	if !h.reachableLocked() {
		h.stopListening()
	} else if h.listener == nil && !h.BehindGateway {
		listener, err := loopback.Listen(h.port)
		if err != nil {
			return fmt.Errorf("%s cannot have its port back: %w", h.Name, err)
		}
		h.listener = listener
		h.acceptFrom(listener)
	}
	return nil
}

// stopListening closes the host's port. The port stays reserved, or another cluster might come to
// answer on it. The caller holds h.mu.
func (h *Host) stopListening() {
	if h.listener == nil {
		return
	}
	_ = h.listener.Close()
	h.listener = nil
	if !h.reserved && !h.site.isClosed() {
		_, err := h.site.reserve(h.port)
		h.reserved = err == nil
	}
}

// dropConnections ends every open connection. The caller holds h.mu.
func (h *Host) dropConnections() {
	for c := range h.conns {
		c.cancel()
	}
}
