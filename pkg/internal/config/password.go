package config

import (
	"slices"
	"strings"
)

// nodePlaceholder stands for the node in the source of a password.
const nodePlaceholder = "{name}"

// DiffersByNode reports whether the source has {name} in it.
func (p Password) DiffersByNode() bool {
	texts := append([]string{p.FromEnv, p.File, p.AgeFile}, p.Command...)
	if p.SecretRef != nil {
		texts = append(texts, p.SecretRef.Key)
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, nodePlaceholder) })
}

// ForNode returns the source with the node in place of {name}.
func (p Password) ForNode(node string) Password {
	fill := func(text string) string { return strings.ReplaceAll(text, nodePlaceholder, node) }
	p.FromEnv = fill(p.FromEnv)
	p.File = fill(p.File)
	p.AgeFile = fill(p.AgeFile)
	p.Command = slices.Clone(p.Command)
	for i, word := range p.Command {
		p.Command[i] = fill(word)
	}
	if p.SecretRef != nil {
		p.SecretRef = &SecretRef{Name: p.SecretRef.Name, Key: fill(p.SecretRef.Key)}
	}
	return p
}
