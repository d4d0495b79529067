package command

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/cli/internal/mcp"
)

type mcpCommands struct {
	Serve mcpServe `cmd:"" help:"Speak MCP on stdin and stdout"`
}

type mcpServe struct {
	PlanTTL period `name:"plan-ttl" default:"10m" placeholder:"D" help:"How long a plan can be applied (default: 10m)"`
	Confirm string `default:"elicit" enum:"elicit,approval" placeholder:"HOW" help:"elicit asks the person through the client; approval trusts the client to have asked (default: elicit)"`
}

func (*mcpServe) Help() string {
	return `An agent's client starts this. The agent can read from the site's hosts and plan a drain, a resume
or what mcp.allow lists. A plan is applied only after the person has confirmed it.`
}

func (*mcpServe) Examples() string {
	return `clusterctl --context prod mcp serve
# With a simulated cluster, whose power the agent may switch
clusterctl --demo --set mcp.allow=power mcp serve`
}

func (c *mcpServe) Interact(ctx context.Context, s *session, t streams) error {
	switch {
	case s.Force || s.Yes || len(s.Nodes) > 0:
		return usagef("an agent gets neither --force, -y nor -n; leave it out")
	case slices.ContainsFunc(s.Config, isPipe):
		return usagef("the server reads its configuration again and again, so --config cannot be a pipe; give a file")
	case s.DryRun:
		fmt.Fprintln(t.stdout, "Would serve MCP on stdin and stdout")
		return nil
	}
	return s.serveAgent(ctx, t, mcp.Options{PlanTTL: time.Duration(c.PlanTTL), ClientAsks: c.Confirm == "approval"})
}

// ServeAgent is mcp serve for a program, whose o.Cluster takes the place of the flags and the environment.
func ServeAgent(ctx context.Context, env Env, o mcp.Options) error {
	in, err := parse([]string{"mcp", "serve"})
	if err != nil {
		return err
	}
	in.Config = o.Cluster.Paths
	in.Set = o.Cluster.Set
	env.Environ = o.Cluster.Env
	env = env.withStreams()
	s := newSession(in, env)
	s.program = &o.Cluster
	return s.serveAgent(ctx, streams{stdin: env.Stdin, stdout: env.Stdout, stderr: env.Stderr}, o)
}

// serveAgent completes the options from the session, and serves.
func (s *session) serveAgent(ctx context.Context, t streams, o mcp.Options) error {
	s.forAgent = true
	options, err := s.options()
	if err != nil {
		return err
	}
	o.Cluster = options
	o.Commands = agentCommands{server: s}
	o.Version = version()
	o.Report = s.report
	return mcp.Serve(ctx, t.stdin, t.stdout, o)
}

// isPipe reports whether a path is neither a file nor a directory, as with <(...) in a shell.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}
