package config

import (
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// documentTypes gives the struct that each kind is decoded into.
var documentTypes = map[Kind]reflect.Type{
	KindConfig:      reflect.TypeFor[Config](),
	KindSite:        reflect.TypeFor[Document[Site]](),
	KindCluster:     reflect.TypeFor[Document[Cluster]](),
	KindInventory:   reflect.TypeFor[Document[Inventory]](),
	KindWorkstation: reflect.TypeFor[Document[Workstation]](),
	KindSecret:      reflect.TypeFor[Secret](),
}

// addPiece parses and adds the text of one document. It leaves a large inventory
// unparsed if the cache says that this very text has no problem.
func (s *Store) addPiece(piece yamltree.Piece) {
	const large = 8 << 10
	document := InventoryDocument{Digest: sha256.Sum256([]byte(piece.Text)), piece: piece}
	var checked cache.Dir // the zero Dir holds nothing
	if len(piece.Text) >= large {
		checked = s.Cache
		document.Large = true
	}
	key := cache.Key{Slot: piece.Start.String(), Input: document.Digest[:], ThisBuild: true}
	if name, ok := checked.Get(key); ok {
		if s.register(KindInventory, string(name), &yamltree.Value{Origin: piece.Start}) {
			s.addInventory(string(name), document)
		}
		return
	}
	before := len(s.problems)
	tree, problems := piece.Parse()
	s.problems = append(s.problems, problems...)
	s.incomplete = s.incomplete || len(problems) > 0
	if tree == nil {
		return
	}
	if inventory, ok := s.addDocument(tree).(Document[Inventory]); ok {
		document.spec = &inventory.Spec
		s.addInventory(inventory.Metadata.Name, document)
		if len(s.problems) == before {
			checked.Put(key, []byte(inventory.Metadata.Name))
		}
	}
}

func (s *Store) addInventory(name string, document InventoryDocument) {
	s.inventories[name] = document
	s.inventoryOrder = append(s.inventoryOrder, name)
	// Only the origin is needed from now on, so the large tree is dropped.
	trees := s.trees[KindInventory]
	trees[name] = &yamltree.Value{Origin: trees[name].Origin}
}

// register keeps a document under its name, and reports whether that name was free.
func (s *Store) register(kind Kind, name string, tree *yamltree.Value) bool {
	first := s.trees[kind][name]
	if first != nil && name == "" {
		s.problems.Add(tree.Origin, "metadata.name",
			"a second %s with no name; name one of them, the first is at %v", kind, first.Origin)
		return false
	}
	if first != nil {
		s.problems.Add(tree.Origin, "metadata.name", "a second %s named %q; the first is at %v", kind, name, first.Origin)
		return false
	}
	if s.trees[kind] == nil {
		s.trees[kind] = map[string]*yamltree.Value{}
	}
	s.trees[kind][name] = tree
	return true
}

// addDocument decodes a document and adds it to the store. It returns the decoded
// document, or nil if it is refused whole.
func (s *Store) addDocument(tree *yamltree.Value) any {
	kind, ok := s.kindOf(tree)
	if !ok {
		s.incomplete = true
		return nil
	}
	into := reflect.New(documentTypes[kind]).Elem()
	d := decoder{problems: &s.problems, partial: kind.isPartial()}
	d.decodeStruct(tree, into)
	if document, ok := into.Interface().(Config); ok {
		s.addConfig(document, tree)
		return document
	}
	name := into.FieldByName("Header").Interface().(Header).Metadata.Name
	if name == "" && kind.needsName() {
		s.problems.Add(tree.Origin, "metadata.name", "a %s needs a name", kind)
		s.incomplete = true
		return nil
	}
	if !s.register(kind, name, tree) {
		return nil
	}
	switch document := into.Interface().(type) {
	case Document[Cluster]:
		s.clusters[name] = document.Spec
	case Document[Workstation]:
		s.workstations[name] = document.Spec
	case Secret:
		s.Secrets[name] = document
	}
	return into.Interface()
}

// addConfig merges a Config into those that were read before it. Its current context
// wins, and each of its contexts replaces an earlier one of the same name.
func (s *Store) addConfig(document Config, tree *yamltree.Value) {
	s.configs = append(s.configs, tree)
	if document.CurrentContext != "" {
		s.Current = tree.Get(currentKey)
	}
	places := map[string]int{} // indexes into s.Contexts, by name
	for i, earlier := range s.Contexts {
		places[earlier.Name] = i
	}
	own := map[string]yamltree.Origin{} // the contexts of this document
	for _, c := range document.Contexts {
		if first, twice := own[c.Name]; twice && c.Name != "" {
			s.problems.Add(c.Origin, "contexts", "a second context named %q; the first is at %v", c.Name, first)
		}
		own[c.Name] = c.Origin
		if i, known := places[c.Name]; known {
			s.Contexts[i] = c
		} else {
			s.Contexts = append(s.Contexts, c)
		}
	}
}

// kindOf returns the kind of a document. It adds a problem, and reports false, for a
// document that this program cannot read.
func (s *Store) kindOf(tree *yamltree.Value) (Kind, bool) {
	kind := tree.Get("kind")
	version := tree.Get("apiVersion")
	switch {
	case kind == nil || version == nil:
		s.problems.Add(tree.Origin, "", "not a clusterctl document: it needs \"apiVersion: %s\" and a kind", APIVersion)
	case strings.HasPrefix(kind.Text, "ENC["):
		s.problems.Add(kind.Origin, "kind",
			"sops has encrypted the whole document; decrypt it, and encrypt it with --encrypted-regex '^(data|binaryData)$'")
	case version.Text != APIVersion:
		s.problems.Add(version.Origin, "apiVersion",
			"this clusterctl reads only %s; if the document is for a newer one, upgrade", APIVersion)
	case documentTypes[Kind(kind.Text)] == nil:
		s.problems.Add(kind.Origin, "kind", "unknown kind %q%s", kind.Text, Suggest(kind.Text, KindNames()))
	default:
		return Kind(kind.Text), true
	}
	return "", false
}

// KindNames lists the kinds of document.
func KindNames() []string {
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(documentTypes)) {
		names = append(names, string(kind))
	}
	return names
}
