package command

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/cli/internal/mcp"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// agentCommands runs commands for the MCP server, each in a session of its own.
type agentCommands struct{ server *session }

// sessionFor has the server's configuration, and no terminal, stdin or stdout. It
// is not to be closed, since the cluster is the server's.
func (a agentCommands) sessionFor(in *invocation, r mcp.Request) *session {
	g := a.server.globals
	in.Config, in.Set, in.Fanout, in.Demo = g.Config, g.Set, g.Fanout, g.Demo
	if name := r.Site.Context(); name != "" {
		in.Context = &name
	}
	environ := slices.DeleteFunc(slices.Clone(a.server.env.Environ), func(entry string) bool { return strings.HasPrefix(entry, "CLUSTERCTL_NODES=") })
	s := newSession(in, Env{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: mcp.NoteWriter(r.Note), Environ: environ})
	s.forAgent, s.opened, s.demo = true, r.Site, a.server.demo
	return s
}

func (agentCommands) Reads() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(agentReads)), func(name string) bool { return agentReads[name].withheld != "" })
}

func (a agentCommands) Read(ctx context.Context, r mcp.Request) (result render.Result, format render.Format, err error) {
	in, parseErr := parse(r.Args)
	if err := cmp.Or(permitCommand(in.node, parseErr), parseErr); err != nil {
		return result, format, err
	}
	s := a.sessionFor(in, r)
	rule := agentReads[s.name()]
	if in.Help {
		format, err = render.ParseFormat("table")
		return render.Lines(rule.help(in.node)), format, err
	}
	for _, value := range in.given {
		if err := rule.permit(value, r.Site.ReadTimeout()); err != nil {
			return result, format, err
		}
	}
	if rule.needsNodes && len(s.Nodes) == 0 && !slices.ContainsFunc(in.given, func(v *kong.Value) bool { return ruleName(v) == "SET" }) {
		return result, format, errNoNodes
	}
	if s.format, err = render.ParseFormat(s.Output); err == nil {
		result, err = s.read(ctx, s.command().(reader))
	}
	if err != nil {
		for _, hint := range s.hints {
			r.Note(hint)
		}
	}
	return result, s.format, err
}

// permitCommand lets through only a read command that agentReads has.
func permitCommand(node *kong.Node, parseErr error) error {
	name := strings.Join(pathOf(node), " ")
	if node.Parent == nil || len(node.Children) > 0 {
		return cmp.Or(parseErr, usagef("name a whole command, of those that the description of read_command lists"))
	}
	_, reads := node.Target.Addr().Interface().(reader)
	switch rule, listed := agentReads[name]; {
	case !reads:
		return forbidden("%s is not a read command; plan_change has the changes that an agent may make", name)
	case !listed || rule.withheld != "":
		return forbidden("%s is not for an agent: %s", name, cmp.Or(rule.withheld, "it is not known to be safe"))
	}
	return nil
}

// forbidden refuses what an agent may not do. The server writes it to the audit log.
func forbidden(format string, args ...any) error {
	return fault.Mark(usagef("refused: "+format, args...), fault.ErrForbidden)
}

// An agentRule says what an agent may give a read command, by the names of its
// flags and arguments. What is in neither list is refused as well.
type agentRule struct {
	allow, deny string
	needsNodes  bool
	// withheld says why the command is refused whole.
	withheld string
}

// permit lets an agent shorten the limit of a read, but not lift it.
func (r agentRule) permit(value *kong.Value, limit time.Duration) error {
	name := ruleName(value)
	if !r.allows(value) {
		return forbidden("%s is not for an agent; leave it out", name)
	} else if value.Name != "timeout" {
		return nil
	}
	wanted := value.Target
	if !wanted.CanInt() {
		wanted = wanted.Elem()
	}
	if d := time.Duration(wanted.Int()); d <= 0 || d > limit {
		return forbidden("an agent may only shorten the timeout of %v; give less, or leave %s out", limit, name)
	}
	return nil
}

func (r agentRule) allows(value *kong.Value) bool {
	return slices.Contains(strings.Fields(r.allow+" "+agentGlobals.allow), ruleName(value))
}

// ruleName tells a flag from an argument of the same name: --set is not SET.
func ruleName(value *kong.Value) string {
	if value.Flag != nil {
		return "--" + value.Name
	}
	return strings.ToUpper(value.Name)
}

// help leaves out the flags that would be refused, and the pointer to the global ones.
func (r agentRule) help(node *kong.Node) []string {
	for _, flag := range node.Flags {
		flag.Hidden = flag.Hidden || !r.allows(flag.Value)
	}
	lines := helpOf(node)
	return append(lines[:len(lines)-1], "Of the flags of every command, an agent has -n SET, -x SET and -o FORMAT.")
}

// Plan trusts its arguments: the server puts them together.
func (a agentCommands) Plan(ctx context.Context, r mcp.Request) (mcp.Change, error) {
	in, err := parse(r.Args)
	if err != nil {
		return mcp.Change{}, err
	}
	s := a.sessionFor(in, r)
	p, err := s.plan(ctx, s.command().(planner))
	return mcp.Change{Preview: p.preview, Apply: func(ctx context.Context, confirm change.Confirm) (render.Result, error) {
		return p.apply(ctx, confirm, func(render.Result) {})
	}}, err
}

func (a agentCommands) Line(contextName string, args ...string) string {
	s, words := a.server, []string{"clusterctl"}
	paths := s.Config
	if s.Demo {
		words = append(words, "--demo")
	} else if len(paths) == 0 { // the operator's shell may not have the server's variables
		paths = filepath.SplitList(s.getenv("CLUSTERCTL_CONFIG"))
	}
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && path != "" {
			words = append(words, "--config", absolute)
		}
	}
	if contextName != "" && !s.Demo {
		words = append(words, "--context", contextName)
	}
	for _, assignment := range s.Set {
		if path, _, _ := strings.Cut(assignment, "="); strings.HasPrefix(path, "credentials") {
			assignment = path + "=[hidden]" // it may hold a password's command
		}
		words = append(words, "--set", assignment)
	}
	return transport.Quote(append(words, args...)...)
}

func (a agentCommands) Trace(ctx context.Context, traceparent string) (context.Context, func(error), error) {
	env := Env{Stdout: io.Discard, Stderr: io.Discard, Environ: a.server.env.Environ}
	if traceparent != "" {
		env.Environ = append(slices.Clip(env.Environ), "TRACEPARENT="+traceparent)
	}
	return newSession(a.server.invocation, env).startProgress(ctx)
}
