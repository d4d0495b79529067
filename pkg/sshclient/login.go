package sshclient

import (
	"context"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/openssh"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Login is an interactive session, or a command that gets the terminal.
type Login struct {
	Target transport.Target
	// Argv is the command; empty starts a shell.
	Argv []string
	// Verbatim sends Argv joined by spaces, for a device that has no shell.
	Verbatim bool
	// MayLackShell is for a host of which nothing is known. Words that need no quotes
	// are then sent as they are, and their status 255 reads as a failure of ssh.
	MayLackShell bool
	// Terminal says that Stdin is a terminal, so that a command gets a terminal too.
	Terminal bool

	Stdin  io.Reader
	Stdout io.Writer
	Stderr io.Writer
}

// statusScript runs its arguments, and turns the status 255 into 254, since ssh exits
// 255 for its own failures. The trap lets it outlive a Ctrl-C that the command handles.
const statusScript = `trap : INT QUIT; ("$@"); s=$?; exit $((s == 255 ? 254 : s))`

// argv returns the command, with sudo if the target asks for it.
func (l Login) argv() []string {
	if l.Target.Sudo != nil {
		return append([]string{"sudo", "--"}, l.Argv...)
	}
	return l.Argv
}

// line returns the command for the login shell, or "" for a session.
func (l Login) line() string {
	if len(l.Argv) == 0 || l.Verbatim {
		return strings.Join(l.Argv, " ")
	}
	return transport.Command{Argv: l.argv()}.LoginLine()
}

// lineWithStatus is line within statusScript, unless the host may have no sh for that.
func (l Login) lineWithStatus() string {
	isPlain := l.line() == strings.Join(l.Argv, " ")
	mustAvoidShell := l.MayLackShell && isPlain
	if len(l.Argv) == 0 || l.Verbatim || mustAvoidShell {
		return l.line()
	}
	return transport.Script(statusScript, l.argv()...).LoginLine()
}

// Command returns the ssh program with the flags that reach the target by this
// client's settings, for another program to run. The host name is not among them.
func (c *Client) Command(t transport.Target) ([]string, error) {
	if err := c.check(t); err != nil {
		return nil, err
	}
	return c.openssh.Standalone(t)
}

// LoginCommand returns what [Client.Login] would run, and writes nothing.
// It leaves out the script with which Login tells the status 255 from a failure of ssh.
// The state directory is where the configuration that it names would be kept.
func (c *Client) LoginCommand(l Login, stateDir string) ([]string, error) {
	if err := c.check(l.Target); err != nil {
		return nil, err
	}
	argv, err := c.openssh.PreviewStandalone(l.Target, stateDir)
	if err != nil {
		return nil, err
	}
	if l.Terminal && len(l.Argv) > 0 && !l.Verbatim {
		argv = append(argv, "-t")
	}
	argv = append(argv, "--", l.Target.Hostname())
	if len(l.Argv) > 0 {
		argv = append(argv, l.line())
	}
	return argv, nil
}

// Login hands the streams to the ssh program, and returns the remote exit status.
// A command's 255 reads 254.
// Without that program it runs the session itself, line by line with no terminal.
func (c *Client) Login(ctx context.Context, l Login) (int, error) {
	if !c.hasProgram() {
		return c.loginNatively(ctx, l)
	}
	argv, err := c.LoginCommand(l, "")
	if err != nil {
		return 0, err
	}
	if len(l.Argv) > 0 {
		argv[len(argv)-1] = l.lineWithStatus()
	}
	cmd := c.commandContext(ctx, argv...)
	cmd.Stdin = l.Stdin
	cmd.Stdout = l.Stdout
	cmd.Stderr = l.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Run()
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case cmd.ProcessState == nil:
		return 0, fmt.Errorf("running ssh: %w", err)
	case cmd.ProcessState.ExitCode()&255 == 255:
		return 0, fault.Errorf(fault.Unreachable, "ssh to %s failed", l.Target.Hostname())
	}
	return cmd.ProcessState.ExitCode(), nil
}

// loginNatively runs the session inside the process, where there is no ssh program.
func (c *Client) loginNatively(ctx context.Context, l Login) (int, error) {
	l.Target.Shared = true
	rt, err := c.route(l.Target)
	if err != nil {
		return 0, err
	}
	session, err := c.connect(ctx, rt, openssh.OneSession)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", l.Target.Hostname(), err)
	}
	defer session.Close()
	exit, err := session.Shell(ctx, l.line(), l.Stdin, l.Stdout, l.Stderr)
	return min(exit, 254), err
}
