package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// ErrNoContext marks the problem that there are several contexts, and none was chosen.
var ErrNoContext = errors.New("no context was chosen")

// Choose returns the context of that name, or for no name the current or only one. If
// there is no context at all, it returns the zero Context. It reports false if no
// context can be chosen. The reason is then in problems, or in [Store.Problems].
func (s *Store) Choose(name string, problems *Problems) (Context, bool) {
	if s.incomplete {
		return Context{}, false
	}
	current := ""
	if s.Current != nil {
		current = s.Current.Text
	}
	name = cmp.Or(name, current)
	if name == "" {
		return s.onlyContext(problems)
	}
	known := s.ContextNames()
	if i := slices.Index(known, name); i >= 0 {
		return s.Contexts[i], true
	}
	if name != current { // an unknown currentContext was reported at loading
		problems.Add(yamltree.Origin{}, "", "no context is named %q%s", name, Suggest(name, known))
	}
	return Context{}, false
}

// onlyContext is [Store.Choose] where nothing names a context.
func (s *Store) onlyContext(problems *Problems) (Context, bool) {
	switch {
	case len(s.Contexts) == 1:
		return s.Contexts[0], true
	case len(s.Contexts) > 1:
		known := strings.Join(s.ContextNames(), ", ")
		*problems = append(*problems, yamltree.Problem{
			Cause: fmt.Sprintf("which context? Set currentContext (known: %s)", known),
			Mark:  ErrNoContext,
		})
		return Context{}, false
	case len(s.trees[KindSite]) > 1:
		problems.Add(yamltree.Origin{}, "", "several sites are loaded, but no Cluster says which to use")
		return Context{}, false
	}
	return Context{}, true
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
