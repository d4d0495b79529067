package config

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
)

// A Request says which configuration is wanted, as cluster.Options does.
type Request struct {
	Paths   []string
	Context string
	Set     []string
	Fanout  int
	Getenv  func(string) string
	// GroupSources names the sources that the program has, beside those of the documents.
	GroupSources []string
}

// Places returns the files and directories to read. None means the search path.
func (r Request) Places() []string {
	if len(r.Paths) > 0 {
		return r.Paths
	}
	paths := filepath.SplitList(r.Getenv("CLUSTERCTL_CONFIG"))
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// ContextName returns the name of the wanted context, or nothing for the current one.
func (r Request) ContextName() string { return cmp.Or(r.Context, r.Getenv("CLUSTERCTL_CONTEXT")) }

// Assignments returns the settings that the request overrides.
func (r Request) Assignments() ([]Assignment, error) {
	var all []Assignment
	for _, set := range r.Set {
		path, text, ok := strings.Cut(set, "=")
		if !ok || path == "" {
			return nil, fault.Errorf(fault.Usage, "the setting %q: write PATH=VALUE, such as fanout.max=32", set)
		}
		all = append(all, Assignment{From: "--set", Path: path, Text: text})
	}
	if r.Fanout != 0 {
		all = append(all, Assignment{From: "--fanout", Path: "fanout.max", Text: strconv.Itoa(r.Fanout)})
	}
	return all, nil
}

// Resolve reads the files, and merges the layers of the context. What is wrong in the
// files goes to problems. It is returned as an error only if no context can be chosen.
func (r Request) Resolve(ctx context.Context, checked cache.Dir, problems *Problems) (*Store, *Resolved, error) {
	assignments, err := r.Assignments()
	if err != nil {
		return nil, nil, err
	}
	store := Load(ctx, r.Places(), r.Getenv, checked)
	store.programSources = r.GroupSources
	*problems = store.Problems()
	chosen, ok := store.Choose(r.ContextName(), problems)
	if !ok {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		return nil, nil, problems.Err()
	}
	return store, store.Resolve(chosen, assignments, problems), nil
}
