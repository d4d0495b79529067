package openssh

import (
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

// exitFailure is the exit status with which ssh reports a failure of its own.
const exitFailure = 255

// A call says what one run of ssh is to do.
type call struct {
	route        *route.Route
	socket       string // of the master to go through; without one, ssh connects by itself
	flags        []string
	command      string
	startsMaster bool // ssh leaves a child in the background, which would keep pipes open
	mayAsk       bool // ssh may prompt on the terminal
}

// run runs ssh, and again as long as the route allows after a failure to connect.
// It returns the remote command's exit status.
func (p *Program) run(ctx context.Context, c call, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	if c.socket == "" {
		if err := p.Penalties.Await(ctx, c.route); err != nil {
			return 0, err
		}
	}
	var exit int
	err := c.route.Retry(ctx, func() error {
		var err error
		exit, err = p.runOnce(ctx, c, stdin, stdout, stderr)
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

// An attempt is one ssh process, with what has been seen of it.
type attempt struct {
	call
	ctx context.Context // also ends if the login takes too long
	// logPath is ssh's log. In a log of its own, nothing that a node prints can pass for ssh's words.
	logPath  string
	hasStdin bool
	output   *firstOutput
	banner   banner
}

// runOnce runs one ssh process.
func (p *Program) runOnce(ctx context.Context, c call, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	logPath, err := p.newLog()
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}
	defer os.Remove(logPath) //nolint:errcheck // Close removes the whole directory
	args, err := p.arguments(ctx, c, logPath)
	if err != nil {
		return 0, fault.Mark(err, fault.ErrNotSent)
	}

	attemptCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{
		call:     c,
		ctx:      attemptCtx,
		logPath:  logPath,
		hasStdin: stdin != nil,
		output:   &firstOutput{ctx: attemptCtx, came: make(chan struct{})},
	}
	if c.socket == "" && stdin != nil {
		stdin = a.output.holdBack(stdin) // so that no input is lost to a further attempt
	}
	if c.socket == "" && !c.mayAsk {
		timer := a.limitLogin(cancel)
		defer timer.Stop()
	}

	exit, err := p.execute(a, args, stdin, stdout, stderr)
	switch {
	case err != nil:
		return 0, err
	case attemptCtx.Err() != nil:
		return 0, p.explainCancellation(ctx, a)
	case exit == exitFailure, exit != 0 && c.startsMaster:
		return 0, p.explainFailure(a)
	}
	return exit, nil
}

// limitLogin cancels the attempt if ssh has not logged in within the connect timeout.
// The ConnectTimeout of ssh itself ends with the server's version line.
func (a *attempt) limitLogin(cancel context.CancelCauseFunc) *time.Timer {
	limit := a.route.ConnectTimeout().Round(time.Second) + 1500*time.Millisecond
	return time.AfterFunc(limit, func() {
		if !a.output.happened() && !readLog(a.logPath).loggedIn() {
			cancel(a.route.Silent())
		}
	})
}

// execute runs the process, and returns its exit status.
func (p *Program) execute(a *attempt, args []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	cmd := exec.CommandContext(a.ctx, p.Binary, args...)
	cmd.Env = append([]string{}, p.Resolver.Env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	// Out of the terminal's group, ssh does not see Ctrl-C before this process does.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !a.mayAsk}

	var exit int
	var err error
	if a.startsMaster {
		exit, err = p.runInBackground(cmd, &a.banner)
	} else {
		stdout = a.output.noting(stdout)
		stderr = io.MultiWriter(&a.banner, a.output.noting(stderr))
		exit, err = transport.RunProcess(a.ctx, cmd, stdin, stdout, stderr)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission):
		err = fault.Errorf(fault.Usage, "ssh cannot be run; install OpenSSH's client or set ssh.binary: %w", err)
		return 0, fault.Mark(err, fault.ErrNotSent)
	case err != nil:
		return 0, err
	case a.ctx.Err() == nil && endedBySignal(cmd):
		// That status is not the command's, which may well run on.
		return 0, fault.Errorf(fault.Unreachable, "the local ssh was ended (%v)", cmd.ProcessState)
	}
	return exit, nil
}

func endedBySignal(cmd *exec.Cmd) bool { return cmd.ProcessState != nil && !cmd.ProcessState.Exited() }

// explainCancellation returns the error of an attempt that the caller's ctx or limitLogin has ended.
func (p *Program) explainCancellation(ctx context.Context, a *attempt) error {
	byCaller := ctx.Err() != nil
	// A session through a master logs no login, so its command may have been sent without one.
	mayUseUsersMaster := !p.Resolver.Pinned() && a.route.Value("controlpath") != ""
	mayBeSent := a.socket != "" || byCaller && mayUseUsersMaster
	switch {
	case !mayBeSent && !a.output.happened() && !readLog(a.logPath).loggedIn():
		return fault.Mark(context.Cause(a.ctx), fault.ErrNotSent)
	case byCaller:
		return context.Cause(ctx)
	}
	return fault.Errorf(fault.Unreachable, "logging in took longer than %v", a.route.ConnectTimeout())
}

// explainFailure returns the error of an ssh that has failed by itself.
func (p *Program) explainFailure(a *attempt) error {
	mayHaveReadStdin := a.output.happened() || a.socket != "" && a.hasStdin
	f := failure{log: readLog(a.logPath), route: a.route, banner: a.banner.String(), mayRetry: !mayHaveReadStdin}
	err := f.explain()
	if errors.Is(err, route.ErrKeyUnknown) && !p.Resolver.Pinned() {
		// The key may be in a file that ssh has misread.
		if misread := checkPlain(a.route.KnownHostsFiles()); misread != nil {
			return misread
		}
	}
	return err
}

// newLog makes an empty log file, and returns its path.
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
