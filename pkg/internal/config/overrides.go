package config

import (
	"reflect"
	"slices"
	"strings"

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

// step takes the first key off a dotted path. The type is nil for an unknown key.
func step(t reflect.Type, path string) (head, rest string, inner reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	head, rest, _ = strings.Cut(path, ".")
	switch {
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.String:
		return path, "", t.Elem()
	case t.Kind() == reflect.Map:
		return head, rest, t.Elem()
	case t.Kind() == reflect.Struct && keyNamed(t, head) != nil:
		return head, rest, keyNamed(t, head).Type
	}
	return head, rest, nil
}

func mappingOf(key string, at yamltree.Origin, v *yamltree.Value) *yamltree.Value {
	return &yamltree.Value{
		Origin: at,
		Kind:   yamltree.Mapping,
		Fields: []yamltree.Field{{Key: key, Origin: at, Value: v}},
	}
}

// An Assignment sets one path from outside the documents.
type Assignment struct {
	From       string // the flag or variable, for messages
	Path, Text string
}

// tree reads the text as typed for a single value, and as YAML for anything
// else. For a list, text without brackets is its one element.
func (a Assignment) tree(problems *Problems) *yamltree.Value {
	at := yamltree.Origin{File: a.From}
	v := &yamltree.Value{Origin: at, Kind: yamltree.Scalar, Text: a.Text}
	t := settingsType
	for rest := a.Path; rest != "" && t != nil; {
		_, rest, t = step(t, rest)
	}
	switch flow := strings.HasPrefix(a.Text, "[") || strings.HasPrefix(a.Text, "{"); {
	case t == nil || t.Kind() == reflect.String:
	case flow:
		documents, syntax := yamltree.Parse(a.From, a.Text)
		if len(documents) != 1 {
			for _, p := range syntax {
				problems.Add(at, a.Path, "%s", p.Cause)
			}
			return nil
		}
		v = relocate(documents[0], at)
	case t.Kind() == reflect.Slice && a.Text == "":
		v = &yamltree.Value{Origin: at, Kind: yamltree.List}
	case t.Kind() == reflect.Slice:
		v = &yamltree.Value{Origin: at, Kind: yamltree.List, Items: []*yamltree.Value{v}}
	}
	d := decoder{problems: problems}
	return d.overrides(mappingOf(a.Path, at, v))
}

// relocate takes the lines off a freshly parsed tree, which came from no file.
func relocate(v *yamltree.Value, at yamltree.Origin) *yamltree.Value {
	v.Origin = at
	for _, item := range v.Items {
		relocate(item, at)
	}
	for i, f := range v.Fields {
		v.Fields[i].Origin = at
		relocate(f.Value, at)
	}
	return v
}

// variables are the settings that the environment can give.
var variables = []struct{ name, path string }{
	{"CLUSTERCTL_FANOUT", "fanout.max"},
	{"CLUSTERCTL_COMMAND_TIMEOUT", "fanout.commandTimeout"},
	{"CLUSTERCTL_CONNECT_TIMEOUT", "ssh.connectTimeout"},
	{"CLUSTERCTL_KNOWN_HOSTS", "ssh.knownHostsFile"},
	{"CLUSTERCTL_SSH_BINARY", "ssh.binary"},
	{"CLUSTERCTL_SCP_BINARY", "ssh.scpBinary"},
	{"CLUSTERCTL_SSHUTTLE_BINARY", "workstation.sshuttleBinary"},
	{"CLUSTERCTL_SOPS_BINARY", "workstation.sopsBinary"},
	{"CLUSTERCTL_BROWSER", "workstation.browser"},
}
