package bmc_test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	"github.com/bougou/go-ipmi/pkg/handlers"
	"github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// An ipmiServer is go-ipmi's BMC. Unlike the lab's, it has cipher suite 17 and
// keeps all boot flags.
type ipmiServer struct {
	net.PacketConn
	packets, logins atomic.Int32
	loseReply       atomic.Bool // to a power action or a reset
	muted           atomic.Bool
	resets          atomic.Int32 // of the BMC itself

	mu       sync.Mutex
	controls []byte
	// events is how many entries the event log has. While lateEvents is above zero, one comes before each reservation.
	events, lateEvents int
}

func (s *ipmiServer) ReadFrom(p []byte) (int, net.Addr, error) {
	const rakp1 = 0x12
	n, from, err := s.PacketConn.ReadFrom(p)
	s.packets.Add(1)
	if n > 5 && p[4] == 6 && p[5] == rakp1 {
		s.logins.Add(1)
	}
	return n, from, err
}

func (s *ipmiServer) WriteTo(p []byte, to net.Addr) (int, error) {
	if s.muted.Swap(false) {
		return len(p), nil
	}
	return s.PacketConn.WriteTo(p, to)
}

func (s *ipmiServer) actions() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.controls
}

func startIPMI(t *testing.T, suites ...types.CipherSuiteID) *ipmiServer {
	return startIPMIAt(t, ipmibmc.PrivilegeLevelAdministrator, suites...)
}

// startIPMIAt starts a server whose account has at most the given level.
func startIPMIAt(t *testing.T, level ipmibmc.PrivilegeLevel, suites ...types.CipherSuiteID) *ipmiServer {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &ipmiServer{PacketConn: socket}
	hardware := mock.New()
	require.NoError(t, hardware.Chassis().SetPower(t.Context(), true))
	require.NoError(t, hardware.Chassis().SetBootFlags(t.Context(), &types.BootOptionParam_BootFlags{BIOSBootType: types.BIOSBootTypeEFI}))
	machine := ipmibmc.New(ipmibmc.DeviceInfo{IPMIVersion: 0x20}, [16]byte{1}, hardware, ipmibmc.WithCipherSuites(suites))
	user, err := machine.Users.Add(2, clustertest.BMCUsername)
	require.NoError(t, err)
	user.SetPassword([]byte(clustertest.BMCPassword))
	user.Enabled = true
	user.ChannelAccess[1] = ipmibmc.UserChannelAccess{MaxPrivilege: level, Enabled: true}

	registry := handlers.NewRegistry()
	handlers.RegisterAllHandlers(registry)
	recordControl := func(_ context.Context, _ *handlers.HandlerContext, data []byte) ([]byte, types.CompletionCode, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.controls = append(s.controls, data[0])
		s.muted.Store(s.loseReply.Load())
		return nil, 0, nil
	}
	registry.RegisterFunc(types.CommandChassisControl, recordControl)
	s.handleRestarts(registry)
	s.handleEventLog(registry)
	service := server.NewServer(machine, s, server.WithHandlerRegistry(registry))
	go func() { _ = service.Serve(t.Context()) }() // ends with the test
	t.Cleanup(func() { _ = service.Close() })
	return s
}

// serve makes the server the IPMI side of the rack's first BMC.
func (s *ipmiServer) serve(r *rack) {
	r.endpoints["n1"].Order = nil
	r.options.IPMI.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, s.LocalAddr().String())
	}
}

func ipmiRack(t *testing.T, servers ...*ipmiServer) *rack {
	r := newRack(t, make([]clustertest.BMCOptions, len(servers))...)
	i := 0
	for node := range r.nodes.All() {
		r.endpoints[node] = &bmc.Endpoint{Address: servers[i].LocalAddr().String(), Order: []bmc.Protocol{bmc.IPMI}}
		i++
	}
	return r
}

func TestCipherSuites(t *testing.T) {
	t.Parallel()
	both := startIPMI(t, 17, 3)
	r := ipmiRack(t, startIPMI(t, 17), startIPMI(t, 3), startIPMI(t, 0), both)
	results := r.client().Power(t.Context(), r.nodes)
	assert.Equal(t, "n3", results.Failed().String(), "never suite 0")
	assert.Equal(t, bmc.Power{State: bmc.On, Protocol: bmc.IPMI}, results[0].Value)

	both.logins.Store(0)
	r.options.Credential = bmc.Account("admin", secrets.New("wrong"))
	assert.ErrorIs(t, r.client().Power(t.Context(), r.nodes)[3].Err, fault.ErrAuth)
	assert.EqualValues(t, 1, both.logins.Load())

	r.options.Credential = bmc.Account("admin", secrets.New("longer than IPMI can carry"))
	assert.Equal(t, fault.Usage, fault.Of(r.client().Power(t.Context(), r.nodes).Err()))
}

func TestNativeSendsOnce(t *testing.T) {
	t.Parallel()
	s := startIPMI(t, 3)
	s.loseReply.Store(true)
	r := ipmiRack(t, s)
	r.options.IPMI.Timeout = 3 * time.Second
	_, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(err))
	assert.ErrorIs(t, err, fault.ErrTimeout)
	assert.Equal(t, []byte{3}, s.actions())
}

func TestActionGoesOnWhenRedfishIsNotThere(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	s := startIPMI(t, 3)
	s.serve(r)
	require.NoError(t, r.bmcs[0].Unplug())
	done, err := r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerSoft})
	require.NoError(t, err)
	assert.Equal(t, bmc.PowerChange{Before: bmc.On, Sent: bmc.PowerSoft, Protocol: bmc.IPMI}, done)

	r.endpoints["n1"].System = "Node1"
	_, err = r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err), "IPMI might hit the other node")
	assert.Equal(t, []byte{5}, s.actions())

	r.endpoints["n1"].System = ""
	s.loseReply.Store(true)
	r.options.IPMI.Timeout = 2 * time.Second
	_, err = r.first().SetPower(t.Context(), bmc.PowerRequest{Action: bmc.PowerOff})
	assert.Regexp(t, `^redfish: .*connection refused; ipmi: no answer`, err)
	assert.NotErrorIs(t, err, fault.ErrNotSent)
}

func TestBootOverIPMIKeepsUEFI(t *testing.T) {
	t.Parallel()
	b := ipmiRack(t, startIPMI(t, 17)).first()
	for _, c := range []struct {
		request bmc.BootRequest
		want    bmc.Boot
	}{
		{bmc.BootRequest{Source: bmc.BootPXE}, bmc.Boot{Source: bmc.BootPXE, Scope: bmc.Once, Mode: bmc.UEFI}},
		{bmc.BootRequest{Source: bmc.BootNone}, bmc.Boot{Source: bmc.BootNone, Scope: bmc.Disabled, Mode: bmc.UEFI}},
		{bmc.BootRequest{
			Source:     bmc.BootDisk,
			Persistent: true,
			Mode:       bmc.Legacy,
		}, bmc.Boot{Source: bmc.BootDisk, Scope: bmc.Continuous, Mode: bmc.Legacy}},
		{bmc.BootRequest{Source: bmc.BootNone}, bmc.Boot{Source: bmc.BootNone, Scope: bmc.Disabled}},
	} {
		got, err := b.SetBoot(t.Context(), c.request)
		require.NoError(t, err)
		c.want.Protocol = bmc.IPMI
		assert.Equal(t, c.want, got)
	}
}
