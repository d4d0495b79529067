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

func text(o Object, key string) string {
	s, _ := o[key].(string)
	return s
}

func list(o Object, key string) []any {
	l, _ := o[key].([]any)
	return l
}

func link(path string) Object { return Object{"@odata.id": path} }

// key is what firmware makes of a path, whatever its case and last slash.
func key(path string) string { return strings.ToLower(strings.TrimSuffix(path, "/")) }
