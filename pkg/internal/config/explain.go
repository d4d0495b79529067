package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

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
