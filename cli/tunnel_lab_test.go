package cli_test

import (
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// farSide makes a second network namespace, joined to the lab's by a cable. It has an
// sshd, which answers from here at 10.99.0.2 only. Its addresses in 10.98.0.0/24
// refuse what comes by the cable, so only a tunnel reaches them.
const farSide = `
mount -t tmpfs none /run; mkdir /run/sshd
ip netns add far
ip link add name near0 type veth peer name far0 netns far
ip address add 10.99.0.1/24 dev near0; ip link set near0 up; ip route add default via 10.99.0.2
ip netns exec far sh -ec '
	ip link set lo up; ip address add 10.98.0.1/24 dev lo
	ip address add 10.99.0.2/24 dev far0; ip link set far0 up
	iptables -A INPUT -i far0 -d 10.98.0.0/24 -p tcp -j REJECT --reject-with tcp-reset
	/usr/sbin/sshd -f $LAB/sshd_config -E $LAB/far.log'
echo "10.99.0.2 $(cat hostkey.pub)" >>known_hosts
until ssh -F ssh_config 10.99.0.2 true; do sleep 0.1; done`

func TestTunnelLab(t *testing.T) {
	lab.Require(t, "sshuttle", "iptables", "logger")
	if !lab.Enter(t, "ssh-lab 1") {
		return
	}
	labShell(t, farSide)
	o := inLab(t)
	tunnel := func(args ...string) outcome {
		return o.run(append([]string{
			"--set=hosts.far={host: 10.99.0.2}", "--set=tunnels.inner={remote: far, subnets: [10.98.0.0/24]}",
			"-o", "jq=.[] | .state, .pid // empty", "tunnel",
		}, args...)...)
	}
	start := func(t *testing.T, args ...string) (pid int) {
		out := tunnel(append([]string{"start", "inner"}, args...)...)
		require.Zero(t, out.code, out.stderr)
		pid, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(out.stdout, "running\n")))
		require.NoError(t, err)
		return pid
	}
	carried := func() bool {
		conn, err := net.DialTimeout("tcp", "10.98.0.1:22", patience)
		if err != nil {
			return false
		}
		defer conn.Close()
		banner := make([]byte, 4)
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, _ = io.ReadFull(conn, banner)
		return string(banner) == "SSH-"
	}
	stop := func(t *testing.T) {
		assert.Equal(t, outcome{0, "stopped\n", ""}, tunnel("stop", "inner"))
		require.Eventually(t, func() bool {
			return !strings.Contains(labShell(t, "iptables -t nat -S"), "sshuttle")
		}, patience, 50*time.Millisecond)
		assert.False(t, carried())
	}

	t.Run("carries a connection from start to stop", func(t *testing.T) {
		require.False(t, carried())
		pid := start(t)
		assert.True(t, carried(), "at once")
		assert.Equal(t, "running\n"+strconv.Itoa(pid)+"\n", tunnel("status").stdout)
		assert.Equal(t, pid, start(t), "a second start leaves it alone")
		assert.Zero(t, tunnel("stop", "inner", "--dry-run", "-o", "table").code)
		assert.True(t, carried())
		stop(t)
		assert.Contains(t, tunnel("stop", "inner").stderr, "not running")
	})
	t.Run("through a jump host, with an exclude", func(t *testing.T) {
		start(t, "--set=hosts.far.proxyJump=login", "--set=workstation.host=10.98.0.1",
			`--set=tunnels.inner.excludes=["{workstation.host}"]`)
		assert.False(t, carried())
		assert.Contains(t, labShell(t, "ssh-keyscan 10.98.0.2"), "ssh-ed25519")
		stop(t)
	})
	t.Run("a killed one is dead, and starts again", func(t *testing.T) {
		require.NoError(t, syscall.Kill(start(t), syscall.SIGKILL))
		require.Eventually(t, func() bool {
			return tunnel("status", "inner").stdout == "dead\n" && !strings.Contains(labShell(t, "iptables -t nat -S"), "sshuttle")
		}, patience, 50*time.Millisecond)
		start(t)
		assert.True(t, carried())
		stop(t)
	})
	for name, c := range map[string]struct {
		set, says string
		code      int
	}{
		"unknown host key": {"ssh.knownHostsFile=" + o.write("no_keys", ""), "host key of 10.99.0.2 is not trusted", 3},
		"dead host":        {"hosts.far.host=dead01", "Connection refused", 3},
		"refused account":  {"tunnels.inner.user=nosuch", "Permission denied", 3},
		"bad option":       {"tunnels.inner.options=[--bogus]", "unrecognized arguments: --bogus", 2},
		"no Python":        {"tunnels.inner.options=[--python=/nowhere]", "Python on 10.99.0.2", 1},
	} {
		t.Run(name, func(t *testing.T) {
			out := tunnel("start", "inner", "--set="+c.set)
			assert.Equal(t, c.code, out.code)
			assert.Contains(t, out.stderr, c.says)
			assert.Equal(t, "stopped\n", tunnel("status").stdout)
		})
	}
}
