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
	names := append(c.Names, s.Nodes...)
	if len(names) > 1 {
		return usagef("login takes one name; put a command after --: clusterctl login %s -- %s", names[0], names[1])
	}
	site, err := s.open(ctx)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		if _, err := site.Role(defaultLoginRole); err != nil {
			return fmt.Errorf("name the host to log in to: %w", err)
		}
	}
	name := append(names, defaultLoginRole)[0]
	if len(s.Exclude) > 0 {
		nodes, err := s.selectHosts(ctx, site, name)
		if err != nil {
			return err
		}
		name = nodes.String()
	}
	target, err := site.RoleOrNode(ctx, name, c.access(false))
	if err != nil {
		return withSelectionHint(err)
	}
	options := map[string]string{}
	maps.Copy(options, target.Options)
	if c.ForwardAgent {
		options["ForwardAgent"] = "yes"
	}
	if c.ForwardX11 {
		options["ForwardX11"] = "yes"
	}
	target.Options, target.Sudo = options, nil // at a terminal, people type sudo themselves
	_, isNode := site.Node(target.Name)
	login := sshclient.Login{Target: target, Argv: c.argv, MayLackShell: !isNode && !slices.Contains(site.Roles(), target.Name)}
	return handOver(ctx, s, t, site, login)
}

// handOver gives the terminal to ssh, or in a dry run prints its command line.
func handOver(ctx context.Context, s *session, t streams, site *cluster.Cluster, l sshclient.Login) error {
	l.Stdin, l.Stdout, l.Stderr = t.stdin, t.stdout, t.stderr
	l.Terminal = term.File(t.stdin) != nil && term.File(t.stdout) != nil
	if s.DryRun {
		argv, err := site.SSH().LoginCommand(l, cmp.Or(site.StateDir(), "."))
		if err == nil {
			fmt.Fprintln(t.stdout, term.Escape(transport.Quote(argv...)))
		}
		return err
	}
	exit, err := site.SSH().Login(ctx, l)
	if err != nil {
		return err
	}
	return endedWith(exit, l.Argv, l.Target.Hostname())
}

// endedWith is the error of a command that had the terminal, or with no argv of a shell.
func endedWith(exit int, argv []string, host string) error {
	switch {
	case exit == 0:
		return nil
	case len(argv) == 0: // the status of whatever was typed last
		return silent{&transport.ExitError{Program: "the shell", Host: host, Exit: exit}}
	}
	return &transport.ExitError{Program: argv[0], Host: host, Exit: exit}
}
