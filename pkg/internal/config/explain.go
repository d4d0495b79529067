package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// A Leaf is one setting: a single value, or a list of single values.
type Leaf struct {
	Path string
	Doc  string
	// Values are those that the layers give. The first is the one that applies.
	Values []LayerValue
}

// A LayerValue is what one layer says of a path.
type LayerValue struct {
	JSON   json.RawMessage
	Layer  string
	Origin yamltree.Origin
}

// shown returns the settings without the arguments of password commands, which may be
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
func (r *Resolved) Leaves() []Leaf {
	byPath := r.layerValues()
	var leaves []Leaf
	eachLeaf("", member{value: r.shown(), written: r.Tree}, func(path string, m member) {
		values := byPath[path]
		if len(values) == 0 {
			return
		}
		// Unlike the layer's own value, the merged one has its paths made absolute.
		values[0].JSON = appendJSON(nil, m.value, m.written)
		leaves = append(leaves, Leaf{Path: path, Doc: m.doc, Values: values})
	})
	return leaves
}

// layerValues returns, for each path, what the layers say of it, the highest layer first.
func (r *Resolved) layerValues() map[string][]LayerValue {
	byPath := map[string][]LayerValue{}
	for _, layer := range slices.Backward(r.Layers) {
		noWorkstation := layer.Name == "workstation" && layer.Tree.Get("workstation") == nil
		if layer.Tree == nil || noWorkstation {
			continue
		}
		var own Settings
		decodeQuietly(layer.Tree, &own)
		eachLeaf("", member{value: own.shown(), written: layer.Tree}, func(path string, m member) {
			byPath[path] = append(byPath[path], LayerValue{
				JSON:   appendJSON(nil, m.value, m.written),
				Layer:  layer.Name,
				Origin: m.written.Origin,
			})
		})
	}
	return byPath
}

// eachLeaf visits each leaf at or below the member, with its path.
func eachLeaf(path string, m member, visit func(string, member)) {
	kind := m.value.Kind()
	inner := members(m.value, m.written)
	isPlainList := kind == reflect.Slice && m.value.Type().Elem().Kind() != reflect.Struct
	if len(inner) == 0 || isPlainList {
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
			eachLeaf(joinPath(path, each.name), each, visit)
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
	leaves := slices.DeleteFunc(r.Leaves(), func(l Leaf) bool { return !isAtOrBelow(l.Path, leaf.Path) })
	if len(leaves) == 0 {
		return []Leaf{leaf}, nil
	}
	return leaves, nil
}
