package config

import (
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// A Key is a field of a document, as its struct tags describe it. For a list or a
// mapping, Is and Of apply to each element.
//
// A new setting needs only a tagged field: decoding, defaults, the JSON Schema and the
// tables of the manual all follow from the tags.
type Key struct {
	Name    string   // key: as written in YAML
	Doc     string   // doc: one line for people
	Default string   // default: for a list, its words
	Is      string   // is: one of the formats in formats.go
	Of      []string // of: the values allowed
	Need    bool     // need: it must be there
	Zero    string   // zero: "ok" if 0 or nothing means something; "none" if that word stands for 0
	Type    reflect.Type
	index   []int
}

var (
	durationType  = reflect.TypeFor[time.Duration]()
	originType    = reflect.TypeFor[yamltree.Origin]()
	overridesType = reflect.TypeFor[Overrides]()
	rawType       = reflect.TypeFor[*yamltree.Value]()
	settingsType  = reflect.TypeFor[Settings]()

	keysByType sync.Map
)

// keysOf returns the keys of a struct type, those of embedded structs included.
func keysOf(t reflect.Type) []Key {
	if keys, ok := keysByType.Load(t); ok {
		return keys.([]Key)
	}
	var keys []Key
	for _, f := range reflect.VisibleFields(t) {
		if name := f.Tag.Get("key"); name != "" {
			keys = append(keys, Key{
				Name:    name,
				Doc:     f.Tag.Get("doc"),
				Default: f.Tag.Get("default"),
				Is:      f.Tag.Get("is"),
				Of:      strings.Fields(f.Tag.Get("of")),
				Need:    f.Tag.Get("need") != "",
				Zero:    f.Tag.Get("zero"),
				Type:    f.Type,
				index:   f.Index,
			})
		}
	}
	keysByType.Store(t, keys)
	return keys
}

// forItem returns the key that describes one item of a list. Of an argument vector the
// first item is a program, and the others are plain text.
func (k *Key) forItem(index int) *Key {
	if k.Is != "argv" {
		return k
	}
	if index > 0 {
		return &Key{}
	}
	program := *k
	program.Is = "program"
	return &program
}

// keyNames returns the names of a struct type's keys.
func keyNames(t reflect.Type) []string {
	var names []string
	for _, key := range keysOf(t) {
		names = append(names, key.Name)
	}
	return names
}

// keyNamed returns the key of a struct type that has the name, or nil.
func keyNamed(t reflect.Type, name string) *Key {
	keys := keysOf(t)
	for i := range keys {
		if keys[i].Name == name {
			return &keys[i]
		}
	}
	return nil
}

// defaultsOf returns the defaults of a struct type as a tree, or nil if it has none.
func defaultsOf(t reflect.Type) *yamltree.Value {
	tree := &yamltree.Value{Kind: yamltree.Mapping}
	for _, key := range keysOf(t) {
		var v *yamltree.Value
		switch {
		case key.Type.Kind() == reflect.Struct:
			v = defaultsOf(key.Type)
		case key.Default == "":
		case key.Type.Kind() == reflect.Slice:
			v = &yamltree.Value{Kind: yamltree.List}
			for word := range strings.FieldsSeq(key.Default) {
				v.Items = append(v.Items, &yamltree.Value{Kind: yamltree.Scalar, Text: word})
			}
		default:
			v = &yamltree.Value{Kind: yamltree.Scalar, Text: key.Default}
		}
		if v != nil {
			tree.Fields = append(tree.Fields, yamltree.Field{Key: key.Name, Value: v})
		}
	}
	if len(tree.Fields) == 0 {
		return nil
	}
	return tree
}
