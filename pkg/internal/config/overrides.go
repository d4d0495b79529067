package config

import (
	"reflect"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// overrides turns dotted paths into nested mappings, and checks keys and types.
func (d *decoder) overrides(v *yamltree.Value) *yamltree.Value {
	nested := d.nest(v, settingsType)
	check := decoder{problems: d.problems, partial: true, path: d.path}
	check.decodeStruct(nested, reflect.New(settingsType).Elem())
	return nested
}

// nest returns v with its dotted keys turned into nested mappings. It needs the type t
// of the value, since the keys of a mapping of text may hold dots themselves.
func (d *decoder) nest(v *yamltree.Value, t reflect.Type) *yamltree.Value {
	if v.Kind != yamltree.Mapping || t == nil {
		return v
	}
	nested := &yamltree.Value{Origin: v.Origin, Kind: yamltree.Mapping}
	var types []reflect.Type    // of the values in nested.Fields
	indexes := map[string]int{} // into nested.Fields, by key
	for _, f := range v.Fields {
		head, rest, inner := splitPath(t, f.Key)
		value := *f.Value // a copy, since aliases share the original
		if rest != "" {
			value = *mappingOf(rest, f.Origin, f.Value)
		}
		value.Fields = slices.Clip(value.Fields) // so that appending leaves the original alone
		field := yamltree.Field{Key: head, Origin: f.Origin, Value: &value}

		if i, seen := indexes[head]; seen {
			d.mergeField(&nested.Fields[i], field)
			continue
		}
		indexes[head] = len(nested.Fields)
		types = append(types, inner)
		nested.Fields = append(nested.Fields, field)
	}
	for i, f := range nested.Fields {
		d.within(f.Key, func() { nested.Fields[i].Value = d.nest(f.Value, types[i]) })
	}
	return nested
}

// mergeField adds a later field to an earlier one with the same key, as ssh.binary
// and ssh.transport need. Two values that are not both mappings are a problem.
func (d *decoder) mergeField(earlier *yamltree.Field, later yamltree.Field) {
	switch {
	case later.Value.Kind == yamltree.Null:
	case earlier.Value.Kind == yamltree.Null:
		earlier.Value = later.Value
	case earlier.Value.Kind == yamltree.Mapping && later.Value.Kind == yamltree.Mapping:
		earlier.Value.Fields = append(earlier.Value.Fields, later.Value.Fields...)
	default:
		d.within(later.Key, func() { d.fail(later.Origin, "is set at %v too; keep one", earlier.Origin) })
	}
}

// mappingOf returns a mapping with one entry.
func mappingOf(key string, at yamltree.Origin, v *yamltree.Value) *yamltree.Value {
	return &yamltree.Value{
		Origin: at,
		Kind:   yamltree.Mapping,
		Fields: []yamltree.Field{{Key: key, Origin: at, Value: v}},
	}
}
