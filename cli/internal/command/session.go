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
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// A session is one run of one command: what the command may ask of the runner.
type session struct {
	*invocation
	// args are the words of the command line.
	args   []string
	env    Env
	format render.Format
	// stdout and stderr are those of env, until a display stands in between.
	stdout io.Writer
	stderr io.Writer
	// forAgent is set within the MCP server.
	forAgent bool
	// program has the cluster's options of a program that serves agents. They take the place of the flags.
	program *cluster.Options
	// launch is for a rolling run that an agent has planned.
	launch provision.Launch
	// keepOpen has the cluster and its connections outlast one result.
	keepOpen bool

	// subject tells @last's note more of the command than its name. It is stored.
	subject string
	// hints follow the error, if there is one.
	hints []string

	// sent says that a change, or a part of one, may have gone out.
	sent bool
	// usedNodes is set once the command has looked at -n.
	usedNodes bool
	// usedExclude is set once the command has heeded --exclude.
	usedExclude bool
	// usedEnvironmentNodes is set if CLUSTERCTL_NODES gave the nodes.
	usedEnvironmentNodes bool
	// remembered is set once the command has given @last its outcome.
	remembered bool

	// opened is the cluster, once open has been called.
	opened *cluster.Cluster
	// demo is the simulated cluster of --demo, once it has been started.
	demo *clustertest.Cluster
	// saying is held while lines are written to stderr.
	saying sync.Mutex
	// asking is held while the operator is asked something.
	asking sync.Mutex
}

func newSession(in *invocation, env Env) *session {
	return &session{invocation: in, env: env, stdout: env.Stdout, stderr: env.Stderr}
}

// name returns the command's words, such as "node select".
func (s *session) name() string { return nameOf(s.node) }

func (s *session) getenv(name string) string { return transport.Getenv(s.env.Environ, name) }

// note tells the operator something on stderr, after the program's name.
func (s *session) note(format string, args ...any) {
	s.say("clusterctl: " + fmt.Sprintf(format, args...))
}

// say writes lines to stderr, with their control characters escaped.
func (s *session) say(lines ...string) {
	s.saying.Lock()
	defer s.saying.Unlock()
	for _, line := range lines {
		fmt.Fprintln(s.stderr, term.Escape(line))
	}
}

// terminalID returns the process's session id: that of the terminal, or of a job that has none.
func terminalID() string {
	id, _ := unix.Getsid(0) // it cannot fail for this process
	return strconv.Itoa(id)
}

// withoutVariables returns a copy of an environment without the entries that start
// with one of the prefixes.
func withoutVariables(environ []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// options returns how the flags and the environment have the configuration read.
func (s *session) options() (cluster.Options, error) {
	o := cluster.Options{
		Paths:           s.Config,
		Set:             s.Set,
		Fanout:          int(s.Fanout),
		Force:           s.Force,
		DryRun:          s.DryRun,
		ChangeNote:      string(s.Note),
		Terminal:        terminalID(),
		KeepConnections: s.keepOpen,
		Prompt:          s.secretPrompt(),
		Note:            func(message string) { s.note("%s", message) },
		Env:             withoutVariables(s.env.Environ, "TRACEPARENT=", "TRACESTATE="),
	}
	if s.program != nil {
		note := o.Note
		o = *s.program
		o.Note = note
	}
	if s.forAgent {
		o.Restricted = true
		o.RequireAudit = true
		o.Prompt = nil
		o.Terminal = "mcp"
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
	if err != nil {
		return nil, err
	}
	s.opened, err = cluster.Open(ctx, o)
	return s.opened, err
}

// site is open for a command that needs a configuration.
func (s *session) site(ctx context.Context) (*cluster.Cluster, error) {
	site, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return site, site.RequireSite()
}

// service returns a part of the site, such as its DHCP server.
func service[T any](ctx context.Context, s *session, get func(*cluster.Cluster) (T, error)) (T, error) {
	site, err := s.site(ctx)
	if err != nil {
		var none T
		return none, err
	}
	return get(site)
}

// close closes the cluster, and stops the simulated one.
func (s *session) close() error {
	var errs []error
	if s.opened != nil {
		errs = append(errs, s.opened.Close())
	}
	if s.demo != nil {
		errs = append(errs, s.demo.Close())
	}
	return errors.Join(errs...)
}
