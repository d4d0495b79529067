package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
)

// A Summary says what [Validate] looked at.
type Summary struct {
	Files     []string
	Documents int
	Contexts  []string
	// Notes are what is allowed but looks like a mishap, such as an empty file.
	Notes []string
}

// Validate makes every check in every context, and connects to nothing. Its error
// joins all problems, each as file:line:column: path: cause.
func Validate(ctx context.Context, o Options) (Summary, error) {
	return stalled.Do(ctx, func() (Summary, error) { return validate(ctx, o) })
}

func validate(ctx context.Context, o Options) (Summary, error) {
	request := o.request()
	assignments, err := request.Assignments()
	if err != nil {
		return Summary{}, err
	}
	store := config.Load(ctx, request.Places(), o.getenv, cache.Dir{})
	problems := store.Problems()
	if request.ContextName() != "" || len(store.Contexts) == 0 {
		store.Choose(request.ContextName(), &problems)
	}
	for _, each := range store.Checkable() {
		if err := ctx.Err(); err != nil {
			return Summary{}, err
		}
		settings := store.Resolve(each, assignments, &problems)
		c := assemble(o, store, settings, &problems)
		c.offline = true
		if len(problems) == 0 {
			if err := c.RequireSite(); err != nil {
				return Summary{}, err
			}
		}
		c.checkNodeSets(ctx, &problems)
		c.checkNodeSecretKeys(ctx, &problems)
		c.checkPasswordKeys(&problems)
		c.checkTunnels(&problems)
	}
	summary := Summary{
		Files:     store.Files,
		Documents: store.Documents(),
		Contexts:  store.ContextNames(),
		Notes:     store.Notes,
	}
	return summary, errors.Join(problems.Err(), ctx.Err())
}

// checkNodeSets resolves the sets that settings hold, as far as that is possible
// without asking a host.
func (c *Cluster) checkNodeSets(ctx context.Context, problems *config.Problems) {
	sets := setChecker{
		settings: c.settings,
		resolver: c.groups(),
		problems: problems,
		earlier:  len(*problems),
	}
	for i, entry := range c.settings.Safety.ProtectedHosts {
		_, err := c.resolveProtected(ctx, sets.resolver, entry, nodeset.Set{})
		sets.report(err, "safety.protectedHosts", "safety", "protectedHosts", strconv.Itoa(i))
	}
	for i, rule := range c.settings.BootPaths {
		sets.check(ctx, rule.Nodes, "bootPaths", "bootPaths", strconv.Itoa(i), "nodes")
	}
	for i, secret := range c.settings.Services.Cinc.Secrets {
		sets.check(ctx, secret.Nodes, "services.cinc.secrets", "services", "cinc", "secrets", strconv.Itoa(i), "nodes")
	}
	for _, name := range slices.Sorted(maps.Keys(c.settings.Checks)) {
		sets.check(ctx, c.settings.Checks[name].Nodes, "checks."+name+".nodes", "checks", name, "nodes")
	}
	for _, name := range slices.Sorted(maps.Keys(c.settings.Facts)) {
		sets.check(ctx, c.settings.Facts[name].Nodes, "facts."+name+".nodes", "facts", name, "nodes")
	}
	for name, source := range c.settings.Groups.Sources {
		for _, group := range slices.Sorted(maps.Keys(source.Static)) {
			shown := "groups.sources." + name + ".static." + group
			sets.check(ctx, "@"+name+":"+group, shown, "groups", "sources", name, "static", group)
		}
		if source.ClusterShell != "" {
			sets.checkClusterShellSource(ctx, name)
		}
	}
}

// A setChecker turns node sets that do not resolve into problems of the configuration.
// In its methods, shown is the setting as a problem names it, and path has the keys
// that lead to the place where the set is written.
type setChecker struct {
	settings *config.Resolved
	resolver *groups.Resolver
	problems *config.Problems
	// earlier is how many problems there were before the first set was checked.
	earlier int
}

// check resolves an expression. It does nothing once there are more problems than
// are shown, since each costs a search for a suggestion.
func (s setChecker) check(ctx context.Context, expr, shown string, path ...string) {
	if len(*s.problems)-s.earlier > config.MaxReported {
		return
	}
	_, err := resolve(ctx, expr, s.resolver)
	s.report(err, shown, path...)
}

// report adds the error as a problem, unless only a host could resolve the set, or
// the set has a mistake of syntax, which the decoder has reported.
func (s setChecker) report(err error, shown string, path ...string) {
	if err == nil || errors.Is(err, groups.ErrOffline) {
		return
	}
	written := s.settings.Tree.Get(path...)
	if written != nil && config.CheckNodeSet(written.Text) == nil {
		s.problems.Add(written.Origin, shown, "%v", err)
	}
}

// checkClusterShellSource reports a source whose files cannot be read.
func (s setChecker) checkClusterShellSource(ctx context.Context, name string) {
	written := s.settings.Tree.Get("groups", "sources", name, "clustershell")
	if written == nil {
		return
	}
	_, err := s.resolver.List(ctx, name)
	if err != nil && !errors.Is(err, groups.ErrOffline) {
		s.problems.Add(written.Origin, "groups.sources."+name+".clustershell", "%v", err)
	}
}
