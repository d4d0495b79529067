package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A session is one run of one command: what the command may ask of the runner.
type session struct {
	*invocation
	env    Env
	format render.Format
	// stdout and stderr are those of env, until a display stands in between.
	stdout, stderr io.Writer

	// subject tells @last's note more of the command than its name. It is stored.
	subject string
	// sent says that a change, or a part of one, may have gone out.
	sent bool
	// hints follow the error, if there is one.
	hints []string
	// forAgent is set within the MCP server.
	forAgent bool

	// args are the words of the command line.
	args []string
	// excluded is set once the command has heeded --exclude.
	excluded bool
	// usedEnvironmentNodes is set if CLUSTERCTL_NODES gave the nodes.
	usedEnvironmentNodes bool
	// remembered is set once the command has given @last its outcome.
	remembered bool

	// keepOpen has the cluster and its connections outlast one result.
	keepOpen bool

	opened *cluster.Cluster
	demo   *clustertest.Cluster
	saying sync.Mutex
	asking sync.Mutex
}

func newSession(in *invocation, env Env) *session {
	return &session{invocation: in, env: env, stdout: env.Stdout, stderr: env.Stderr}
}

// name is the command's words, such as "node select".
func (s *session) name() string { return strings.Join(pathOf(s.node), " ") }

func (s *session) getenv(name string) string { return transport.Getenv(s.env.Environ, name) }

// note tells the operator something on stderr.
func (s *session) note(format string, args ...any) {
	s.say("clusterctl: " + fmt.Sprintf(format, args...))
}

func (s *session) say(lines ...string) {
	s.saying.Lock()
	defer s.saying.Unlock()
	for _, line := range lines {
		fmt.Fprintln(s.stderr, term.Escape(line))
	}
}

// terminalID is the id of the session: that of the terminal, or of the job that has none.
func terminalID() string {
	id, _ := unix.Getsid(0) // it cannot fail for this process
	return strconv.Itoa(id)
}

// options are how the flags and the environment have the configuration read.
func (s *session) options() (cluster.Options, error) {
	o := cluster.Options{
		Paths: s.Config, Set: s.Set, Fanout: int(s.Fanout), Force: s.Force, DryRun: s.DryRun, Terminal: terminalID(),
		KeepConnections: s.keepOpen, Prompt: s.secretPrompt(), Note: func(message string) { s.note("%s", message) },
		Env: slices.DeleteFunc(slices.Clone(s.env.Environ), func(entry string) bool {
			return strings.HasPrefix(entry, "TRACEPARENT=") || strings.HasPrefix(entry, "TRACESTATE=")
		}),
	}
	if s.forAgent {
		o.Restricted, o.RequireAudit, o.Prompt, o.Terminal = true, true, nil, "mcp"
	}
	if s.Context != nil {
		o.Context = *s.Context
	}
	if s.Demo {
		return s.demoOptions(o)
	}
	return o, nil
}

// open returns the cluster, which may have no configuration.
func (s *session) open(ctx context.Context) (*cluster.Cluster, error) {
	if s.opened != nil {
		return s.opened, nil
	}
	o, err := s.options()
	if err == nil {
		s.opened, err = cluster.Open(ctx, o)
	}
	return s.opened, err
}

// site is open for a command that needs a configuration.
func (s *session) site(ctx context.Context) (*cluster.Cluster, error) {
	c, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return c, c.RequireSite()
}

func (s *session) close() (err error) {
	if s.opened != nil {
		err = s.opened.Close()
	}
	if s.demo != nil {
		err = errors.Join(err, s.demo.Close())
	}
	return err
}

// setArgument is embedded by commands whose one argument is the nodes.
type setArgument struct {
	NodeSet *string `arg:"" optional:"" name:"set" help:"The nodes, unless -n gives them"`
}

// expression returns the nodes as they were given, if they were.
func (s *session) expression(argument *string) (expr string, given bool, err error) {
	switch {
	case argument != nil && len(s.Nodes) > 0:
		return "", false, usagef("the nodes are given twice, as %q and with -n; keep one", *argument)
	case argument != nil:
		expr = *argument
	case len(s.Nodes) > 0:
		expr = s.Nodes[0]
	default:
		expr = s.getenv("CLUSTERCTL_NODES")
		s.usedEnvironmentNodes = true
		return expr, strings.TrimSpace(expr) != "", nil
	}
	if strings.TrimSpace(expr) == "" {
		return "", false, errEmptySet
	}
	return expr, true, nil
}

var (
	errNoNodes  = usagef("no nodes are given; name them, such as -n 'exe[1-4]' or -n @compute")
	errEmptySet = usagef("the node set is empty; was it an unset variable?")
)

// hosts returns the nodes that a command is to reach. There is at least one.
func (s *session) hosts(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	expr, given, err := s.expression(argument)
	if err == nil && !given {
		err = errNoNodes
	}
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	c, err := s.open(ctx)
	if err != nil {
		return nil, nodeset.Set{}, err
	}
	nodes, err := s.selectHosts(ctx, c, expr)
	return c, nodes, err
}

// siteHosts is hosts for a command that needs a configuration.
func (s *session) siteHosts(ctx context.Context, argument *string) (*cluster.Cluster, nodeset.Set, error) {
	if _, err := s.site(ctx); err != nil {
		return nil, nodeset.Set{}, err
	}
	return s.hosts(ctx, argument)
}

// service returns a part of the site, such as its DHCP server.
func service[T any](ctx context.Context, s *session, get func(*cluster.Cluster) (T, error)) (none T, _ error) {
	site, err := s.site(ctx)
	if err != nil {
		return none, err
	}
	return get(site)
}

// serviceFor is service with the nodes that the command is to reach.
func serviceFor[T any](ctx context.Context, s *session, set *string, get func(*cluster.Cluster) (T, error)) (none T, _ nodeset.Set, _ error) {
	site, nodes, err := s.siteHosts(ctx, set)
	if err != nil {
		return none, nodes, err
	}
	found, err := get(site)
	return found, nodes, err
}
