package command

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"os/user"
	"syscall"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const localRole = "local"

// onServiceHost gives the terminal to a command on a service's host, which may be this
// machine. No command is a shell. Access.Sudo alone decides about sudo, not the role.
func onServiceHost(ctx context.Context, s *session, t streams, role string, a cluster.Access, argv []string) error {
	if role == localRole {
		return runHere(ctx, s, t, a, argv)
	}
	target, err := s.opened.RoleOrNode(ctx, role, a)
	if err != nil {
		return err
	} else if !a.Sudo {
		target.Sudo = nil // at a terminal, people type sudo themselves
	}
	return handOver(ctx, s, t, s.opened, sshclient.Login{Target: target, Argv: argv})
}

// runHere is handOver for this machine, where another account is reached through sudo.
func runHere(ctx context.Context, s *session, t streams, a cluster.Access, argv []string) error {
	line := argv
	if len(argv) == 0 {
		line = []string{cmp.Or(s.getenv("SHELL"), "/bin/sh")}
	}
	if a.Sudo {
		a.User = "root"
	}
	if me, err := user.Current(); a.User != "" && (err != nil || me.Username != a.User) {
		if err := transport.CheckUser(a.User); err != nil {
			return err
		}
		if line = append([]string{"sudo", "-u", a.User, "--"}, argv...); len(argv) == 0 {
			line[3] = "-i"
		}
	}
	if s.DryRun {
		fmt.Fprintln(t.stdout, term.Escape(transport.Quote(line...)))
		return nil
	} else if s.Demo {
		return usagef("a simulated cluster runs nothing on this machine")
	}
	// The shell only searches the PATH of our environment; the arguments stay as they are.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, line...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append([]string{}, s.env.Environ...), t.stdin, t.stdout, t.stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second // an interactive shell ignores SIGTERM
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState == nil:
		return err
	}
	exit := cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		if status.Signal() == syscall.SIGINT { // Ctrl-C may reach it ahead of us
			return context.Canceled
		}
		exit = 128 + int(status.Signal())
	}
	return endedWith(exit, argv, "this machine")
}
