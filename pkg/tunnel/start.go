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

const logSuffix = ".log"

// PlanStart plans to start a tunnel. Apply returns once it carries connections.
// One that runs already is left alone.
func (c *Client) PlanStart(ctx context.Context, gate change.Gate, name string) (*change.Plan[Status], error) {
	return change.Prepare(ctx, local(gate), change.Request{Verb: "start the tunnel " + name, AllowEmpty: true},
		func(ctx context.Context, _ nodeset.Set) (work change.Work[Status], _ error) {
			s, err := c.Status(ctx, name)
			if err != nil {
				return work, err
			}
			if s.State == Running {
				work.Notes = []string{fmt.Sprintf("the tunnel %s is running already; stop it first if its settings have changed", name)}
				work.Do = func(ctx context.Context) (Status, error) { return c.statusOf(ctx, s.Tunnel) }
				return work, nil
			}
			argv, err := c.command(s.Tunnel)
			work.Actions = []change.Action{{Text: transport.Quote(argv...)}}
			work.Do = func(ctx context.Context) (Status, error) { return c.start(ctx, s.Tunnel, argv) }
			return work, err
		})
}

func (c *Client) command(t Tunnel) ([]string, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	binary, err := exec.LookPath(cmp.Or(c.options.Binary, "sshuttle"))
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "sshuttle cannot be run (%w); install it, or set workstation.sshuttleBinary", err)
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
	if err := errors.Join(c.forget(t.Name), log.Truncate(0)); err != nil {
		return stopped, err
	}
	notices, closeNotices, err := listen()
	if err != nil {
		return stopped, err
	}
	defer closeNotices()

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(slices.Clone(c.options.Env), "NOTIFY_SOCKET="+notices.LocalAddr().String())
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !c.options.MayAsk}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	if c.options.MayAsk {
		defer progress.Suspend(ctx)()
	}
	if err = cmd.Run(); err == nil {
		err = c.awaitReady(ctx, t, notices)
	}
	if err == nil {
		return c.statusOf(ctx, t)
	}
	s, stopErr := c.stop(context.WithoutCancel(ctx), t) // leave no half of a tunnel
	return s, errors.Join(cmp.Or(context.Cause(ctx), c.explain(t, err)), stopErr)
}

// lockLog lets one start of a tunnel run at a time. The lock is on a file of its own,
// since the daemon inherits the log.
func (c *Client) lockLog(name string) (_ *os.File, unlock func(), _ error) {
	if err := statefile.MakeDir(c.options.Dir); err != nil {
		return nil, nil, fmt.Errorf("the tunnel could not be found again: %w", err)
	}
	lock, err := os.OpenFile(c.file(name, ".lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil, errors.Join(fmt.Errorf("another command is starting the tunnel %s", name), lock.Close())
	}
	log, err := os.OpenFile(c.file(name, logSuffix), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return log, func() {
		_ = log.Close()
		_ = lock.Close()
	}, nil
}

// listen makes the socket on which sshuttle tells a service manager that it is ready.
func listen() (_ *net.UnixConn, done func(), _ error) {
	dir, err := os.MkdirTemp("/tmp", "clusterctl-") // TMPDIR is often too long for a socket
	if err != nil {
		return nil, nil, err
	}
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: filepath.Join(dir, "notify")})
	if err != nil {
		return nil, nil, errors.Join(err, os.Remove(dir))
	}
	return conn, func() {
		_ = conn.Close()
		_ = os.RemoveAll(dir)
	}, nil
}

var errEndedEarly = errors.New("it logged in, and then ended; see whether it can set up its firewall (method)")

// awaitReady is needed since sshuttle goes into the background before it sets up its
// firewall. A daemon that never gives notice passes by staying alive.
func (c *Client) awaitReady(ctx context.Context, t Tunnel, notices *net.UnixConn) error {
	notice := make([]byte, 1024)
	ready := false
	seen := false
	for deadline := time.Now().Add(patience); ; {
		s, err := c.statusOf(ctx, t)
		overdue := time.Now().After(deadline)
		switch running := s.State == Running; {
		case err != nil, running && (ready || overdue):
			return err
		case !running && (seen || overdue || s.State == Stopped):
			return errEndedEarly
		default:
			seen = running // until then its file may still be empty
		}
		_ = notices.SetReadDeadline(time.Now().Add(pollInterval))
		n, _ := notices.Read(notice)
		ready = ready || bytes.Contains(notice[:n], []byte("READY=1"))
	}
}
