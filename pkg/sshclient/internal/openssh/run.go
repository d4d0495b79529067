package openssh

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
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
