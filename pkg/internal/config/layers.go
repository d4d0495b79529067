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

// unconfiguredFanout is the fan-out with no site, which is that of clush.
const unconfiguredFanout = "64"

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
	cluster := s.clusters[c.Cluster]
	r := &Resolved{Context: c, SiteName: cmp.Or(c.site, cluster.Site)}
	if sites := s.names(KindSite); c.Cluster == "" && len(sites) == 1 {
		r.SiteName = sites[0]
	}
	site := s.trees[KindSite][r.SiteName]
	workstation := s.workstation()
	defaults := defaultsOf(settingsType)
	if !s.Configured() {
		defaults.Get("fanout", "max").Text = unconfiguredFanout
	}
	r.Layers = []Layer{
		{"default", defaults},
		{"site", only[Site](site.Get("spec"))},
		{"cluster", only[ClusterSettings](s.trees[KindCluster][c.Cluster].Get("spec"))},
		{"cluster overrides", cluster.Overrides.Value},
		{"workstation", mappingOf("workstation", yamltree.Origin{}, only[WorkstationSettings](s.trees[KindWorkstation][workstation].Get("spec")))},
		{"workstation overrides", s.workstations[workstation].Overrides.Value},
		{"context overrides", c.Overrides.Value},
	}
	for _, v := range variables {
		if text := s.getenv(v.name); text != "" {
			r.Layers = append(r.Layers, Layer{
				Name: "environment",
				Tree: Assignment{From: v.name, Path: v.path, Text: text}.tree(problems),
			})
		}
	}
	for _, a := range assignments {
		r.Layers = append(r.Layers, Layer{Name: "flag", Tree: a.tree(problems)})
	}
	for _, layer := range r.Layers {
		r.Tree = yamltree.Merge(r.Tree, layer.Tree)
	}

	d := decoder{problems: problems, paths: &pathBase{home: s.getenv("HOME")}}
	if site != nil {
		d.paths.site = filepath.Dir(site.File)
	}
	d.decodeStruct(r.Tree, reflect.ValueOf(&r.Settings).Elem())
	if site != nil || c.Cluster == "" { // a missing site has been reported
		(&checker{Resolved: r, secrets: s.Secrets, problems: problems, earlier: len(*problems)}).check(d.references)
	}
	names := cluster.Inventories
	if names == nil && len(s.trees[KindSite]) < 2 {
		names = s.inventoryOrder
	}
	for _, name := range names {
		if document, ok := s.inventories[name]; ok {
			r.Inventories = append(r.Inventories, document)
		}
	}
	return r
}

// only keeps the keys of T.
func only[T any](spec *yamltree.Value) *yamltree.Value {
	if spec == nil || spec.Kind != yamltree.Mapping {
		return nil
	}
	kept := *spec
	kept.Fields = slices.DeleteFunc(slices.Clone(spec.Fields), func(f yamltree.Field) bool {
		return keyNamed(reflect.TypeFor[T](), f.Key) == nil
	})
	return &kept
}

// workstation returns the name of the only Workstation, or of several this machine's.
// If none is named after this machine, the empty result picks the one with no name.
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
