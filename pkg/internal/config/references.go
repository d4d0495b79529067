package config

import (
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// checkReferences checks how documents name one another.
func (s *Store) checkReferences() {
	need := func(kind Kind, name string, at yamltree.Origin, path string) {
		if name != "" && s.trees[kind][name] == nil && len(s.problems) <= MaxReported {
			s.problems.Add(at, path, "no %s is named %q%s", kind, name, Suggest(name, s.names(kind)))
		}
	}
	for _, c := range s.Contexts {
		need(KindCluster, c.Cluster, c.Origin, "contexts."+c.Name+".cluster")
	}
	for name, cluster := range s.clusters {
		tree := s.trees[KindCluster][name]
		if tree.Get("spec") == nil {
			s.problems.Add(tree.Origin, "site", "site is missing")
		} else if site := tree.Get("spec", "site"); site != nil {
			need(KindSite, cluster.Site, site.Origin, "site")
		}
		if listed := tree.Get("spec", "inventories"); listed != nil {
			for _, item := range listed.Items {
				need(KindInventory, item.Text, item.Origin, "inventories")
			}
		} else if len(s.trees[KindSite]) > 1 && len(s.inventories) > 0 {
			s.problems.Add(tree.Origin, "inventories", "several sites are loaded, so each Cluster must list its inventories")
		}
	}
	if len(s.Contexts) == 0 {
		for _, name := range s.names(KindCluster) {
			s.Contexts = append(s.Contexts, Context{Name: name, Cluster: name})
		}
	}
	if s.Current != nil && !slices.Contains(s.ContextNames(), s.Current.Text) {
		s.problems.Add(s.Current.Origin, "currentContext", "no context is named %q%s", s.Current.Text, Suggest(s.Current.Text, s.ContextNames()))
	}
}
