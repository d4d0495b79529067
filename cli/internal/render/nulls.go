package render

import (
	"reflect"
	"strings"
)

// filled returns a copy in which every nil slice and map is an empty one.
func filled(v reflect.Value) reflect.Value {
	t := v.Type()
	switch v.Kind() {
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return v
		}
		out := reflect.MakeSlice(t, v.Len(), v.Len())
		for i := range v.Len() {
			out.Index(i).Set(filled(v.Index(i)))
		}
		return out
	case reflect.Map:
		out := reflect.MakeMapWithSize(t, v.Len())
		for key, element := range v.Seq2() {
			out.SetMapIndex(key, filled(element))
		}
		return out
	case reflect.Struct:
		out := reflect.New(t).Elem()
		out.Set(v)
		fillFields(out)
		return out
	case reflect.Pointer:
		if !v.IsNil() {
			out := reflect.New(t.Elem())
			out.Elem().Set(filled(v.Elem()))
			return out
		}
	case reflect.Interface:
		if !v.IsNil() {
			return filled(v.Elem())
		}
	}
	return v
}

func fillFields(v reflect.Value) {
	for i := range v.NumField() {
		switch field := v.Field(i); {
		case field.Kind() == reflect.Struct: // in place, as an embedded one may be unexported
			fillFields(field)
		case field.CanSet() && field.Kind() > reflect.Complex128 && field.Kind() != reflect.String:
			if !field.IsZero() || !strings.Contains(v.Type().Field(i).Tag.Get("json"), "omitzero") {
				field.Set(filled(field))
			}
		}
	}
}
