package config

import (
	"reflect"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// An Assignment sets one path from outside the documents.
type Assignment struct {
	From string // the flag or variable, for messages
	Path string // dotted
	Text string
}

// tree returns the assignment as a layer's tree, or nil if its text cannot be read.
func (a Assignment) tree(problems *Problems) *yamltree.Value {
	v := a.value(problems)
	if v == nil {
		return nil
	}
	d := decoder{problems: problems}
	return d.overrides(mappingOf(a.Path, v.Origin, v))
}

// value reads the text as the type at the path calls for. A string is taken as typed.
// For any other type, text that starts with [ or { is YAML. For a list, other text is
// its one element.
func (a Assignment) value(problems *Problems) *yamltree.Value {
	at := yamltree.Origin{File: a.From}
	scalar := &yamltree.Value{Origin: at, Kind: yamltree.Scalar, Text: a.Text}
	t := settingsType
	for rest := a.Path; rest != "" && t != nil; {
		_, rest, t = splitPath(t, rest)
	}
	switch {
	case t == nil || t.Kind() == reflect.String:
		return scalar
	case strings.HasPrefix(a.Text, "[") || strings.HasPrefix(a.Text, "{"):
		documents, syntax := yamltree.Parse(a.From, a.Text)
		if len(documents) == 1 {
			return relocate(documents[0], at)
		}
		for _, p := range syntax {
			problems.Add(at, a.Path, "%s", p.Cause)
		}
		return nil
	case t.Kind() == reflect.Slice && a.Text == "":
		return &yamltree.Value{Origin: at, Kind: yamltree.List}
	case t.Kind() == reflect.Slice:
		return &yamltree.Value{Origin: at, Kind: yamltree.List, Items: []*yamltree.Value{scalar}}
	}
	return scalar
}

// relocate gives all values of a freshly parsed tree one origin. Their lines and columns
// would mislead, since the tree came from no file.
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
