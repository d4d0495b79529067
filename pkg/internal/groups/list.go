package groups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// questionsAtOnce stays below the ten sessions that sshd allows one connection.
const questionsAtOnce = 8

// A Group is a group of one source.
type Group struct {
	Source string
	Name   string
	Nodes  nodeset.Set
	// SavedBy, SavedAt and Note are set for a saved set.
	SavedBy string
	SavedAt time.Time
	Note    string
}

// Groups returns the groups of the sources. With no source given, it takes all but
// the built-in ones. If some fail, it returns the other groups with the error.
func (r *Resolver) Groups(ctx context.Context, sources ...string) ([]Group, error) {
	return r.eachSource(sources, func(name string, s Source) ([]Group, error) {
		return r.membersOf(ctx, name, s)
	})
}

// GroupsOf is [Resolver.Groups] cut down to the nodes, without the groups that
// have none of them. A source of commands is asked with its reverse command if it has
// one, unless the nodes are many and it can list its groups.
func (r *Resolver) GroupsOf(ctx context.Context, nodes nodeset.Set, sources ...string) ([]Group, error) {
	return r.eachSource(sources, func(name string, s Source) ([]Group, error) {
		if ask := reverseCommand(ctx, s, nodes.Len()); ask != nil {
			return askReverse(ctx, ask, name, nodes)
		}
		groups, err := r.membersOf(ctx, name, s)
		for i := range groups {
			groups[i].Nodes = groups[i].Nodes.Intersect(nodes)
		}
		return slices.DeleteFunc(groups, func(g Group) bool { return g.Nodes.IsEmpty() }), err
	})
}

// eachSource calls groupsOf for each named source, several at once, and joins the
// answers.
func (r *Resolver) eachSource(names []string, groupsOf func(string, Source) ([]Group, error)) ([]Group, error) {
	cat, err := r.catalog()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = cat.searchOrder()
	}
	for _, name := range names {
		if _, err := r.source(name); err != nil {
			return nil, fault.Wrap(fault.Usage, err)
		}
	}
	lists, errs := askAll(names, func(name string) ([]Group, error) {
		entry := cat.sources[cmp.Or(name, cat.defaultSource)]
		groups, err := groupsOf(name, entry.Source)
		if err != nil {
			err = fmt.Errorf("the group source %s: %w", name, err)
		}
		return groups, err
	})
	return slices.Concat(lists...), errors.Join(errs...)
}

// askAll asks several questions at once, and returns the answer and the error for each.
func askAll[T any](questions []string, ask func(string) (T, error)) ([]T, []error) {
	answers := make([]T, len(questions))
	errs := make([]error, len(questions))
	var running errgroup.Group
	running.SetLimit(questionsAtOnce)
	for i, question := range questions {
		running.Go(func() error {
			answers[i], errs[i] = ask(question)
			return nil
		})
	}
	_ = running.Wait() // the errors are in errs
	return answers, errs
}

// membersOf returns the groups of one source. If some fail, it returns the others with
// the first error.
func (r *Resolver) membersOf(ctx context.Context, source string, s Source) ([]Group, error) {
	if e, ok := s.(execSource); ok && e.commands.List == nil {
		r.options.Note(fmt.Sprintf("the groups of the source %s are left out; give its exec a list command", source))
		return nil, nil
	}
	if whole, ok := s.(Enumerator); ok {
		groups, err := whole.Groups(ctx)
		for i := range groups {
			groups[i].Source = source
		}
		return groups, err
	}
	names, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	sets, errs := askAll(names, func(name string) (nodeset.Set, error) {
		return r.nodesOf(ctx, source, s, name)
	})
	var groups []Group
	var firstErr error
	for i, name := range names {
		if errs[i] == nil {
			groups = append(groups, Group{Source: source, Name: name, Nodes: sets[i]})
		} else if firstErr == nil {
			firstErr = errs[i]
		}
	}
	return groups, firstErr
}

// nodesOf returns the nodes of one group of the source s.
func (r *Resolver) nodesOf(ctx context.Context, source string, s Source, group string) (nodeset.Set, error) {
	if _, static := s.(staticSource); static {
		// With its source named, the bare groups within this one try that source first.
		return nodeset.Resolve(ctx, "@"+source+":"+group, r)
	}
	expr, err := s.Resolve(ctx, group)
	if err != nil {
		return nodeset.Set{}, err
	}
	return nodeset.Resolve(ctx, nodeset.WithCommas(expr), r)
}

// A reverseFunc returns the names of a node's groups, between white space.
type reverseFunc func(ctx context.Context, node string) (string, error)

// reverseCommand returns the source's reverse command. It returns nil if the source has
// none, or if for so many nodes it is cheaper to list the source's groups.
func reverseCommand(ctx context.Context, source Source, nodes int) reverseFunc {
	few := nodes <= questionsAtOnce
	switch s := source.(type) {
	case execSource:
		if s.commands.Reverse != nil && (few || s.commands.List == nil) {
			return func(ctx context.Context, node string) (string, error) {
				return s.run(ctx, s.commands.Reverse, "$NODE", node)
			}
		}
	case clusterShellSource:
		if s.err != nil || len(s.names) != 1 {
			return nil
		}
		if listed, _ := s.List(ctx); few || len(listed) == 0 {
			return s.files.Reverse(s.names[0])
		}
	}
	return nil
}

// askReverse asks for the groups of each node, and gathers the nodes by group.
func askReverse(ctx context.Context, ask reverseFunc, source string, nodes nodeset.Set) ([]Group, error) {
	names := slices.Collect(nodes.All())
	// After one failure the rest would only wait for the same one.
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	answers, _ := askAll(names, func(node string) (string, error) {
		answer, err := ask(ctx, node)
		if err != nil {
			stop(err)
		}
		return answer, err
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	members := map[string][]string{}
	for i, answer := range answers {
		for group := range strings.FieldsSeq(answer) {
			members[group] = append(members[group], names[i])
		}
	}
	var groups []Group
	for name := range members {
		groups = append(groups, Group{Source: source, Name: name, Nodes: nodeset.OfValid(members[name]...)})
	}
	return groups, nil
}

// Names returns, by source, the groups that can be named without asking a host. A source
// that would have to ask a host has an empty list. The key "" holds the groups that a
// bare @group finds.
func (r *Resolver) Names(ctx context.Context) map[string][]string {
	cat, _ := r.catalog() // what could be read will do
	names := map[string][]string{}
	for name, s := range cat.sources {
		names[name] = s.offlineNames(ctx)
	}
	for _, name := range cat.bareSources() {
		names[""] = append(names[""], names[name]...)
	}
	return names
}
