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
	assignments, err := o.request().Assignments()
	if err != nil {
		return Summary{}, err
	}
	store := config.Load(ctx, o.request().Places(), o.getenv, cache.Dir{})
	problems := store.Problems()
	if o.request().ContextName() != "" || len(store.Contexts) == 0 {
		store.Choose(o.request().ContextName(), &problems)
	}
	for _, each := range store.Checkable() {
		if err := ctx.Err(); err != nil {
			return Summary{}, err
		}
		c := assemble(o, store, store.Resolve(each, assignments, &problems), &problems)
		if len(problems) == 0 {
			if err := c.RequireSite(); err != nil {
				return Summary{}, err
			}
		}
		c.checkNodeSets(ctx, &problems)
		c.checkNodeSecretKeys(ctx, &problems)
		c.checkTunnels(&problems)
	}
	return Summary{store.Files, store.Documents(), store.ContextNames(), store.Notes}, errors.Join(problems.Err(), ctx.Err())
}

// checkNodeSets resolves the sets that settings hold, as far as that is possible
// without asking a host.
func (c *Cluster) checkNodeSets(ctx context.Context, problems *config.Problems) {
	c.offline = true
	resolver := c.groups()
	report := func(err error, shown string, path ...string) {
		if err == nil || errors.Is(err, groups.ErrOffline) {
			return
		}
		// The decoder has reported a mistake of syntax.
		if written := c.settings.Tree.Get(path...); written != nil && config.CheckNodeSet(written.Text) == nil {
			problems.Add(written.Origin, shown, "%v", err)
		}
	}
	earlier := len(*problems)
	check := func(expr, shown string, path ...string) {
		if len(*problems)-earlier <= config.MaxReported { // each costs a search for a suggestion
			_, err := nodeset.Resolve(ctx, expr, resolver)
			report(err, shown, path...)
		}
	}
	for i, entry := range c.settings.Safety.ProtectedHosts {
		_, err := c.protectedBy(ctx, resolver, entry, nodeset.Set{})
		report(err, "safety.protectedHosts", "safety", "protectedHosts", strconv.Itoa(i))
	}
	for i, rule := range c.settings.BootPaths {
		check(rule.Nodes, "bootPaths", "bootPaths", strconv.Itoa(i), "nodes")
	}
	for i, secret := range c.settings.Services.Cinc.Secrets {
		check(secret.Nodes, "services.cinc.secrets", "services", "cinc", "secrets", strconv.Itoa(i), "nodes")
	}
	for name, source := range c.settings.Groups.Sources {
		for _, group := range slices.Sorted(maps.Keys(source.Static)) {
			check("@"+name+":"+group, "groups.sources."+name+".static."+group, "groups", "sources", name, "static", group)
		}
		if written := c.settings.Tree.Get("groups", "sources", name, "clustershell"); written != nil && source.ClusterShell != "" {
			if _, err := resolver.List(ctx, name); err != nil && !errors.Is(err, groups.ErrOffline) {
				problems.Add(written.Origin, "groups.sources."+name+".clustershell", "%v", err)
			}
		}
	}
}
