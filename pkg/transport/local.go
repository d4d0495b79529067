package transport

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Local is the [Runner] for this machine. Of a target it heeds only Sudo.
type Local struct {
	// Env is the environment of commands, or that of this process if nil.
	Env []string
}

// Run runs the command in a session of its own. Cancelling ctx sends it SIGTERM,
// unless it is to [Command.RunToEnd].
func (l Local) Run(ctx context.Context, t Target, c Command) (int, error) {
	if c.RunToEnd {
		return LoginShell(l.shellThatRunsToEnd).Run(ctx, t, c, 0)
	}
	// The time is kept here, since the program timeout would move the command to a process
	// group that our signal misses. Under sudo that program is needed, as only root may signal.
	if c.Timeout > 0 && t.Sudo == nil {
		expired := fault.Mark(fault.Errorf(fault.Failed, "timed out after %v", c.Timeout), fault.ErrTimeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, expired)
		defer cancel()
		c.Timeout = 0
	}
	return LoginShell(l.shell).Run(ctx, t, c, 0)
}

// command returns the sh that runs the line, in a session of its own.
func (l Local) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Env = l.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// shellThatRunsToEnd kills only the outermost shell when ctx ends. That shell merely
// waits for the command, which goes on.
func (l Local) shellThatRunsToEnd(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	return RunProcess(ctx, l.command(ctx, line), stdin, stdout, stderr)
}

// shell ends the command's whole process group when ctx ends.
func (l Local) shell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	cmd := l.command(ctx, line)
	cmd.Cancel = func() error {
		if errors.Is(context.Cause(ctx), errComplete) {
			return nil // background children may stay
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	exit, err := RunProcess(ctx, cmd, stdin, stdout, stderr)
	wasCancelled := ctx.Err() != nil && !errors.Is(context.Cause(ctx), errComplete)
	if wasCancelled && exit == exitBySignal+int(syscall.SIGKILL) {
		// The command ignored SIGTERM, and so far only its shell was killed.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	return exit, err
}

// Getenv looks a variable up in an environment such as [Local.Env], in which the
// last entry of a name counts.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
