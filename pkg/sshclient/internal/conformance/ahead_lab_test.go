package conformance

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func (s suite) connectAhead(c *sshclient.Client, t transport.Target) {
	release, err := c.ConnectAhead(s.Context(), t)
	require.NoError(s, err)
	s.Cleanup(release)
}

func TestConnectAhead(t *testing.T) {
	if !lab.Enter(t, "ssh-lab 40") {
		return
	}
	for name, run := range (cases{
		"the command needs no second login":                  aheadIsUsed,
		"a connection that was cut is replaced":              aheadIsCut,
		"a login that was too slow is left to the command":   aheadIsSlow,
		"a host that is down fails":                          aheadIsDown,
		"a jump host that is full gets room":                 aheadFillsJumpHost,
		"hosts that fall back keep to the limit for OpenSSH": fallBackIsLimited,
	}) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newSuite(t, sshclient.Auto))
		})
	}
}

func aheadIsUsed(s suite) {
	r := s.relay()
	c := s.client(nil)
	s.connectAhead(c, onPort(r.port))
	assert.EqualValues(s, 1, r.connections.Load())
	s.connects(c, onPort(r.port))
	assert.EqualValues(s, 1, r.connections.Load())
}

func aheadIsCut(s suite) {
	r := s.relay()
	c := s.client(nil)
	s.connectAhead(c, onPort(r.port))
	r.cut()
	count := s.writable("count") + "/runs"
	assert.Equal(s, answer{}, run(s.Context(), c, onPort(r.port), script("echo ran >>"+count)))
	assert.Equal(s, "ran", read(s, count))
	assert.EqualValues(s, 2, r.connections.Load())
}

func aheadIsSlow(s suite) {
	var connections atomic.Int32
	silent := onPort(s.listen(func(net.Conn) { connections.Add(1) }))
	c := s.client(func(o *sshclient.Options) { o.ConnectTimeout = time.Second })
	s.connectAhead(c, silent)
	s.refuses(c, silent, "no ssh handshake")
	s.eventually(func() bool { return connections.Load() == 2 }, "the command has dialled again")
}

func aheadIsDown(s suite) {
	_, err := s.client(nil).ConnectAhead(s.Context(), transport.Target{Name: "dead01"})
	assert.Equal(s, fault.Unreachable, fault.Of(err))
	assert.Equal(s, fault.ErrNotSent, fault.Delivery(err))
}

// aheadFillsJumpHost has a jump host with too few open files for all forty nodes.
func aheadFillsJumpHost(s suite) {
	port := 2000 + int(serial.Add(1))
	s.start(nil, "prlimit", "--nofile=24", "/usr/sbin/sshd", "-D", "-f", lab.Path("sshd_config"),
		"-p", fmt.Sprint(port), "-E", s.path("jump.log"))
	jump := transport.Target{Name: "exe0001", Port: port, Shared: true}
	c := s.client(func(o *sshclient.Options) { o.ConnectionAttempts = 1 })
	s.eventually(func() bool { return run(s.Context(), s.client(nil), jump, argv("true")).err == nil }, "sshd starts")

	job := fanout.Job{Argv: []string{"true"}}
	job.Target = func(node string) transport.Target {
		return transport.Target{Name: node, Via: []transport.Target{jump}}
	}
	job.Limit = 4
	job.LoginsAhead = 128
	job.LogIn = func(ctx context.Context, node string) (func(), error) { return c.ConnectAhead(ctx, job.Target(node)) }
	assert.NoError(s, fanout.Exec(s.Context(), c, nodeset.MustParse("exe[0001-0040]"), job).Err())
	assert.Regexp(s, "connect_to .*|Too many open files", read(s, s.path("jump.log")), "the jump host was full")
}

func fallBackIsLimited(s suite) {
	c := s.client(func(o *sshclient.Options) {
		o.MaxOpenSSH = 1
		o.KeepOpen = 2
		o.Settings = map[string]string{"BindAddress": "127.0.0.1"} // which only OpenSSH has
	})
	alone := fmt.Sprintf("mkdir %[1]s/busy && sleep 0.3 && rmdir %[1]s/busy", s.writable("turns"))
	job := fanout.Job{Argv: script(alone).Argv}
	assert.NoError(s, fanout.Exec(s.Context(), c, nodeset.MustParse("exe[0001-0004]"), job).Err())
}
