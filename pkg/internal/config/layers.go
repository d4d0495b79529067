package config

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// unconfiguredFanout is the fan-out with no site.
const unconfiguredFanout = "256"

// A Layer is one source of settings.
type Layer struct {
	Name string
	Tree *yamltree.Value // in the shape of [Settings]; may be nil
}

// Resolved is the configuration of one context.
type Resolved struct {
	Settings
	Context     Context
	SiteName    string
	Inventories []InventoryDocument
	// Layers come lowest first, and merge into Tree.
	Layers []Layer
	Tree   *yamltree.Value
}

// Resolve merges and checks the layers of a context. Assignments go on top.
func (s *Store) Resolve(c Context, assignments []Assignment, problems *Problems) *Resolved {
	r := &Resolved{Context: c, SiteName: s.siteOf(c), Inventories: s.inventoriesOf(c)}
	site := s.trees[KindSite][r.SiteName]
	r.Layers = append(s.documentLayers(c, site), s.assignedLayers(assignments, problems)...)
	for _, layer := range r.Layers {
		r.Tree = yamltree.Merge(r.Tree, layer.Tree)
	}

	d := decoder{problems: problems, paths: &pathBase{home: s.getenv("HOME")}}
	if site != nil {
		d.paths.site = filepath.Dir(site.File)
	}
	d.decodeStruct(r.Tree, reflect.ValueOf(&r.Settings).Elem())
	r.resolveLocalPaths(d.paths)

	// If the cluster's site is missing, that has been reported, and much else would look wrong.
	if site != nil || c.Cluster == "" {
		checks := checker{
			Resolved:       r,
			secrets:        s.Secrets,
			programSources: s.programSources,
			problems:       problems,
			earlier:        len(*problems),
		}
		checks.check(d.references)
	}
	return r
}

// IsDefault reports whether a setting that has a default is set by no file, variable or flag.
func (r *Resolved) IsDefault(path string) bool {
	value := r.Tree.Get(strings.Split(path, ".")...)
	return value != nil && value.Origin == yamltree.Origin{}
}

// siteOf returns the name of a context's Site. With no Cluster that is the only Site.
func (s *Store) siteOf(c Context) string {
	if sites := s.names(KindSite); c.Cluster == "" && len(sites) == 1 {
		return sites[0]
	}
	return cmp.Or(c.site, s.clusters[c.Cluster].Site)
}

// inventoriesOf returns the inventories that a context's Cluster lists. If it lists
// none, they all apply, unless there are several sites.
func (s *Store) inventoriesOf(c Context) []InventoryDocument {
	names := s.clusters[c.Cluster].Inventories
	if names == nil && len(s.trees[KindSite]) < 2 {
		names = s.inventoryOrder
	}
	var documents []InventoryDocument
	for _, name := range names {
		if document, ok := s.inventories[name]; ok {
			documents = append(documents, document)
		}
	}
	return documents
}

// documentLayers returns the defaults and the layers that documents give, lowest first.
func (s *Store) documentLayers(c Context, site *yamltree.Value) []Layer {
	defaults := defaultsOf(settingsType)
	if !s.Configured() {
		defaults.Get("fanout", "max").Text = unconfiguredFanout
	}
	cluster := s.trees[KindCluster][c.Cluster]
	workstation := s.workstation()
	workstationSettings := specKeysOf[WorkstationSettings](s.trees[KindWorkstation][workstation])
	return []Layer{
		{Name: "default", Tree: defaults},
		{Name: "site", Tree: specKeysOf[Site](site)},
		{Name: "cluster", Tree: specKeysOf[ClusterSettings](cluster)},
		{Name: "cluster overrides", Tree: s.clusters[c.Cluster].Overrides.Value},
		{Name: "workstation", Tree: mappingOf("workstation", yamltree.Origin{}, workstationSettings)},
		{Name: "workstation overrides", Tree: s.workstations[workstation].Overrides.Value},
		{Name: "context overrides", Tree: c.Overrides.Value},
	}
}

// assignedLayers returns a layer for each variable that is set, and then for each assignment.
func (s *Store) assignedLayers(assignments []Assignment, problems *Problems) []Layer {
	var layers []Layer
	for _, v := range variables {
		if text := s.getenv(v.name); text != "" {
			a := Assignment{From: v.name, Path: v.path, Text: text}
			layers = append(layers, Layer{Name: "environment", Tree: a.tree(problems)})
		}
	}
	for _, a := range assignments {
		layers = append(layers, Layer{Name: "flag", Tree: a.tree(problems)})
	}
	return layers
}

// specKeysOf returns the spec of a document with only the keys that T has, or nil.
func specKeysOf[T any](document *yamltree.Value) *yamltree.Value {
	spec := document.Get("spec")
	if spec == nil || spec.Kind != yamltree.Mapping {
		return nil
	}
	kept := *spec
	kept.Fields = slices.DeleteFunc(slices.Clone(spec.Fields), func(f yamltree.Field) bool {
		return keyNamed(reflect.TypeFor[T](), f.Key) == nil
	})
	return &kept
}

// workstation returns the name of the Workstation that applies. That is the only one, or
// of several the one named after this machine. Otherwise the result is empty, which
// picks the Workstation with no name.
func (s *Store) workstation() string {
	names := s.names(KindWorkstation)
	if len(names) == 1 {
		return names[0]
	}
	host, _ := os.Hostname() // with no name, none matches
	short, _, _ := strings.Cut(host, ".")
	for _, want := range []string{host, short} {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, want) }); i >= 0 {
			return names[i]
		}
	}
	return ""
}
