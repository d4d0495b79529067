package cluster

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
)

// Exclude returns the nodes that are in none of the expressions.
func (c *Cluster) Exclude(ctx context.Context, nodes nodeset.Set, exclude ...string) (nodeset.Set, error) {
	return c.exclude(ctx, c.groups(), nodes, exclude)
}

func (c *Cluster) exclude(
	ctx context.Context, resolver *groups.Resolver, nodes nodeset.Set, exclude []string,
) (nodeset.Set, error) {
	if len(exclude) == 0 {
		return nodes, nil
	}
	unknown := c.unknownByHost(nodes)
	var allMatched nodeset.Builder
	for _, expr := range exclude {
		excluded, err := c.resolveExclusion(ctx, resolver, expr, nodes)
		if err != nil {
			return nodeset.Set{}, fmt.Errorf("the nodes to exclude: %w", err)
		}
		matched := c.sameMachines(nodes, excluded, unknown)
		switch {
		case excluded.IsEmpty() && hasWildcard(expr):
			c.options.Note(fmt.Sprintf("excluding %q changes nothing, since it matches no node", expr))
		case matched.IsEmpty() && !excluded.IsEmpty():
			c.options.Note(fmt.Sprintf("excluding %v changes nothing, since none of it is selected", excluded))
		}
		allMatched.AddSet(matched)
	}
	return nodes.Difference(allMatched.Set()), nil
}

// resolveExclusion resolves an expression that is to be left out of the selected nodes.
// It refuses names that can be no host, such as "exe1;exe2". They would exclude
// nothing, and the nodes that were meant would be acted on.
func (c *Cluster) resolveExclusion(
	ctx context.Context, resolver *groups.Resolver, expr string, selected nodeset.Set,
) (nodeset.Set, error) {
	if err := resolver.CheckReasons(expr); err != nil {
		return nodeset.Set{}, err
	}
	var searching nodeset.Resolver = resolver
	if hasWildcard(expr) {
		searching = c.widen(resolver, expr, selected)
	}
	excluded, err := nodeset.Resolve(ctx, expr, searching)
	if err != nil {
		return excluded, err
	}
	unmatched := excluded.Difference(selected)
	if unmatched.Len() > MaxNodes {
		return excluded, nil
	}
	if err := c.checkNoAccount(resolver, unmatched); err != nil {
		return excluded, err
	}
	return excluded, c.checkHostNames(unmatched)
}

// unknownByHost returns those of the nodes that the inventory lacks, by their host names.
// It returns none if they are too many to be acted on.
func (c *Cluster) unknownByHost(nodes nodeset.Set) map[string][]string {
	unknown := c.notInInventory(nodes)
	if unknown.Len() > MaxNodes {
		return nil
	}
	byHost := map[string][]string{}
	for name := range unknown.All() {
		host := c.hostKey(name)
		byHost[host] = append(byHost[host], name)
	}
	return byHost
}

// sameMachines returns those of the nodes that are among the others. Two names outside
// the inventory are the same machine if they lead to the same host name.
func (c *Cluster) sameMachines(nodes, others nodeset.Set, unknownByHost map[string][]string) nodeset.Set {
	same := nodes.Intersect(others)
	if len(unknownByHost) == 0 || others.Len() > MaxNodes {
		return same
	}
	var sameByHost []string
	for name := range others.All() {
		sameByHost = append(sameByHost, unknownByHost[c.hostKey(name)]...)
	}
	return same.Union(nodeset.OfValid(sameByHost...))
}
