package config

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// keyAt checks a path, and spells it as leaves do. An index is [0] or .0.
func (r *Resolved) keyAt(path string) (Leaf, error) {
	var leaf Leaf
	t := settingsType
	written := r.Tree
	rest := strings.NewReplacer("[", ".", "]", "").Replace(strings.TrimPrefix(path, "spec."))
	for first := true; first || rest != ""; first = false {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		head, tail, inner := step(t, rest)
		_, notIndex := strconv.ParseUint(head, 10, 31)
		switch {
		case t.Kind() == reflect.Slice && notIndex == nil && t.Elem().Kind() != reflect.Struct && tail == "":
			return leaf, nil // such a list is one value
		case t.Kind() == reflect.Slice && notIndex == nil:
			leaf.Path = leaf.Path + "[" + head + "]"
			inner = t.Elem()
		case t.Kind() == reflect.Slice:
			return leaf, fault.Errorf(fault.Usage, "%s is a list; name one of its entries, such as %[1]s[0]", leaf.Path)
		case t.Kind() == reflect.Struct && inner != nil:
			leaf.Path = strings.TrimPrefix(leaf.Path+"."+head, ".")
			leaf.Doc = keyNamed(t, head).Doc
		case t.Kind() == reflect.Map && written.Get(head) != nil:
			leaf.Path += "." + head
		case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
			return leaf, fault.Errorf(fault.Usage, "%s has no key %q%s", cmp.Or(leaf.Path, "the configuration"), head, Suggest(head, keysBelow(t, written)))
		default:
			return leaf, fault.Errorf(fault.Usage, "%s is a single value, with no keys below it", leaf.Path)
		}
		t = inner
		written = written.Get(head)
		rest = tail
	}
	return leaf, nil
}

func keysBelow(t reflect.Type, written *yamltree.Value) (names []string) {
	if t.Kind() == reflect.Struct {
		for _, key := range KeysOf(t) {
			names = append(names, key.Name)
		}
	} else if written != nil {
		for _, f := range written.Fields {
			names = append(names, f.Key)
		}
	}
	return names
}

// Paths returns every dotted path that takes a value, set or not. Of mappings by
// name it has those names that are there.
func (r *Resolved) Paths() []string { return pathsBelow("", settingsType, r.Tree) }

func pathsBelow(path string, t reflect.Type, written *yamltree.Value) (paths []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct || t.Kind() == reflect.Map {
		for _, name := range keysBelow(t, written) {
			_, _, inner := step(t, name)
			paths = append(paths, pathsBelow(strings.TrimPrefix(path+"."+name, "."), inner, written.Get(name))...)
		}
	}
	if len(paths) == 0 {
		return []string{path}
	}
	return paths
}

// step takes the first key off a dotted path. The type is nil for an unknown key.
func step(t reflect.Type, path string) (head, rest string, inner reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	head, rest, _ = strings.Cut(path, ".")
	switch {
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.String:
		return path, "", t.Elem()
	case t.Kind() == reflect.Map:
		return head, rest, t.Elem()
	case t.Kind() == reflect.Struct && keyNamed(t, head) != nil:
		return head, rest, keyNamed(t, head).Type
	}
	return head, rest, nil
}
