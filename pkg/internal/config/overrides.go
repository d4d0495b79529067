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

// nest needs the type, since the keys of a mapping of text may hold dots.
func (d *decoder) nest(v *yamltree.Value, t reflect.Type) *yamltree.Value {
	if v.Kind != yamltree.Mapping || t == nil {
		return v
	}
	nested := &yamltree.Value{Origin: v.Origin, Kind: yamltree.Mapping}
	var types []reflect.Type
	indexes := map[string]int{}
	for _, f := range v.Fields {
		head, rest, inner := step(t, f.Key)
		value := *f.Value // a copy, since aliases share the original
		if rest != "" {
			value = *mappingOf(rest, f.Origin, f.Value)
		}
		switch i, again := indexes[head]; {
		case !again:
			indexes[head] = len(types)
			types = append(types, inner)
			value.Fields = slices.Clip(value.Fields)
			nested.Fields = append(nested.Fields, yamltree.Field{Key: head, Origin: f.Origin, Value: &value})
		case value.Kind == yamltree.Null:
		case nested.Fields[i].Value.Kind == yamltree.Null:
			value.Fields, nested.Fields[i].Value = slices.Clip(value.Fields), &value
		case value.Kind == yamltree.Mapping && nested.Fields[i].Value.Kind == yamltree.Mapping:
			nested.Fields[i].Value.Fields = append(nested.Fields[i].Value.Fields, value.Fields...)
		default:
			d.within(head, func() { d.fail(f.Origin, "is set at %v too; keep one", nested.Fields[i].Origin) })
		}
	}
	for i, f := range nested.Fields {
		d.within(f.Key, func() { nested.Fields[i].Value = d.nest(f.Value, types[i]) })
	}
	return nested
}

func mappingOf(key string, at yamltree.Origin, v *yamltree.Value) *yamltree.Value {
	return &yamltree.Value{
		Origin: at,
		Kind:   yamltree.Mapping,
		Fields: []yamltree.Field{{Key: key, Origin: at, Value: v}},
	}
}
