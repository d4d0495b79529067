package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// A Leaf is one value of the settings: a single one, or a list of such.
type Leaf struct {
	Path, Doc string
	// Values are those that the layers give, the one that applies first.
	Values []LayerValue
}

// A LayerValue is what one layer says of a path.
type LayerValue struct {
	JSON   json.RawMessage
	Layer  string
	Origin yamltree.Origin
}

// shown is the settings without the arguments of password commands, which may be
// the password itself or a token that fetches it.
func (s Settings) shown() reflect.Value {
	s.Credentials = maps.Clone(s.Credentials)
	for name, credential := range s.Credentials {
		if argv := credential.Password.Command; len(argv) > 1 {
			credential.Password.Command = []string{argv[0], "[hidden]"}
			s.Credentials[name] = credential
		}
	}
	return reflect.ValueOf(s)
}

// JSON returns the merged settings.
func (r *Resolved) JSON() json.RawMessage { return appendJSON(nil, r.shown(), r.Tree) }

// Leaves returns all settings that have a value, in the order of [Resolved.JSON].
func (r *Resolved) Leaves() (leaves []Leaf) {
	given := map[string][]LayerValue{}
	for _, layer := range slices.Backward(r.Layers) {
		if layer.Tree == nil || layer.Name == "workstation" && layer.Tree.Get("workstation") == nil {
			continue
		}
		var own Settings
		(&decoder{problems: new(Problems), partial: true}).decodeStruct(layer.Tree, reflect.ValueOf(&own).Elem())
		eachLeaf("", member{value: own.shown(), written: layer.Tree}, func(path string, m member) {
			given[path] = append(given[path], LayerValue{
				JSON:   appendJSON(nil, m.value, m.written),
				Layer:  layer.Name,
				Origin: m.written.Origin,
			})
		})
	}
	eachLeaf("", member{value: r.shown(), written: r.Tree}, func(path string, m member) {
		if values := given[path]; len(values) > 0 {
			values[0].JSON = appendJSON(nil, m.value, m.written) // with its paths made absolute
			leaves = append(leaves, Leaf{Path: path, Doc: m.doc, Values: values})
		}
	})
	return leaves
}

func eachLeaf(path string, m member, visit func(string, member)) {
	kind := m.value.Kind()
	inner := members(m.value, m.written)
	if len(inner) == 0 || kind == reflect.Slice && m.value.Type().Elem().Kind() != reflect.Struct {
		visit(path, m)
		return
	}
	for _, each := range inner {
		if each.doc == "" {
			each.doc = m.doc
		}
		if kind == reflect.Slice {
			eachLeaf(path+"["+each.name+"]", each, visit)
		} else {
			eachLeaf(strings.TrimPrefix(path+"."+each.name, "."), each, visit)
		}
	}
}

// Explain returns the leaves at or below a path. For a key that no layer sets it
// returns one leaf with no value.
func (r *Resolved) Explain(path string) ([]Leaf, error) {
	leaf, err := r.keyAt(path)
	if err != nil {
		return nil, err
	}
	leaves := slices.DeleteFunc(r.Leaves(), func(l Leaf) bool {
		rest, below := strings.CutPrefix(l.Path, leaf.Path)
		return !below || rest != "" && rest[0] != '.' && rest[0] != '['
	})
	if len(leaves) == 0 {
		return []Leaf{leaf}, nil
	}
	return leaves, nil
}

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
