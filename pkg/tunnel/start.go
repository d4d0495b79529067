package tunnel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// PlanStart plans to start a tunnel. Apply returns once the tunnel carries connections.
// A tunnel that runs already is left alone.
func (c *Client) PlanStart(ctx context.Context, gate change.Gate, name string) (*change.Plan[Status], error) {
	request := change.Request{Verb: "start the tunnel " + name, AllowEmpty: true}
	prepare := func(ctx context.Context, _ nodeset.Set) (change.Work[Status], error) {
		return c.prepareStart(ctx, name)
	}
	return change.Prepare(ctx, localGate(gate), request, prepare)
}

func (c *Client) prepareStart(ctx context.Context, name string) (change.Work[Status], error) {
	var work change.Work[Status]
	s, err := c.Status(ctx, name)
	if err != nil {
		return work, err
	}
	if s.State == Running {
		note := fmt.Sprintf("the tunnel %s is running already; stop it first if its settings have changed", name)
		work.Notes = []string{note}
		work.Do = func(ctx context.Context) (Status, error) { return c.statusOf(ctx, s.Tunnel) }
		return work, nil
	}
	argv, err := c.command(s.Tunnel)
	if err != nil {
		return work, err
	}
	work.Actions = []change.Action{{Text: transport.Quote(argv...)}}
	work.Do = func(ctx context.Context) (Status, error) { return c.start(ctx, s.Tunnel, argv) }
	return work, nil
}

// command checks the tunnel, and returns the command line of its sshuttle.
func (c *Client) command(t Tunnel) ([]string, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	binary, err := exec.LookPath(cmp.Or(c.options.Binary, "sshuttle"))
	if err != nil {
		return nil, fault.Errorf(fault.Usage,
			"sshuttle cannot be run (%w); install it, or set workstation.sshuttleBinary", err)
	}
	ssh, err := c.options.SSH(t.Remote)
	if err != nil {
		return nil, err
	}
	// As a daemon sshuttle sends all messages to syslog, so ssh gets a log that can be read back.
	ssh = append(ssh, "-E", c.file(t.Name, logSuffix))
	if !c.options.MayAsk {
		ssh = append(ssh, "-o", "BatchMode yes")
	}
	return append([]string{binary}, t.arguments(ssh, c.file(t.Name, pidSuffix))...), nil
}

// start runs sshuttle, and waits until the tunnel is ready. If that fails, it leaves no part of the tunnel behind.
func (c *Client) start(ctx context.Context, t Tunnel, argv []string) (Status, error) {
	stopped := Status{Tunnel: t, State: Stopped}
	log, unlock, err := c.lockLog(t.Name)
	if err != nil {
		return stopped, fault.Mark(fault.Wrap(fault.Usage, err), fault.ErrNotSent)
	}
	defer unlock()
	if s, err := c.statusOf(ctx, t); err != nil || s.State == Running {
		return s, err
	}
	// sshuttle would take any process with the recorded id for itself, and refuse to start.
	if err := c.removePIDFile(t.Name); err != nil {
		return stopped, err
	}
	if err := log.Truncate(0); err != nil {
		return stopped, err
	}
	notices, closeNotices, err := listenForNotices()
	if err != nil {
		return stopped, err
	}
	defer closeNotices()
	if c.options.MayAsk {
		resume := progress.Suspend(ctx)
		defer resume()
	}

	err = c.runDaemon(ctx, argv, log, notices)
	if err == nil {
		err = c.awaitReady(ctx, t, notices)
	}
	if err == nil {
		return c.statusOf(ctx, t)
	}
	s, stopErr := c.stop(context.WithoutCancel(ctx), t)
	if ctx.Err() != nil {
		return s, errors.Join(context.Cause(ctx), stopErr)
	}
	return s, errors.Join(c.explain(t, err), stopErr)
}

// runDaemon runs sshuttle until it has gone into the background.
func (c *Client) runDaemon(ctx context.Context, argv []string, log *os.File, notices *net.UnixConn) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(slices.Clone(c.options.Env), "NOTIFY_SOCKET="+notices.LocalAddr().String())
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !c.options.MayAsk}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = daemonTimeout
	return cmd.Run()
}

// lockLog opens the tunnel's log, and lets only one start of the tunnel run until unlock.
// The lock is on a file of its own, since the daemon inherits the log.
func (c *Client) lockLog(name string) (log *os.File, unlock func(), err error) {
	if err := statefile.MakeDir(c.options.Dir); err != nil {
		return nil, nil, fmt.Errorf("the tunnel could not be found again: %w", err)
	}
	lock, err := os.OpenFile(c.file(name, lockSuffix), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil, errors.Join(fmt.Errorf("another command is starting the tunnel %s", name), lock.Close())
	}
	log, err = os.OpenFile(c.file(name, logSuffix), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return log, func() {
		_ = log.Close()
		_ = lock.Close()
	}, nil
}

// listenForNotices makes the socket on which sshuttle tells a service manager that it is ready.
func listenForNotices() (conn *net.UnixConn, done func(), err error) {
	dir, err := os.MkdirTemp("/tmp", "clusterctl-") // TMPDIR is often too long for a socket
	if err != nil {
		return nil, nil, err
	}
	conn, err = net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "notify")})
	if err != nil {
		return nil, nil, errors.Join(err, os.Remove(dir))
	}
	return conn, func() {
		_ = conn.Close()
		_ = os.RemoveAll(dir)
	}, nil
}

var errEndedEarly = errors.New("it logged in, and then ended; see whether it can set up its firewall (method)")

// awaitReady waits for the daemon's notice that it is ready, since sshuttle goes into the
// background before it sets up its firewall. A daemon that never gives notice passes by
// staying alive for daemonTimeout.
func (c *Client) awaitReady(ctx context.Context, t Tunnel, notices *net.UnixConn) error {
	deadline := time.Now().Add(daemonTimeout)
	notice := make([]byte, 1024)
	ready := false
	wasRunning := false
	for {
		s, err := c.statusOf(ctx, t)
		if err != nil {
			return err
		}
		running := s.State == Running
		overdue := time.Now().After(deadline)
		if running && (ready || overdue) {
			return nil
		}
		// At first the daemon may read as dead only because its file is still empty.
		if !running && (wasRunning || overdue || s.State == Stopped) {
			return errEndedEarly
		}
		wasRunning = running

		_ = notices.SetReadDeadline(time.Now().Add(pollInterval))
		n, _ := notices.Read(notice)
		if bytes.Contains(notice[:n], []byte("READY=1")) {
			ready = true
		}
	}
}
