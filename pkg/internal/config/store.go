package config

import (
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A Store is the documents of all files, each checked on its own.
type Store struct {
	Files    []string
	Contexts []Context
	// Current is the last currentContext given, or nil.
	Current *yamltree.Value
	Secrets map[string]Secret
	// SecretFiles has the text of each Secret's file, as it was read.
	SecretFiles map[string]string
	Cache       *Cache

	getenv         func(string) string
	trees          map[Kind]map[string]*yamltree.Value // whole documents by name
	clusters       map[string]Cluster
	workstations   map[string]Workstation
	inventories    map[string]InventoryDocument
	inventoryOrder []string

	problems Problems
	// incomplete is set when a document was lost, so that a reference to it is no news.
	incomplete bool
}

// DocumentTypes gives the struct that each kind is decoded into.
var DocumentTypes = map[Kind]reflect.Type{
	KindConfig:      reflect.TypeFor[Config](),
	KindSite:        reflect.TypeFor[Document[Site]](),
	KindCluster:     reflect.TypeFor[Document[Cluster]](),
	KindInventory:   reflect.TypeFor[Document[Inventory]](),
	KindWorkstation: reflect.TypeFor[Document[Workstation]](),
	KindSecret:      reflect.TypeFor[Secret](),
}

// Load reads files and directories, or with none the search path. It goes on
// after any problem; [Store.Problems] has them all.
func Load(paths []string, getenv func(string) string, cache *Cache) *Store {
	s := &Store{
		Cache: cache, getenv: getenv, Secrets: map[string]Secret{}, SecretFiles: map[string]string{}, trees: map[Kind]map[string]*yamltree.Value{},
		clusters: map[string]Cluster{}, workstations: map[string]Workstation{}, inventories: map[string]InventoryDocument{},
	}
	s.findFiles(paths)
	for _, file := range s.Files {
		text, err := textfile.ReadFile(file)
		if err != nil {
			s.unreadable(file, err)
			continue
		}
		for _, piece := range yamltree.Split(file, text) {
			s.read(piece)
		}
		for name, secret := range s.Secrets {
			if secret.Origin.File == file {
				s.SecretFiles[name] = text
			}
		}
	}
	if len(paths) > 0 && len(s.trees) == 0 && len(s.problems) == 0 {
		// Going on without would drop the site's protected hosts unnoticed.
		s.problems.Add(yamltree.Origin{File: paths[0]}, "", "holds no configuration document; write one with: clusterctl config init")
	}
	if !s.incomplete {
		s.checkReferences()
	}
	return s
}

// Problems returns what is wrong with the documents themselves.
func (s *Store) Problems() Problems { return slices.Clone(s.problems) }

// Configured reports whether there is a site.
func (s *Store) Configured() bool { return len(s.trees[KindSite]) > 0 }

// Documents counts the documents.
func (s *Store) Documents() (n int) {
	for _, named := range s.trees {
		n += len(named)
	}
	return n
}

func (s *Store) names(kind Kind) []string { return slices.Sorted(maps.Keys(s.trees[kind])) }

// read leaves a large inventory unparsed if the cache says that it has no problem.
func (s *Store) read(piece yamltree.Piece) {
	const large = 8 << 10
	cache := s.Cache
	if len(piece.Text) < large {
		cache = nil
	}
	slot := piece.Start.String()
	document := InventoryDocument{Digest: sha256.Sum256([]byte(piece.Text)), Large: cache != nil, piece: piece}
	if name, ok := cache.Get(slot, document.Digest); ok {
		if s.register(KindInventory, string(name), &yamltree.Value{Origin: piece.Start}) {
			s.addInventory(string(name), document)
		}
		return
	}
	before := len(s.problems)
	tree, problems := piece.Parse()
	s.problems, s.incomplete = append(s.problems, problems...), s.incomplete || len(problems) > 0
	if tree == nil {
		return
	}
	if inventory, ok := s.add(tree).(Document[Inventory]); ok {
		document.spec = &inventory.Spec
		s.addInventory(inventory.Metadata.Name, document)
		if len(s.problems) == before {
			cache.Put(slot, document.Digest, []byte(inventory.Metadata.Name))
		}
	}
}

func (s *Store) addInventory(name string, document InventoryDocument) {
	s.inventories[name], s.inventoryOrder = document, append(s.inventoryOrder, name)
	s.trees[KindInventory][name] = &yamltree.Value{Origin: s.trees[KindInventory][name].Origin} // nothing needs the large tree again
}

func (s *Store) register(kind Kind, name string, tree *yamltree.Value) bool {
	if first := s.trees[kind][name]; first != nil {
		s.problems.Add(tree.Origin, "metadata.name", "a second %s named %q; the first is at %v", kind, name, first.Origin)
		return false
	}
	if s.trees[kind] == nil {
		s.trees[kind] = map[string]*yamltree.Value{}
	}
	s.trees[kind][name] = tree
	return true
}

// add returns the decoded document, or nil if it is refused whole.
func (s *Store) add(tree *yamltree.Value) any {
	kind, ok := s.kindOf(tree)
	if !ok {
		s.incomplete = true
		return nil
	}
	into := reflect.New(DocumentTypes[kind]).Elem()
	// Overrides may complete a Site, so its needs are checked on the merged result.
	d := decoder{problems: &s.problems, partial: kind == KindSite}
	d.decodeStruct(tree, into)
	name := into.FieldByName("Header").Interface().(Header).Metadata.Name
	if name == "" && kind != KindConfig {
		s.problems.Add(tree.Origin, "metadata.name", "a %s needs a name", kind)
		s.incomplete = true
		return nil
	}
	if !s.register(kind, name, tree) {
		return nil
	}
	switch document := into.Interface().(type) {
	case Config:
		s.Contexts = append(s.Contexts, document.Contexts...)
		if document.CurrentContext != "" {
			s.Current = tree.Get("currentContext")
		}
	case Document[Cluster]:
		s.clusters[name] = document.Spec
	case Document[Workstation]:
		s.workstations[name] = document.Spec
	case Secret:
		s.Secrets[name] = document
	}
	return into.Interface()
}

func (s *Store) kindOf(tree *yamltree.Value) (Kind, bool) {
	var known []string
	for _, kind := range slices.Sorted(maps.Keys(DocumentTypes)) {
		known = append(known, string(kind))
	}
	switch kind := tree.Get("kind"); {
	case kind == nil || tree.Get("apiVersion") == nil:
		s.problems.Add(tree.Origin, "", "not a clusterctl document: it needs \"apiVersion: %s\" and a kind", APIVersion)
	case strings.HasPrefix(kind.Text, "ENC["):
		s.problems.Add(kind.Origin, "kind", "sops has encrypted the whole document; decrypt it, and encrypt it with --encrypted-regex '^(data|binaryData)$'")
	case tree.Get("apiVersion").Text != APIVersion:
		s.problems.Add(tree.Get("apiVersion").Origin, "apiVersion", "this version reads only %s", APIVersion)
	case DocumentTypes[Kind(kind.Text)] == nil:
		s.problems.Add(kind.Origin, "kind", "unknown kind %q%s", kind.Text, Suggest(kind.Text, known))
	default:
		return Kind(kind.Text), true
	}
	return "", false
}

// checkReferences checks how documents name one another.
func (s *Store) checkReferences() {
	need := func(kind Kind, name string, at yamltree.Origin, path string) {
		if name != "" && s.trees[kind][name] == nil {
			s.problems.Add(at, path, "no %s is named %q%s", kind, name, Suggest(name, s.names(kind)))
		}
	}
	first := map[string]yamltree.Origin{}
	for _, c := range s.Contexts {
		need(KindCluster, c.Cluster, c.Origin, "contexts."+c.Name+".cluster")
		if at, twice := first[c.Name]; twice && c.Name != "" {
			s.problems.Add(c.Origin, "contexts", "a second context named %q; the first is at %v", c.Name, at)
		}
		first[c.Name] = c.Origin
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

// ContextNames lists the contexts. With no Config, each Cluster is one.
func (s *Store) ContextNames() []string {
	var names []string
	for _, c := range s.Contexts {
		names = append(names, c.Name)
	}
	return names
}
