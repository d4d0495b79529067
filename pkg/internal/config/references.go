package config

import (
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// checkReferences checks how documents name one another.
func (s *Store) checkReferences() {
	for _, c := range s.Contexts {
		s.checkExists(KindCluster, c.Cluster, c.Origin, "contexts."+c.Name+".cluster")
	}
	for name := range s.clusters {
		s.checkCluster(name)
	}
	if len(s.Contexts) == 0 { // each Cluster is then a context
		for _, name := range s.names(KindCluster) {
			s.Contexts = append(s.Contexts, Context{Name: name, Cluster: name})
		}
	}
	known := s.ContextNames()
	if s.Current != nil && !slices.Contains(known, s.Current.Text) {
		name := s.Current.Text
		s.problems.Add(s.Current.Origin, currentKey, "no context is named %q%s", name, Suggest(name, known))
	}
}

// checkCluster checks the Site and the inventories that a Cluster names.
func (s *Store) checkCluster(name string) {
	tree := s.trees[KindCluster][name]
	if tree.Get("spec") == nil {
		s.problems.Add(tree.Origin, "site", "site is missing")
	}
	if site := tree.Get("spec", "site"); site != nil {
		s.checkExists(KindSite, s.clusters[name].Site, site.Origin, "site")
	}
	listed := tree.Get("spec", "inventories")
	if listed == nil {
		if len(s.trees[KindSite]) > 1 && len(s.inventories) > 0 {
			s.problems.Add(tree.Origin, "inventories",
				"several sites are loaded, so each Cluster must list its inventories")
		}
		return
	}
	for _, item := range listed.Items {
		s.checkExists(KindInventory, item.Text, item.Origin, "inventories")
	}
}

// checkExists adds a problem if no document of the kind has that name.
func (s *Store) checkExists(kind Kind, name string, at yamltree.Origin, path string) {
	if name != "" && s.trees[kind][name] == nil && len(s.problems) <= MaxReported {
		s.problems.Add(at, path, "no %s is named %q%s", kind, name, Suggest(name, s.names(kind)))
	}
}
