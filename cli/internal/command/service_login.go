package command

import (
	"cmp"
	"context"
	"os/exec"
	"os/user"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const localRole = "local"

// onServiceHost gives the terminal to a command on a service's host, which may be this
// machine. An empty argv starts a shell. Only a.Sudo decides about sudo, and not the role.
func onServiceHost(ctx context.Context, s *session, t streams, role string, a cluster.Access, argv []string) error {
	if role == localRole {
		return runHere(ctx, s, t, a, argv)
	}
	target, err := s.opened.RoleOrNode(ctx, role, a)
	if err != nil {
		return err
	}
	if !a.Sudo {
		target.Sudo = nil // at a terminal, people type sudo themselves
	}
	return handOver(ctx, s, t, s.opened, sshclient.Login{Target: target, Argv: argv})
}

// runHere is handOver for this machine.
func runHere(ctx context.Context, s *session, t streams, a cluster.Access, argv []string) error {
	line, err := localCommandLine(s, a, argv)
	if err != nil {
		return err
	}
	if s.DryRun {
		printCommandLine(t, line)
		return nil
	}
	if s.Demo {
		return usagef("a simulated cluster runs nothing on this machine")
	}
	exit, err := runOnTerminal(ctx, s, t, line)
	if err != nil {
		return err
	}
	return endedWith(exit, argv, "this machine")
}

// localCommandLine returns the words that run argv, or a shell, on this machine.
// Another account is reached through sudo.
func localCommandLine(s *session, a cluster.Access, argv []string) ([]string, error) {
	account := a.User
	if a.Sudo {
		account = "root"
	}
	if account == "" || isOwnAccount(account) {
		if len(argv) == 0 {
			return []string{cmp.Or(s.getenv("SHELL"), "/bin/sh")}, nil
		}
		return argv, nil
	}
	if err := transport.CheckUser(account); err != nil {
		return nil, err
	}
	if len(argv) == 0 {
		return []string{"sudo", "-u", account, "-i"}, nil
	}
	return append([]string{"sudo", "-u", account, "--"}, argv...), nil
}

func isOwnAccount(name string) bool {
	me, err := user.Current()
	return err == nil && me.Username == name
}

// runOnTerminal runs a local command with the session's streams, and returns its exit status.
func runOnTerminal(ctx context.Context, s *session, t streams, argv []string) (int, error) {
	// The shell is only there to search the session's PATH. The arguments stay as they are.
	args := append([]string{"-c", `exec "$@"`, "sh"}, argv...)
	cmd := exec.CommandContext(ctx, "/bin/sh", args...)
	cmd.Env = append([]string{}, s.env.Environ...) // never nil, which would mean that of the process
	cmd.Stdin = t.stdin
	cmd.Stdout = t.stdout
	cmd.Stderr = t.stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second // an interactive shell ignores SIGTERM

	err := cmd.Run()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if cmd.ProcessState == nil {
		return 0, err
	}
	status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if !ok || !status.Signaled() {
		return cmd.ProcessState.ExitCode(), nil
	}
	if status.Signal() == syscall.SIGINT { // Ctrl-C may reach the command before it ends ctx
		return 0, context.Canceled
	}
	return 128 + int(status.Signal()), nil
}
