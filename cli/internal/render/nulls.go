package render

import (
	"reflect"
	"strings"
)

// withoutNils returns a copy of v in which every nil slice and map is empty instead,
// so that JSON has [] and {} in place of null.
func withoutNils(v reflect.Value) reflect.Value {
	t := v.Type()
	switch v.Kind() {
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return v
		}
		out := reflect.MakeSlice(t, v.Len(), v.Len())
		for i := range v.Len() {
			out.Index(i).Set(withoutNils(v.Index(i)))
		}
		return out
	case reflect.Map:
		out := reflect.MakeMapWithSize(t, v.Len())
		for key, element := range v.Seq2() {
			out.SetMapIndex(key, withoutNils(element))
		}
		return out
	case reflect.Struct:
		out := reflect.New(t).Elem()
		out.Set(v)
		replaceNilFields(out)
		return out
	case reflect.Pointer:
		if !v.IsNil() {
			out := reflect.New(t.Elem())
			out.Elem().Set(withoutNils(v.Elem()))
			return out
		}
	case reflect.Interface:
		if !v.IsNil() {
			return withoutNils(v.Elem())
		}
	}
	return v
}

// replaceNilFields applies withoutNils to each field of the struct v, in place.
func replaceNilFields(v reflect.Value) {
	for i := range v.NumField() {
		field := v.Field(i)
		switch field.Kind() {
		case reflect.Struct:
			// An embedded struct may be unexported, and then only its fields can be set.
			replaceNilFields(field)
		case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface:
			if !field.CanSet() {
				continue
			}
			omitted := field.IsZero() && strings.Contains(v.Type().Field(i).Tag.Get("json"), "omitzero")
			if !omitted {
				field.Set(withoutNils(field))
			}
		}
	}
}
