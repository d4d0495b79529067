package redfish

import (
	"strings"
)

// An Object is a JSON object.
type Object = map[string]any

// at returns the object under a chain of keys, or nil.
func at(o Object, keys ...string) Object {
	for _, key := range keys {
		o, _ = o[key].(Object)
	}
	return o
}

// text returns the string under a key, or "".
func text(o Object, key string) string {
	s, _ := o[key].(string)
	return s
}

// list returns the array under a key, or nil.
func list(o Object, key string) []any {
	l, _ := o[key].([]any)
	return l
}

// link returns a reference to the resource at path.
func link(path string) Object { return Object{"@odata.id": path} }

// key returns the form of a path under which a resource is stored. Like real firmware, it ignores case
// and a last slash.
func key(path string) string { return strings.ToLower(strings.TrimSuffix(path, "/")) }
