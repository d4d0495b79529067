package config

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// joinPath appends a key to a dotted path, which may be empty.
func joinPath(path, key string) string {
	return strings.TrimPrefix(path+"."+key, ".")
}

// isAtOrBelow reports whether a dotted path is the parent, or leads into it.
func isAtOrBelow(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// keyAt checks a path that was typed, in which an index is [0] or .0. It returns a leaf
// with no value, whose path is spelt as in [Resolved.Leaves].
func (r *Resolved) keyAt(path string) (Leaf, error) {
	var leaf Leaf
	t := settingsType
	written := r.Tree
	path = strings.TrimPrefix(path, "spec.")
	path = strings.NewReplacer("[", ".", "]", "").Replace(path)
	for {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		head, rest, inner := splitPath(t, path)
		switch t.Kind() {
		case reflect.Slice:
			if _, err := strconv.ParseUint(head, 10, 31); err != nil {
				return leaf, fault.Errorf(fault.Usage,
					"%s is a list; name one of its entries, such as %[1]s[0]", leaf.Path)
			}
			inner = t.Elem()
			if inner.Kind() != reflect.Struct && rest == "" {
				return leaf, nil // a list of single values is one leaf
			}
			leaf.Path += "[" + head + "]"
		case reflect.Struct:
			if inner == nil {
				return leaf, noSuchKey(leaf.Path, head, keysBelow(t, written))
			}
			leaf.Path = joinPath(leaf.Path, head)
			leaf.Doc = keyNamed(t, head).Doc
		case reflect.Map:
			if written.Get(head) == nil {
				return leaf, noSuchKey(leaf.Path, head, keysBelow(t, written))
			}
			leaf.Path = joinPath(leaf.Path, head)
		default:
			return leaf, fault.Errorf(fault.Usage, "%s is a single value, with no keys below it", leaf.Path)
		}
		if rest == "" {
			return leaf, nil
		}
		t = inner
		written = written.Get(head)
		path = rest
	}
}

func noSuchKey(path, key string, known []string) error {
	parent := cmp.Or(path, "the configuration")
	return fault.Errorf(fault.Usage, "%s has no key %q%s", parent, key, Suggest(key, known))
}

// keysBelow returns all keys of a struct type, or the written keys of a map.
func keysBelow(t reflect.Type, written *yamltree.Value) []string {
	if t.Kind() == reflect.Struct {
		return keyNames(t)
	}
	if written == nil {
		return nil
	}
	var names []string
	for _, f := range written.Fields {
		names = append(names, f.Key)
	}
	return names
}

// Paths returns every dotted path that takes a value, set or not. For a mapping by name,
// such as hosts, it takes the names that are there.
func (r *Resolved) Paths() []string { return pathsBelow("", settingsType, r.Tree) }

func pathsBelow(path string, t reflect.Type, written *yamltree.Value) []string {
	var paths []string
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct || t.Kind() == reflect.Map {
		for _, name := range keysBelow(t, written) {
			_, _, inner := splitPath(t, name)
			paths = append(paths, pathsBelow(joinPath(path, name), inner, written.Get(name))...)
		}
	}
	if len(paths) == 0 {
		return []string{path}
	}
	return paths
}

// splitPath takes the first key off a dotted path below the type t. It also returns the
// type of that key's value, which is nil for an unknown key. In a mapping of text the
// whole path is one key, since such keys may hold dots.
func splitPath(t reflect.Type, path string) (head, rest string, inner reflect.Type) {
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
