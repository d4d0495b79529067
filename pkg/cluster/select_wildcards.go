package cluster

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
)

func hasWildcard(expr string) bool { return strings.ContainsAny(expr, "*?") }

// widen returns the resolver for an expression of nodes that are to be spared, because
// they are protected or excluded.
//
// A wildcard usually searches only @*, which may lack just those nodes. With this
// resolver it also searches the inventory and the targets. That is not done for an
// expression that has @* itself, which must keep its meaning.
func (c *Cluster) widen(resolver *groups.Resolver, expr string, targets nodeset.Set) nodeset.Resolver {
	if strings.Contains(expr, "@*") {
		return resolver
	}
	return wideResolver{Resolver: resolver, inventory: c.inventory.Names, targets: targets}
}

// A wideResolver adds the inventory and the targets to what wildcards search.
type wideResolver struct {
	*groups.Resolver
	inventory nodeset.Set
	targets   nodeset.Set
}

func (w wideResolver) All(ctx context.Context, source string) (string, error) {
	expr, err := w.Resolver.All(ctx, source)
	if err != nil || source != "" {
		return expr, err
	}
	unknown := w.targets.Difference(w.inventory)
	terms := []string{expr, w.inventory.String(), unknown.String()}
	if unknown.Len() <= MaxNodes { // more are never acted on
		for name := range unknown.All() {
			short, _, _ := strings.Cut(strings.ToLower(name), ".")
			terms = append(terms, short)
		}
	}
	return strings.Join(terms, "\n"), nil
}
