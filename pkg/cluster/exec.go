package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// NoTimeout, as a Timeout, lifts the limit that fanout.commandTimeout would set.
const NoTimeout time.Duration = -1

// withLimits fills in what the options leave to the configuration.
func (c *Cluster) withLimits(o fanout.Options) fanout.Options {
	o.Limit = min(cmp.Or(o.Limit, c.settings.Fanout.Max), c.settings.Fanout.Max)
	o.Timeout = max(0, cmp.Or(o.Timeout, c.settings.Fanout.CommandTimeout))
	return o
}

func (c *Cluster) targets(a Access) func(string) transport.Target {
	return func(node string) transport.Target { return c.Target(node, a) }
}

// describe says how nodes are reached, for a preview.
func (c *Cluster) describe(a Access) string {
	via := "ssh"
	if user := cmp.Or(a.User, c.settings.Context.User); user != "" {
		via += " as " + user
	}
	if jump := c.settings.SSH.NodeJump; jump != "" {
		via += " through " + jump
	}
	if a.Sudo {
		via += " with sudo"
	}
	return via
}

// PlanExec plans a command. The job's Target is replaced, and its Limit and
// Timeout come from the configuration if zero. The audit log gets the name of
// the program and none of its arguments.
func (c *Cluster) PlanExec(ctx context.Context, nodes nodeset.Set, a Access, job fanout.Job) (*change.Plan[fanout.Results[fanout.Execution]], error) {
	if err := cmp.Or(a.check(), transport.Command{Argv: job.Argv, Glob: job.Glob}.Check()); err != nil {
		return nil, err
	}
	// A program with white space is a whole command line, given as one word.
	program := append(strings.Fields(job.Argv[0]), "nothing")[0]
	program, _, _ = strings.Cut(program, "=")
	job.Options, job.Target = c.withLimits(job.Options), c.targets(a)
	job.Name = cmp.Or(job.Name, "run "+program)
	text := transport.Quote(job.Argv...)
	if job.Stdin != nil {
		text += fmt.Sprintf(" (%d bytes on stdin)", len(job.Stdin))
	}
	type results = fanout.Results[fanout.Execution]
	return change.Prepare(ctx, c.Gate(), change.Request{Verb: "run " + program + " on", Nodes: nodes},
		func(_ context.Context, nodes nodeset.Set) (change.Work[results], error) {
			return change.Work[results]{
				Actions: []change.Action{{Nodes: nodes, Via: c.describe(a), Text: text}},
				Do: func(ctx context.Context) (results, error) {
					done := fanout.Exec(ctx, c.Runner(), nodes, job)
					return done, done.Err()
				},
			}, nil
		})
}
