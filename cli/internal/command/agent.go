package command

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/mcp"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// agentCommands runs commands for the MCP server, each in a session of its own.
type agentCommands struct{ server *session }

// sessionFor returns a session with the server's configuration, and no terminal, stdin
// or stdout. The session is not to be closed, since the cluster is the server's.
func (a agentCommands) sessionFor(in *invocation, r mcp.Request) *session {
	in.Config = a.server.Config
	in.Set = a.server.Set
	in.Fanout = a.server.Fanout
	in.Demo = a.server.Demo
	if name := r.Site.Context(); name != "" {
		in.Context = &name
	}
	s := newSession(in, Env{
		Stdin:   strings.NewReader(""),
		Stdout:  io.Discard,
		Stderr:  mcp.NoteWriter(r.Note),
		Environ: withoutVariables(a.server.env.Environ, nodesVariable+"="),
	})
	s.forAgent = true
	s.opened = r.Site
	s.demo = a.server.demo
	s.program = a.server.program
	return s
}

// Reads lists the read commands that an agent may run.
func (agentCommands) Reads() []string {
	names := slices.Sorted(maps.Keys(agentReads))
	return slices.DeleteFunc(names, func(name string) bool { return agentReads[name].withheld != "" })
}

// Read runs a read command whose words come from the agent, as far as agentReads permits.
func (a agentCommands) Read(ctx context.Context, r mcp.Request) (render.Result, render.Format, error) {
	var noFormat render.Format
	in, err := parseForAgent(r.Args)
	if err != nil {
		return render.Result{}, noFormat, err
	}
	s := a.sessionFor(in, r)
	rule := agentReads[s.name()]
	if in.Help {
		table, err := render.ParseFormat("table")
		return render.Lines(rule.help(in.node)), table, err
	}
	if err := rule.permitAll(in, r.Site.ReadTimeout()); err != nil {
		return render.Result{}, noFormat, err
	}
	s.format, err = render.ParseFormat(s.Output)
	// This command shows people JSON too, which would not stay valid if credentials were hidden line by line.
	if _, showsJSON := s.command().(*bmcRedfishGet); showsJSON && err == nil && s.format.ForPeople() {
		s.format, err = render.ParseFormat("json")
	}
	if err != nil {
		return render.Result{}, s.format, err
	}
	result, err := s.read(ctx, s.command().(reader))
	result.Foreign = slices.Contains(foreignReads, s.name())
	if err != nil {
		for _, hint := range s.hints {
			r.Note(hint)
		}
	}
	return result, s.format, err
}

// Plan plans a change. It trusts the arguments, since the server puts them together.
func (a agentCommands) Plan(ctx context.Context, r mcp.Request) (mcp.Change, error) {
	in, err := parse(r.Args)
	if err != nil {
		return mcp.Change{}, err
	}
	s := a.sessionFor(in, r)
	began := make(chan struct{})
	s.launch = provision.Launch{RunID: r.RunID, Began: func() { close(began) }}
	p, err := s.plan(ctx, s.command().(planner))
	if err != nil {
		return mcp.Change{}, err
	}
	if p.read != nil {
		return mcp.Change{}, nothingToRepair(*p.read)
	}
	planned := mcp.Change{Preview: p.preview}
	planned.Apply = func(ctx context.Context, confirm change.Confirm) (render.Result, error) {
		dropPart := func(render.Result) {}
		return p.apply(ctx, confirm, dropPart)
	}
	switch s.command().(type) {
	case *rollingReboot, *provisionRepair:
		planned.Began = began
	}
	return planned, nil
}

// nothingToRepair refuses a repair that has only looked, and says why it leaves each node alone.
func nothingToRepair(looked render.Result) error {
	errs := []error{usagef("refused: no node wants repair, which takes only nodes that Slurm has drained or down")}
	report, _ := looked.Value.(view.Repair)
	for _, n := range report.Nodes {
		errs = append(errs, usagef("%s is left alone: %s", n.Node, n.Why))
	}
	return errors.Join(errs...)
}

// Line returns the command line with which the operator could do the same in a shell.
func (a agentCommands) Line(contextName string, args ...string) string {
	words := []string{"clusterctl"}
	if a.server.Demo {
		words = append(words, "--demo")
	} else {
		words = append(words, a.configFlags(contextName)...)
	}
	for _, assignment := range a.server.Set {
		path, _, _ := strings.Cut(assignment, "=")
		if strings.HasPrefix(path, "credentials") {
			assignment = path + "=[hidden]" // it may hold a password's command
		}
		words = append(words, "--set", assignment)
	}
	words = append(words, args...)
	return transport.Quote(words...)
}

// configFlags returns the flags that choose the server's configuration and a context.
// They also spell out CLUSTERCTL_CONFIG, which the operator's shell may not have.
func (a agentCommands) configFlags(contextName string) []string {
	paths := a.server.Config
	if len(paths) == 0 {
		paths = filepath.SplitList(a.server.getenv("CLUSTERCTL_CONFIG"))
	}
	var words []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err == nil && path != "" {
			words = append(words, "--config", absolute)
		}
	}
	if contextName != "" {
		words = append(words, "--context", contextName)
	}
	return words
}

// Trace opens the span of one call, within the client's trace if traceparent names one.
func (a agentCommands) Trace(ctx context.Context, traceparent string) (context.Context, func(error), error) {
	env := Env{Stdout: io.Discard, Stderr: io.Discard, Environ: a.server.env.Environ}
	if traceparent != "" {
		env.Environ = append(slices.Clip(env.Environ), "TRACEPARENT="+traceparent)
	}
	return newSession(a.server.invocation, env).startProgress(ctx)
}
