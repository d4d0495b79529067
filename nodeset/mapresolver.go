package nodeset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A MapResolver answers from tables. It is a [Resolver] and a [Lister].
type MapResolver struct {
	// Default is the source of a bare @group and of @*.
	Default string
	// Sources holds, by source and then by group, each group's expression.
	Sources map[string]map[string]string
}

// Resolve returns the group's expression.
func (m MapResolver) Resolve(_ context.Context, source, group string) (string, error) {
	groups, err := m.source(source)
	if err != nil {
		return "", err
	}
	expr, ok := groups[group]
	if !ok {
		return "", fmt.Errorf("%w %v", ErrUnknownGroup, reference{source: source, group: group})
	}
	return expr, nil
}

// All returns the source's group named "all", or else the union of its groups.
// Groups with a wildcard stay out of that, since they are defined by it.
func (m MapResolver) All(_ context.Context, source string) (string, error) {
	groups, err := m.source(source)
	if err != nil {
		return "", err
	}
	if all, ok := groups["all"]; ok {
		return all, nil
	}
	var members []string
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if !needsAll(groups, group, map[string]bool{}) {
			ref := reference{source: cmp.Or(source, m.Default), group: group}
			members = append(members, ref.String())
		}
	}
	return strings.Join(members, ","), nil
}

// needsAll reports whether a group is defined in terms of all nodes of its source. It
// is if it has a wildcard, or names another group of the source that has a wildcard.
func needsAll(groups map[string]string, group string, seen map[string]bool) bool {
	if seen[group] {
		return false
	}
	seen[group] = true
	p := parser{expr: groups[group]}
	for {
		o, err := p.next()
		if err != nil || o.isEnd() {
			return false
		}
		name, isGroup := strings.CutPrefix(o.text, "@")
		namesSource := strings.Contains(name, ":")
		if o.wildcard && !namesSource {
			return true
		}
		if isGroup && needsAll(groups, name, seen) {
			return true
		}
	}
}

// List returns the names of the source's groups, sorted.
func (m MapResolver) List(_ context.Context, source string) ([]string, error) {
	groups, err := m.source(source)
	return slices.Sorted(maps.Keys(groups)), err
}

// DefaultSource returns Default.
func (m MapResolver) DefaultSource() string { return m.Default }

func (m MapResolver) source(name string) (map[string]string, error) {
	name = cmp.Or(name, m.Default)
	groups, ok := m.Sources[name]
	if !ok {
		return nil, fmt.Errorf("%w source %q", ErrUnknownGroup, name)
	}
	return groups, nil
}
