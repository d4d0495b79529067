package config_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
)

// document takes three lines before its body, and ends with a separator.
func document(kind, name, body string) string {
	return "apiVersion: clusterctl/v1alpha1\nkind: " + kind + "\nmetadata: {name: " + name + "}\n" + body + "\n---\n"
}

// withSpec puts its first line of YAML at line 5, column 3.
func withSpec(kind, name, spec string) string {
	return document(kind, name, "spec:\n  "+strings.ReplaceAll(spec, "\n", "\n  "))
}

func site(spec string) string    { return withSpec("Site", "s", spec) }
func cluster(spec string) string { return withSpec("Cluster", "c", spec+"\nsite: s") }

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A setup is what is given besides the documents.
type setup struct {
	context string
	env     map[string]string
	set     []string
}

func (s setup) read(paths ...string) (*config.Resolved, error) {
	store := config.Load(context.Background(), paths, func(name string) string { return s.env[name] }, cache.Dir{})
	problems := store.Problems()
	var assignments []config.Assignment
	for _, set := range s.set {
		path, text, _ := strings.Cut(set, "=")
		assignments = append(assignments, config.Assignment{From: "--set", Path: path, Text: text})
	}
	var resolved *config.Resolved
	if chosen, ok := store.Choose(s.context, &problems); ok {
		resolved = store.Resolve(chosen, assignments, &problems)
	}
	for _, each := range store.Checkable() {
		store.Resolve(each, nil, &problems)
	}
	return resolved, problems.Err()
}

func (s setup) settings(t *testing.T, text string) *config.Resolved {
	t.Helper()
	resolved, err := s.read(write(t, filepath.Join(t.TempDir(), "f"), text))
	require.NoError(t, err)
	return resolved
}

// problems calls the file f.
func (s setup) problems(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	if _, err := s.read(write(t, dir+"/f", text)); err != nil {
		return strings.ReplaceAll(err.Error(), dir+"/", "")
	}
	return ""
}
