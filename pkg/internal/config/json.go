package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// JSON writes a struct of this package by its keys, and leaves out what is empty.
func JSON(value any) []byte { return appendJSON(nil, reflect.ValueOf(value), nil) }

// A member is a field, entry or item of a decoded value.
type member struct {
	name    string
	value   reflect.Value
	written *yamltree.Value
	doc     string
}

// members returns the members of v that the tree has. With no tree it returns those that
// are not empty.
func members(v reflect.Value, written *yamltree.Value) []member {
	var all []member
	add := func(name string, value reflect.Value, doc string) {
		isZeroField := v.Kind() == reflect.Struct && value.IsZero()
		isEmptyMap := value.Kind() == reflect.Map && value.Len() == 0
		wanted := !isZeroField && !isEmptyMap
		if written != nil {
			wanted = written.Get(name) != nil
		}
		if wanted {
			all = append(all, member{name: name, value: reflect.Indirect(value), written: written.Get(name), doc: doc})
		}
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, key := range keysOf(v.Type()) {
			add(key.Name, v.FieldByIndex(key.index), key.Doc)
		}
	case reflect.Map:
		for name, value := range v.Seq2() {
			add(name.String(), value, "")
		}
		slices.SortFunc(all, func(a, b member) int { return strings.Compare(a.name, b.name) })
	case reflect.Slice:
		for i := range v.Len() {
			add(strconv.Itoa(i), v.Index(i), "")
		}
	}
	return all
}

// appendJSON appends v as JSON. It takes durations from the tree, which has them as they
// were typed.
func appendJSON(out []byte, v reflect.Value, written *yamltree.Value) []byte {
	brackets := "{}"
	switch {
	case v.Type() == durationType && written != nil:
		return appendScalar(out, written.Text)
	case v.Kind() == reflect.Slice:
		brackets = "[]"
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		return appendScalar(out, v.Interface())
	}
	out = append(out, brackets[0])
	for i, m := range members(v, written) {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind() != reflect.Slice {
			out = appendScalar(out, m.name)
			out = append(out, ':')
		}
		out = appendJSON(out, m.value, m.written)
	}
	return append(out, brackets[1])
}

func appendScalar(out []byte, value any) []byte {
	text, _ := json.Marshal(value) // text, numbers and booleans always encode
	return append(out, text...)
}
