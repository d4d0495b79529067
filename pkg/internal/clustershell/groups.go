package clustershell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Shell runs a script with sh on this machine, and returns its output. The name
// is for errors.
type Shell func(ctx context.Context, name, script string) ([]byte, error)

// A source is a [table] of groups, or a [commandSource] whose commands print them.
type source interface {
	// lookUp returns a group's expression, and whether the source gave one.
	lookUp(ctx context.Context, group string) (expr string, found bool, err error)
	all(ctx context.Context) (string, error)
	list(ctx context.Context) ([]string, error)
	// written returns the groups that stand in files, which takes no command.
	written() *table
	// fileOf returns the file that defines a group.
	fileOf(group string) string
}

// Groups are ClusterShell's group sources. What a group refers to is looked for
// among them alone. Files are read once, and each command runs once, so read the
// Groups again for a fresh answer. They are safe for concurrent use.
type Groups struct {
	// Default is the source of a bare @group.
	Default string
	// DefaultIsNamed is false if Default is merely the first source.
	DefaultIsNamed bool
	// Sources are the names of the sources, in the order of their files.
	Sources []string

	byName map[string]source
	shell  Shell
	// unknownIsEmpty makes an unknown group stand for no nodes within the definition
	// of another group, as it does in ClusterShell.
	unknownIsEmpty bool

	mu   sync.Mutex
	used []Definition
}

// A Definition is what a group stands for, and where that is written.
type Definition struct {
	Group string // as @source:group
	File  string
	Expr  string
}

func newGroups(shell Shell) *Groups {
	return &Groups{byName: map[string]source{}, shell: shell}
}

// add adds a source. It reports false if the name is taken.
func (g *Groups) add(name string, s source) bool {
	if g.byName[name] != nil {
		return false
	}
	g.byName[name] = s
	g.Sources = append(g.Sources, name)
	return true
}

func (g *Groups) source(name string) (source, error) {
	name = cmp.Or(name, g.Default)
	if s := g.byName[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w source %q", nodeset.ErrUnknownGroup, name)
}

// Members returns the nodes of a group. A group that has no node and that its
// source does not list gives [nodeset.ErrUnknownGroup], where ClusterShell gives
// the empty set. Otherwise a misspelt name in @all!@NAME would leave nothing out.
func (g *Groups) Members(ctx context.Context, source, group string) (nodeset.Set, error) {
	if _, err := g.definition(ctx, source, group); err != nil {
		return nodeset.Set{}, err
	}
	return g.evaluate(ctx, "@"+source+":"+group)
}

// All returns the nodes of @source:*.
func (g *Groups) All(ctx context.Context, source string) (nodeset.Set, error) {
	return g.evaluate(ctx, "@"+source+":*")
}

// List returns the names of a source's groups, sorted.
func (g *Groups) List(ctx context.Context, source string) ([]string, error) {
	s, err := g.source(source)
	if err != nil {
		return nil, err
	}
	return s.list(ctx)
}

// Written returns those of a source's groups that stand in a file, and runs no command.
// It reports false for a source whose groups only commands can name.
func (g *Groups) Written(source string) (names []string, ok bool) {
	s := g.byName[source]
	if s == nil || s.written() == nil {
		return nil, false
	}
	return slices.Sorted(maps.Keys(s.written().groups)), true
}

// Reverse returns a function that names the groups of a node by the source's
// reverse command, or nil if it has none.
func (g *Groups) Reverse(source string) func(ctx context.Context, node string) (string, error) {
	if s, ok := g.byName[source].(*commandSource); ok && s.commands["reverse"] != "" {
		return s.reverse
	}
	return nil
}

// Used returns the definitions of the groups that have been resolved so far.
func (g *Groups) Used() []Definition {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.used)
}

func (g *Groups) recordUse(d Definition) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.used = append(g.used, d)
}

// definition returns a group's expression, or [nodeset.ErrUnknownGroup].
func (g *Groups) definition(ctx context.Context, source, group string) (string, error) {
	s, err := g.source(source)
	if err != nil {
		return "", err
	}
	expr, found, err := s.lookUp(ctx, group)
	if found || err != nil {
		return expr, err
	}
	names, err := s.list(ctx)
	if err != nil || slices.Contains(names, group) {
		return "", err
	}
	return "", fmt.Errorf("%w @%s", nodeset.ErrUnknownGroup, group)
}

func (g *Groups) evaluate(ctx context.Context, expr string) (nodeset.Set, error) {
	nodes, err := nodeset.Resolve(ctx, expr, nestedResolver{Groups: g})
	if errors.Is(err, nodeset.ErrUnknownGroup) {
		// The group exists, but its definition is broken. Without the mark, the caller
		// does not go on to look for the group in other sources.
		return nodes, fault.Errorf(fault.Usage, "%v", err)
	}
	return nodes, err
}

// A nestedResolver resolves the groups that definitions name, and records each use.
type nestedResolver struct{ *Groups }

func (n nestedResolver) Resolve(ctx context.Context, source, group string) (string, error) {
	s, err := n.source(source)
	if err != nil {
		return "", err
	}
	expr, found, err := s.lookUp(ctx, group)
	if err == nil && !found && !n.unknownIsEmpty {
		return n.definition(ctx, source, group)
	}
	n.recordUse(Definition{Group: n.fullName(source, group), File: s.fileOf(group), Expr: expr})
	return expr, err
}

func (n nestedResolver) All(ctx context.Context, source string) (string, error) {
	s, err := n.source(source)
	if err != nil {
		return "", err
	}
	expr, err := s.all(ctx)
	n.recordUse(Definition{Group: n.fullName(source, "*"), File: s.fileOf("all"), Expr: expr})
	return expr, err
}

func (n nestedResolver) DefaultSource() string { return n.Default }

// fullName returns @source:group, with the default source for an empty one.
func (g *Groups) fullName(source, group string) string {
	return "@" + cmp.Or(source, g.Default) + ":" + group
}

// plainSpaces turns the no-break spaces of pasted text into plain ones. It keeps
// the lines, since a comment ends with its line.
func plainSpaces(expr string) string {
	lines := strings.Split(expr, "\n")
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
