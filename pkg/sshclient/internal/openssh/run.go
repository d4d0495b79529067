package openssh

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// call is one run of ssh.
type call struct {
	route      *route.Route
	socket     string // of the master to go through
	flags      []string
	command    string
	background bool // ssh leaves a child that would keep pipes open
	asks       bool
}

// unattended undo what a user's files may hold for interactive logins. We count
// attempts ourselves, and only the verbose log tells when the login is done.
var unattended = []string{
	"-T", "-x", "-o", "StrictHostKeyChecking yes", "-o", "ConnectionAttempts 1", "-o", "LogLevel VERBOSE",
	"-o", "RemoteCommand none", "-o", "PermitLocalCommand no",
}

func (p *Program) run(ctx context.Context, c call, stdin io.Reader, stdout, stderr io.Writer) (exit int, err error) {
	if c.socket == "" {
		if err := p.Penalties.Await(ctx, c.route); err != nil {
			return 0, err
		}
	}
	err = c.route.Retry(ctx, func() error {
		exit, err = p.attempt(ctx, c, stdin, stdout, stderr)
		return err
	})
	// ssh does not tell the server's version, so every server is taken to give penalties.
	switch {
	case errors.Is(err, route.ErrJumpHost): // the jump host's own connection has been charged
	case errors.Is(err, fault.ErrAuth):
		p.Penalties.Charge(c.route, penalty.RefusedLogin)
	case errors.Is(err, fault.ErrTrust):
		p.Penalties.Charge(c.route, penalty.NoLogin)
	}
	return exit, err
}

func (p *Program) arguments(ctx context.Context, c call, log string) ([]string, error) {
	config, err := p.config(nil, nil, "")
	if err != nil {
		return nil, err
	}
	args := slices.Concat([]string{"-F", config, "-E", log}, c.flags, unattended)
	if !slices.Contains(c.flags, "-W") {
		args = append(args, "-o", "ClearAllForwardings yes")
	}
	if !c.asks {
		args = append(args, "-o", "BatchMode yes")
	}
	if c.socket != "" {
		args = append(args, "-S", c.socket, "-o", "ControlMaster no")
	} else if !c.background {
		args = append(args, "-o", "ControlMaster no") // a master that the user runs is used, and none is left behind
	}
	if via := c.route.Via; via != nil {
		socket, err := p.jumpSocket(ctx, via)
		if err != nil {
			return nil, via.AsJump(err)
		}
		// Should the master be gone, "false" keeps this ssh from connecting by itself.
		proxy := transport.Quote(p.Binary, "-F", os.DevNull, "-E", log, "-S", socket, "-o", "ProxyCommand=false", "-W")
		if c.asks {
			// A master leaves the terminal once it has logged in, but its proxy would stay, and
			// die of a Ctrl-C or a hangup just when the connection is needed for cleaning up.
			proxy = ownSession() + proxy
		}
		args = append(args, "-o", "ProxyCommand "+strings.ReplaceAll(proxy, "%", "%%")+" '[%h]:%p' jump")
	}
	args = slices.Concat(args, routeFlags(c.route), []string{"--", c.route.Target.Hostname()})
	if c.command != "" {
		args = append(args, c.command)
	}
	return args, nil
}

func (p *Program) attempt(ctx context.Context, c call, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	// In a log of its own, nothing that a node prints can pass for ssh's words.
	log, err := p.newLog()
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	defer os.Remove(log) //nolint:errcheck // Close removes the whole directory
	args, err := p.arguments(ctx, c, log)
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	line := &firstOutput{ctx: attempt, came: make(chan struct{})}
	if c.socket == "" && stdin != nil {
		stdin = line.before(stdin) // so that none of it is lost if we try again
	}
	if c.socket == "" && !c.asks {
		// ssh's own ConnectTimeout ends with the server's banner.
		patience := c.route.ConnectTimeout().Round(time.Second) + 1500*time.Millisecond
		defer time.AfterFunc(patience, func() {
			if !line.happened() && !readLog(log).loggedIn() {
				cancel(c.route.Silent())
			}
		}).Stop()
	}

	cmd := exec.CommandContext(attempt, p.Binary, args...)
	cmd.Env = append([]string{}, p.Resolver.Env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// Out of the terminal's group, ssh does not see Ctrl-C before we do.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !c.asks}
	var exit int
	var shown banner
	if c.background {
		exit, err = p.runInBackground(cmd, &shown)
	} else {
		exit, err = transport.RunProcess(attempt, cmd, stdin, line.noting(stdout), io.MultiWriter(&shown, line.noting(stderr)))
	}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission):
		return 0, fault.Mark(fault.Errorf(fault.Usage, "ssh cannot be run; install OpenSSH's client or set ssh.binary: %w", err), fault.ErrNotSent)
	case err != nil:
		return 0, err
	case attempt.Err() == nil && endedBySignal(cmd):
		// That status is not the command's, which may well run on.
		return 0, fault.Errorf(fault.Unreachable, "the local ssh was ended (%v)", cmd.ProcessState)
	case attempt.Err() == nil && (exit == 0 || exit != 255 && !c.background):
		return exit, nil
	}
	said := readLog(log)
	// A session through a master logs no login, so there only known refusals are certain.
	unsent := !said.loggedIn() && c.socket == "" && !line.happened()
	switch {
	case attempt.Err() != nil && unsent && (ctx.Err() == nil || p.Resolver.Pinned() || c.route.Value("controlpath") == ""):
		return 0, fault.Mark(context.Cause(attempt), fault.ErrNotSent)
	case attempt.Err() != nil && ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case attempt.Err() != nil:
		return 0, fault.Errorf(fault.Unreachable, "logging in took longer than %v", c.route.ConnectTimeout())
	}
	err = said.explain(c.route, shown.String(), line.happened() || c.socket != "" && stdin != nil)
	if errors.Is(err, route.ErrKeyUnknown) && !p.Resolver.Pinned() {
		err = cmp.Or(checkPlain(c.route.KnownHostsFiles()), err)
	}
	return 0, err
}

func endedBySignal(cmd *exec.Cmd) bool { return cmd.ProcessState != nil && !cmd.ProcessState.Exited() }

// ownSession returns the words that start a program out of the terminal's reach, or
// nothing where there is no setsid, as on macOS.
func ownSession() string {
	setsid, err := exec.LookPath("setsid")
	if err != nil {
		return ""
	}
	return transport.Quote(setsid) + " "
}

func (p *Program) newLog() (string, error) {
	dir, err := p.scratchDir()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "log-")
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

// firstOutput tells when ssh first prints anything.
type firstOutput struct {
	ctx  context.Context
	once sync.Once
	came chan struct{}
}

func (f *firstOutput) happened() bool {
	select {
	case <-f.came:
		return true
	default:
		return false
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (f *firstOutput) noting(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		f.once.Do(func() { close(f.came) })
		return w.Write(p)
	})
}

func (f *firstOutput) before(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		select {
		case <-f.came:
			return r.Read(p)
		case <-f.ctx.Done():
			return 0, io.EOF
		}
	})
}
