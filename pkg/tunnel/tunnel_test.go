package tunnel_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

func ExampleTunnel_Check() {
	t := tunnel.Tunnel{Name: "bmc", Subnets: []string{"192.0.2.0/24"}, Options: []string{"-vD"}}
	fmt.Println(t.Check())
	// Output: the tunnel bmc: the option "-vD" would set --daemon, which clusterctl sets itself; remove it
}

func TestOptionsCannotReplaceOurs(t *testing.T) {
	check := func(option string) error { return tunnel.Tunnel{Options: []string{option}}.Check() }
	refused := []string{
		"--ssh-cmd", "--ssh-cmd=ssh", "--ssh", "-e", "-essh",
		"--remote=a", "--rem", "-r", "-vvra",
		"--pidfile", "--pid=x", "--daemon", "-D", "-ND", "@more", "--",
	}
	for _, option := range refused {
		assert.Equal(t, fault.Usage, fault.Of(check(option)), option)
	}
	allowed := []string{
		"-v", "-N", "--dns", "--disable-ipv6", "--python=/bin/python3", "--remote-shell",
		"-xrouter", "--seed-hosts", "remote", "e",
	}
	for _, option := range allowed {
		assert.NoError(t, check(option))
	}
}

type fixture struct {
	*tunnel.Client
	Dir, Binary string
}

// clientOf has a script in place of sshuttle.
func clientOf(t *testing.T, script string) fixture {
	m := tunnel.Options{
		Tunnels: []tunnel.Tunnel{{Name: "a/b", Remote: transport.Target{Name: "127.0.0.1"}, Subnets: []string{"192.0.2.0/24"}}},
		Dir:     filepath.Join(t.TempDir(), "my tunnels"),
		Binary:  filepath.Join(t.TempDir(), "sshuttle"),
		Env:     []string{"PATH=" + os.Getenv("PATH")},
		SSH:     func(transport.Target) ([]string, error) { return []string{"ssh"}, nil },
	}
	require.NoError(t, os.Mkdir(m.Dir, 0o700))
	require.NoError(t, os.WriteFile(m.Binary, []byte("#!/bin/sh\n"+script), 0o700))
	client, err := tunnel.New(m)
	require.NoError(t, err)
	return fixture{client, m.Dir, m.Binary}
}

func apply(plan *change.Plan[tunnel.Status], err error) (tunnel.Status, error) {
	if err != nil {
		return tunnel.Status{}, err
	}
	return plan.Apply(context.Background(), change.Yes)
}

func TestStopSignalsNoStranger(t *testing.T) {
	m := clientOf(t, "")
	record := filepath.Join(m.Dir, "a%2Fb.pid")
	stranger := exec.Command("sh", "-c", "read line", "sshuttle", "--pidfile", record+"2", "192.0.2.0/24")
	input, err := stranger.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, stranger.Start())

	for _, text := range []string{fmt.Sprintln(stranger.Process.Pid), "", "junk"} {
		require.NoError(t, os.WriteFile(record, []byte(text), 0o600))
		s, err := m.Status(t.Context(), "a/b")
		require.NoError(t, err)
		assert.Equal(t, tunnel.Dead, s.State)
		s, err = apply(m.PlanStop(t.Context(), change.Gate{}, "a/b"))
		require.NoError(t, err)
		assert.Equal(t, tunnel.Stopped, s.State)
		assert.NoFileExists(t, record)
	}
	_, err = fmt.Fprintln(input)
	require.NoError(t, err)
	assert.NoError(t, stranger.Wait(), "it ended by itself")
}

func TestTunnelThatIsNoLongerDefinedCanBeStopped(t *testing.T) {
	m := clientOf(t, "")
	record := filepath.Join(m.Dir, "old.pid")
	daemon := exec.Command("sh", "-c", "read line", "sshuttle", "--pidfile", record, "192.0.2.0/24")
	input, err := daemon.StdinPipe()
	require.NoError(t, err)
	defer input.Close()
	require.NoError(t, daemon.Start())
	require.NoError(t, os.WriteFile(record, fmt.Appendln(nil, daemon.Process.Pid), 0o600))
	require.Eventually(t, func() bool {
		s, _ := m.Status(t.Context(), "old")
		return s.State == tunnel.Running
	}, time.Minute, time.Millisecond)

	_, err = apply(m.PlanStop(t.Context(), change.Gate{}, "old"))
	require.NoError(t, err)
	require.Error(t, daemon.Wait())
	assert.Equal(t, syscall.SIGTERM, daemon.ProcessState.Sys().(syscall.WaitStatus).Signal())
}

func TestFailedStartSaysWhy(t *testing.T) {
	for script, want := range map[string]string{
		"exit 0":  "ended",
		"exit 99": "exit status 99; it needs sudo here",
		"echo 'No module named sshuttle' >&2; exit 1": "exit status 1: No module named sshuttle",
	} {
		s, err := apply(clientOf(t, script).PlanStart(t.Context(), change.Gate{}, "a/b"))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Failed, fault.Of(err))
		assert.Equal(t, tunnel.Stopped, s.State)
	}
}

func TestOneStartAtATimeAndInterrupt(t *testing.T) {
	m := clientOf(t, `touch "$0.ran"; exec sleep 600`)
	first, err := m.PlanStart(t.Context(), change.Gate{}, "a/b")
	require.NoError(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := first.Apply(ctx, change.Yes)
		ended <- err
	}()
	require.Eventually(t, func() bool {
		_, err := os.Stat(m.Binary + ".ran")
		return err == nil
	}, time.Minute, time.Millisecond)

	_, err = apply(m.PlanStart(t.Context(), change.Gate{}, "a/b"))
	assert.ErrorContains(t, err, "another command is starting")
	interrupt()
	assert.Equal(t, fault.Interrupted, fault.Of(<-ended))
}
