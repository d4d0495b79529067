package config

import (
	"reflect"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// decoder fills structs from a tree, and goes on after a problem.
type decoder struct {
	problems *Problems
	// partial is set for a tree that later layers may complete.
	partial bool
	// paths, if not nil, makes local paths absolute.
	paths *pathBase
	// references are the roles and credentials that the tree names.
	references []reference
	// path holds the keys and indexes that lead to the value being decoded.
	path []string
	// unknown are the keys that have been reported. Aliases may repeat one a million times.
	unknown map[yamltree.Field]bool
}

// A reference is a setting that names a role or a credential.
type reference struct {
	kind  string // "role" or "credential"
	path  string
	value *yamltree.Value
}

// decodeQuietly fills a struct from a tree whose problems have been reported before.
func decodeQuietly(tree *yamltree.Value, into any) {
	d := decoder{problems: new(Problems), partial: true}
	d.decodeStruct(tree, reflect.ValueOf(into).Elem())
}

// here returns the dotted path of the value being decoded. A leading spec is left out,
// so that a key has the same path in its document as in an override.
func (d *decoder) here() string {
	path := d.path
	if len(path) > 1 && path[0] == "spec" {
		path = path[1:]
	}
	return strings.ReplaceAll(strings.Join(path, "."), ".[", "[")
}

func (d *decoder) fail(at yamltree.Origin, format string, args ...any) {
	d.problems.Add(at, d.here(), format, args...)
}

// within calls f with one more key or index on the path.
func (d *decoder) within(name string, f func()) {
	d.path = append(d.path, name)
	f()
	d.path = d.path[:len(d.path)-1]
}

// expectKind reports whether the value is of that kind. If not, it adds a problem.
func (d *decoder) expectKind(v *yamltree.Value, want yamltree.Kind) bool {
	if v.Kind == want {
		return true
	}
	hint := ""
	if want == yamltree.List && v.Kind == yamltree.Scalar {
		hint = "; put it in [ ]"
	}
	d.fail(v.Origin, "must be %v, not %v%s", want, v.Kind, hint)
	return false
}

// decode fills a Go value of any supported type. The key holds the tags of its field.
func (d *decoder) decode(v *yamltree.Value, into reflect.Value, key *Key) {
	switch t := into.Type(); {
	case t == rawType:
		into.Set(reflect.ValueOf(v))
	case t == overridesType:
		if d.expectKind(v, yamltree.Mapping) {
			into.Set(reflect.ValueOf(Overrides{Value: d.overrides(v)}))
		}
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		d.decode(v, into.Elem(), key)
	case t.Kind() == reflect.Struct:
		d.decodeStruct(v, into)
	case t.Kind() == reflect.Map:
		d.decodeMap(v, into, key)
	case t.Kind() == reflect.Slice:
		d.decodeList(v, into, key)
	case d.expectKind(v, yamltree.Scalar):
		if err := d.decodeScalar(v, into, key); err != nil {
			d.fail(v.Origin, "%v", err)
		}
	}
}

func (d *decoder) decodeStruct(v *yamltree.Value, into reflect.Value) {
	if v.Kind != yamltree.Null && !d.expectKind(v, yamltree.Mapping) {
		return
	}
	t := into.Type()
	if origin := into.FieldByName("Origin"); origin.IsValid() && origin.Type() == originType {
		origin.Set(reflect.ValueOf(v.Origin))
	}
	misspelt := false // an unknown key may be the missing one, which is then not reported too
	for _, f := range v.Fields {
		d.within(f.Key, func() {
			if key := keyNamed(t, f.Key); key == nil {
				d.unknownKey(f, t)
				misspelt = true
			} else if f.Value.Kind != yamltree.Null {
				d.decode(f.Value, into.FieldByIndex(key.index), key)
			}
		})
	}
	for _, key := range keysOf(t) {
		if key.Need && !d.partial && !misspelt && v.Get(key.Name) == nil {
			d.within(key.Name, func() { d.fail(v.Origin, "%s is missing", key.Name) })
		}
	}
}

func (d *decoder) unknownKey(f yamltree.Field, t reflect.Type) {
	if d.unknown[f] {
		return
	}
	if d.unknown == nil {
		d.unknown = map[yamltree.Field]bool{}
	}
	d.unknown[f] = true
	d.fail(f.Origin, "unknown key%s", Suggest(f.Key, keyNames(t)))
}

func (d *decoder) decodeMap(v *yamltree.Value, into reflect.Value, key *Key) {
	if !d.expectKind(v, yamltree.Mapping) {
		return
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(v.Fields)))
	for _, f := range v.Fields {
		element := reflect.New(into.Type().Elem()).Elem()
		value := f.Value
		if value.Kind == yamltree.Null && element.Kind() == reflect.String {
			value = &yamltree.Value{Origin: f.Origin, Kind: yamltree.Scalar}
		}
		d.within(f.Key, func() { d.decode(value, element, key) })
		into.SetMapIndex(reflect.ValueOf(f.Key), element)
	}
}

func (d *decoder) decodeList(v *yamltree.Value, into reflect.Value, key *Key) {
	if !d.expectKind(v, yamltree.List) {
		return
	}
	if len(v.Items) == 0 && (key.Need || len(key.Of) > 0) {
		d.fail(v.Origin, "must not be empty")
	}
	// A list replaces whole, so no later layer can complete its entries.
	wasPartial := d.partial
	d.partial = false
	into.Set(reflect.MakeSlice(into.Type(), len(v.Items), len(v.Items)))
	for i, item := range v.Items {
		d.within("["+strconv.Itoa(i)+"]", func() { d.decode(item, into.Index(i), key.forItem(i)) })
	}
	d.partial = wasPartial
}
