package config

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// Choose finds the context of that name, or for no name the current or only one.
// With no context at all, the zero Context stands for that.
func (s *Store) Choose(name string, problems *Problems) (Context, bool) {
	if name == "" && s.Current != nil {
		name = s.Current.Text
	}
	i := slices.Index(s.ContextNames(), name)
	switch {
	case s.incomplete:
	case i >= 0:
		return s.Contexts[i], true
	case name != "" && (s.Current == nil || name != s.Current.Text):
		problems.Add(yamltree.Origin{}, "", "no context is named %q%s", name, Suggest(name, s.ContextNames()))
	case name != "":
	case len(s.Contexts) == 1:
		return s.Contexts[0], true
	case len(s.Contexts) > 1:
		problems.Add(yamltree.Origin{}, "", "which context? Give --context or set currentContext; known: %s", strings.Join(s.ContextNames(), ", "))
	case len(s.trees[KindSite]) > 1:
		problems.Add(yamltree.Origin{}, "", "several sites are loaded, but no Cluster says which to use")
	default:
		return Context{}, true
	}
	return Context{}, false
}

// Checkable returns every context, and one more for each Cluster and Site that none
// uses. It returns none if a document was lost, since any might then look wrong.
func (s *Store) Checkable() []Context {
	if s.incomplete {
		return nil
	}
	contexts := slices.Clone(s.Contexts)
	for _, name := range s.names(KindCluster) {
		if !slices.ContainsFunc(s.Contexts, func(c Context) bool { return c.Cluster == name }) {
			contexts = append(contexts, Context{Cluster: name})
		}
	}
	for _, name := range s.names(KindSite) {
		if !slices.ContainsFunc(contexts, func(c Context) bool { return s.clusters[c.Cluster].Site == name }) {
			contexts = append(contexts, Context{site: name})
		}
	}
	if len(contexts) == 0 {
		return []Context{{}}
	}
	return contexts
}

// ContextNames lists the contexts. With no Config, each Cluster is one.
func (s *Store) ContextNames() []string {
	var names []string
	for _, c := range s.Contexts {
		names = append(names, c.Name)
	}
	return names
}
