package config

import (
	"reflect"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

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
