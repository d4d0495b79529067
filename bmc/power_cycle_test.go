package bmc_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A watchedConn tells when its user has closed it.
type watchedConn struct {
	net.Conn
	onClose func()
}

func (c watchedConn) Close() error {
	c.onClose()
	return c.Conn.Close()
}

func TestACycleWhoseOffIsNotSentIsLeftToIPMI(t *testing.T) {
	// This test is not parallel, since a fork could hold the script open while it is written.
	ipmitool, calls := standIn(t, bmc.Ipmitool, `
		case $* in
		*"power status") echo 'Chassis Power is on';;
		*) echo 'Chassis Power Control: Cycle';;
		esac`)
	r := newRack(t, plain)
	r.options.IPMI = ipmitool.IPMI
	r.endpoints["n1"].Order = nil
	r.endpoints["n1"].ResetTypes = []string{"On", "ForceOff"}

	// Redfish goes away after the state has been read, and before the off is sent.
	var only atomic.Pointer[net.Conn]
	dropped := make(chan struct{})
	r.options.Redfish.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if only.Load() != nil {
			return nil, syscall.ECONNREFUSED
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		only.Store(&conn)
		return watchedConn{Conn: conn, onClose: sync.OnceFunc(func() { close(dropped) })}, err
	}
	ctx := progress.With(t.Context(), func(e progress.Event) {
		if e.Method == "POST" {
			_ = (*only.Load()).Close()
			<-dropped
		}
	})

	done, err := r.first().SetPower(ctx, bmc.PowerRequest{Action: bmc.PowerCycle})
	require.NoError(t, err)
	assert.Equal(t, bmc.PowerChange{Before: bmc.On, Sent: bmc.PowerCycle, Protocol: bmc.IPMI}, done)
	assert.Empty(t, r.changes())
	assert.NotContains(t, strings.Join(calls(), "\n"), "power on")
}
