package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// A Group is a group of one source.
type Group struct {
	Source string
	Name   string
	Nodes  nodeset.Set
	// SavedBy, SavedAt and Note say who saved a group of the source saved, when and why.
	SavedBy string
	SavedAt time.Time
	Note    string
}

// String returns the group as it is written in a node set.
func (g Group) String() string { return "@" + g.Source + ":" + g.Name }

// Groups returns the groups of the sources. If no source is given, it takes all but the
// built-in ones, such as slurm. What fails does not keep the rest from being returned.
func (c *Cluster) Groups(ctx context.Context, sources ...string) ([]Group, error) {
	found, err := c.groups().Groups(ctx, sources...)
	return sortedGroups(found), err
}

// GroupsOf is [Cluster.Groups] cut down to the nodes, without the groups that
// have none of them. A source of commands is asked with its reverse command if it
// has one, unless the nodes are many and the source can list its groups.
func (c *Cluster) GroupsOf(ctx context.Context, nodes nodeset.Set, sources ...string) ([]Group, error) {
	found, err := c.groups().GroupsOf(ctx, nodes, sources...)
	return sortedGroups(found), err
}

// GroupsForRegroup returns the groups of [Cluster.Groups] as [nodeset.Regroup] takes them: those of
// the default source by their bare names. Without a configuration it has only ClusterShell's
// default source, as ClusterShell does. What fails does not keep the rest from being returned.
func (c *Cluster) GroupsForRegroup(ctx context.Context) (map[string]nodeset.Set, error) {
	resolver := c.groups()
	defaultSource := resolver.DefaultSource()
	var sources []string
	if !c.store.Configured() && defaultSource != "" {
		sources = []string{defaultSource}
	}
	found, err := resolver.Groups(ctx, sources...)
	byName := map[string]nodeset.Set{}
	for _, group := range found {
		name := group.Name
		if group.Source != defaultSource || strings.Contains(name, ":") {
			name = group.Source + ":" + name
		}
		byName[name] = group.Nodes
	}
	return byName, err
}

// GroupNames returns, by source, the groups that can be named without asking a
// host. A source that would have to ask a host is listed with no groups. The key ""
// has the groups that a bare @group finds.
func (c *Cluster) GroupNames(ctx context.Context) map[string][]string {
	return c.groups().Names(ctx)
}

// sortedGroups keeps the order of the sources, and sorts the groups of each.
func sortedGroups(found []groups.Group) []Group {
	var sorted []Group
	sourceRank := map[string]int{}
	for i, group := range found {
		sorted = append(sorted, Group(group))
		sourceRank[group.Source] = i
	}
	slices.SortFunc(sorted, func(a, b Group) int {
		bySource := cmp.Compare(sourceRank[a.Source], sourceRank[b.Source])
		return cmp.Or(bySource, compareNaturally(a.Name, b.Name))
	})
	return sorted
}

// groups returns a resolver for one selection or plan, so that each sees the group
// files as they are then.
func (c *Cluster) groups() *groups.Resolver {
	return c.groupSite().Resolver(lastSource{cluster: c})
}

func (c *Cluster) newGroupSite() *groups.Site {
	client, _ := c.Slurm() // nil at a site without Slurm
	return groups.New(groups.Options{
		Settings:        c.settings.Groups,
		Inventory:       c.inventory,
		Programs:        c.options.programSources(),
		Identify:        c.identify,
		Slurm:           client,
		Saved:           savedSource{cluster: c},
		Run:             c.runGroupProgram,
		Shell:           c.runGroupScript,
		UseClusterShell: !c.store.Configured() && len(c.settings.Groups.Sources)+len(c.options.GroupSources) == 0,
		Getenv:          c.options.getenv,
		Note:            c.options.Note,
		Offline:         c.offline,
	})
}

// runGroupScript runs a command source of ClusterShell on this machine. The name is for errors.
func (c *Cluster) runGroupScript(ctx context.Context, name, script string) ([]byte, error) {
	command := transport.Command{Argv: []string{"sh", "-c", script}, Timeout: c.ReadTimeout()}
	return transport.Output(ctx, c.Runner(), localTarget(), name, command)
}

// runGroupProgram runs the program of an exec source on a role, unless the cache
// has an answer that is younger than maxAge.
func (c *Cluster) runGroupProgram(
	ctx context.Context, role string, argv []string, maxAge time.Duration,
) ([]byte, error) {
	target, err := c.Role(role)
	if err != nil {
		return nil, err
	}
	key := append([]string{"groups", target.User, target.Host}, argv...)
	return c.cached(maxAge, key, func() ([]byte, error) {
		command := transport.Command{Argv: argv, Timeout: c.ReadTimeout()}
		return transport.Output(ctx, c.Runner(), target, argv[0], command)
	})
}

// A GroupSource returns the groups of one source, by name. It is called anew for each
// selection or plan that needs one of them, and calls may overlap. Its error fails the selection.
type GroupSource func(ctx context.Context) (map[string]nodeset.Set, error)

// programSources returns [Options.GroupSources] as package groups takes them.
func (o Options) programSources() map[string]groups.ProgramSource {
	sources := map[string]groups.ProgramSource{}
	for name, source := range o.GroupSources {
		sources[name] = groups.ProgramSource(source)
	}
	return sources
}
