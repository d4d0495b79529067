package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Configurer configures nodes from another host, with Ansible or with a command of the site. Its
// work has no time limit, and is never killed.
type Configurer struct {
	Runner transport.Runner
	Target transport.Target
	// Timeout bounds what is looked up for the plan. Zero is 10 minutes.
	Timeout time.Duration
	// Set either Ansible or Command.
	Ansible *Ansible
	// Command passes its nodes by exiting 0.
	Command Template
}

// configureCallsAtOnce limits the calls of a command that takes one node. They share one
// connection, on which sshd allows ten sessions by default.
const configureCallsAtOnce = 8

func (c *Configurer) host() BootHost {
	return BootHost{Runner: c.Runner, Target: c.Target, Timeout: c.Timeout}
}

// Prepare is the [Stage.Prepare] of [StageConfigure]. It refuses nodes that the playbook would not
// reach, and a program that the host lacks.
func (c *Configurer) Prepare(ctx context.Context, nodes nodeset.Set) (Step, error) {
	if (c.Ansible == nil) == (len(c.Command) == 0) {
		return Step{}, fault.Errorf(fault.Usage, "services.configure needs exactly one of ansible and command")
	}
	if err := checkNamesAsArguments(nodes); err != nil {
		return Step{}, err
	}
	if c.Ansible != nil {
		return c.prepareAnsible(ctx, nodes)
	}
	return c.prepareCommand(ctx, nodes)
}

func (c *Configurer) prepareCommand(ctx context.Context, nodes nodeset.Set) (Step, error) {
	const setting = "services.configure.command"
	if err := c.Command.Check(ToChange); err != nil {
		return Step{}, fmt.Errorf("%s: %w", setting, err)
	}
	if err := findProgram(ctx, c.host(), c.Command[0], setting); err != nil {
		return Step{}, err
	}
	step := Step{Actions: []change.Action{c.Command.action(nodes, "", c.host().via())}}
	if c.Command.has(nodePlaceholder) {
		step.Pace = fanout.Options{Limit: configureCallsAtOnce}
		step.Each = func(ctx context.Context, n *Node) error { return c.runCommand(ctx, c.Command.fill(n.Name, "")) }
		return step, nil
	}
	step.All = func(ctx context.Context, nodes []*Node) error {
		for _, each := range c.Command.calls(Names(nodes), "") {
			err := c.runCommand(ctx, each.argv)
			for _, n := range nodes {
				if each.nodes.Contains(n.Name) {
					n.Fail(err)
				}
			}
		}
		return nil
	}
	return step, nil
}

// runCommand calls the site's command. Its error has the last line that the command printed.
func (c *Configurer) runCommand(ctx context.Context, argv []string) error {
	stdout, err := c.runToEnd(ctx, argv[0], argv)
	if exit, ok := errors.AsType[*transport.ExitError](err); ok {
		exit.Said = lastLineSaid(exit, stdout)
	}
	return err
}

func (c *Configurer) runToEnd(ctx context.Context, program string, argv []string) ([]byte, error) {
	return transport.Output(ctx, c.Runner, c.Target, program, transport.Command{Argv: argv, RunToEnd: true})
}
