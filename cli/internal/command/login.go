package command

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const defaultLoginRole = "login"

type loginCommand struct {
	Names []string `arg:"" optional:"" name:"name" help:"A role, or else a node or host (default: login)"`
	remoteCommand
	accountFlags
	ForwardAgent bool `short:"A" help:"Forward the ssh agent"`
	ForwardX11   bool `short:"X" name:"forward-x11" help:"Forward X11"`
}

func (*loginCommand) Usage() string { return "[NAME] [flags] [-- COMMAND [ARGUMENT...]]" }

func (*loginCommand) Examples() string {
	return `clusterctl login
clusterctl login exe7 -r -- uptime`
}

func (c *loginCommand) Interact(ctx context.Context, s *session, t streams) error {
	names := slices.Concat(c.Names, s.Nodes)
	if len(names) > 1 {
		return usagef("login takes one name; put a command after --: clusterctl login %s -- %s", names[0], names[1])
	}
	site, err := s.open(ctx)
	if err != nil {
		return err
	}
	name, err := loginName(ctx, s, site, names)
	if err != nil {
		return err
	}
	target, err := site.RoleOrNode(ctx, name, c.access(false))
	if err != nil {
		return withSelectionHint(err)
	}
	target.Options = c.withForwarding(target.Options)
	target.Sudo = nil // at a terminal, people type sudo themselves

	_, isNode := site.Node(target.Name)
	isRole := slices.Contains(site.Roles(), target.Name)
	login := sshclient.Login{
		Target:       target,
		Argv:         c.argv,
		MayLackShell: !isNode && !isRole,
	}
	return handOver(ctx, s, t, site, login)
}

// loginName returns the role, node or host to log in to. Given holds at most one name.
func loginName(ctx context.Context, s *session, site *cluster.Cluster, given []string) (string, error) {
	name := defaultLoginRole
	if len(given) > 0 {
		name = given[0]
	} else if _, err := site.Role(defaultLoginRole); err != nil {
		return "", fmt.Errorf("name the host to log in to: %w", err)
	}
	if len(s.Exclude) == 0 {
		return name, nil
	}
	nodes, err := s.selectHosts(ctx, site, name)
	if err != nil {
		return "", err
	}
	return nodes.String(), nil
}

// withForwarding returns a copy of the ssh options with what -A and -X ask for.
func (c *loginCommand) withForwarding(configured map[string]string) map[string]string {
	options := map[string]string{}
	maps.Copy(options, configured)
	if c.ForwardAgent {
		options["ForwardAgent"] = "yes"
	}
	if c.ForwardX11 {
		options["ForwardX11"] = "yes"
	}
	return options
}

// handOver gives the terminal to ssh, or in a dry run prints ssh's command line.
func handOver(ctx context.Context, s *session, t streams, site *cluster.Cluster, l sshclient.Login) error {
	l.Stdin = t.stdin
	l.Stdout = t.stdout
	l.Stderr = t.stderr
	l.Terminal = term.File(t.stdin) != nil && term.File(t.stdout) != nil
	if s.DryRun {
		argv, err := site.SSH().LoginCommand(l, cmp.Or(site.StateDir(), "."))
		if err != nil {
			return err
		}
		printCommandLine(t, argv)
		return nil
	}
	exit, err := site.SSH().Login(ctx, l)
	if err != nil {
		return err
	}
	return endedWith(exit, l.Argv, l.Target.Hostname())
}

// printCommandLine shows what a dry run would have started.
func printCommandLine(t streams, argv []string) {
	fmt.Fprintln(t.stdout, term.Escape(transport.Quote(argv...)))
}

// endedWith returns the error for the exit status of a command that had the terminal.
// An empty argv stands for a shell.
func endedWith(exit int, argv []string, host string) error {
	switch {
	case exit == 0:
		return nil
	case len(argv) == 0: // the status is that of whatever was typed last, and needs no message
		return silent{&transport.ExitError{Program: "the shell", Host: host, Exit: exit}}
	}
	return &transport.ExitError{Program: argv[0], Host: host, Exit: exit}
}
