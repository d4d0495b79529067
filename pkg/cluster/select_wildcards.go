package cluster

import (
	"context"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/groups"
)

// resolveAmong resolves an expression for nodes that are to be spared.
//
// A wildcard usually searches only @*, from which sites leave out just the hosts
// that they want to spare. Here it also searches the inventory and the targets,
// unless the expression itself has @*, which must keep its meaning.
func (c *Cluster) resolveAmong(
	ctx context.Context, resolver *groups.Resolver, expr string, targets nodeset.Set,
) (nodeset.Set, error) {
	if strings.Contains(expr, "@*") {
		return nodeset.Resolve(ctx, expr, resolver)
	}
	wide := wideResolver{Resolver: resolver, inventory: c.inventory.Names, targets: targets}
	return nodeset.Resolve(ctx, expr, wide)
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
	terms := []string{expr, w.inventory.String()}
	for name := range w.targets.Difference(w.inventory).All() {
		short, _, _ := strings.Cut(strings.ToLower(name), ".")
		terms = append(terms, name, short)
	}
	return strings.Join(terms, "\n"), nil
}
