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
				h.admit(socket)
			}
		}
	})
}

func (h *Host) reachable() bool { return !h.off && h.fault != Down }

func (h *Host) adjustListener() error {
	if !h.reachable() {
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

func (h *Host) stopListening() {
	if h.listener == nil {
		return
	}
	_ = h.listener.Close()
	h.listener = nil
	if !h.reserved && !h.site.isClosed() {
		_, err := h.site.reserve(h.port) // or another cluster might come to answer on it
		h.reserved = err == nil
	}
}

func (h *Host) dropConnections() {
	for c := range h.conns {
		c.cancel()
	}
}
