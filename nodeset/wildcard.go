package nodeset

import (
	"path"
	"strings"
)

// addMatches adds the nodes that match the wildcards of an operand. It searches @* and
// the further nodes.
func (p *parser) addMatches(b *Builder, o operand, further Set) error {
	if p.resolver == nil {
		return p.errorAt(o.offset, "wildcards cannot be used here")
	}
	patterns, err := p.spellOut(o)
	if err != nil {
		return err
	}
	all, err := p.allNodes(o)
	if err != nil {
		return err
	}
	all = all.Union(further)
	if multiplyCounts(all.Len(), len(patterns)) > maxWildcardUniverse {
		return p.errorAt(o.offset, "a wildcard can search at most %d nodes; use ranges", maxWildcardUniverse)
	}
	// To path.Match a slash and a backslash are special, but in a name they are not.
	// Control characters, which no name can hold, stand in for them.
	plain := strings.NewReplacer("/", "\x01", `\`, "\x02")
	normalize := plain.Replace
	if _, anyCase := p.resolver.(Identifier); anyCase {
		normalize = func(name string) string { return plain.Replace(strings.ToLower(name)) }
	}
	for _, pattern := range patterns {
		pattern = normalize(pattern)
		b.AddSet(all.Filter(func(name string) bool {
			matched, _ := path.Match(pattern, normalize(name)) // only brackets can be malformed
			return matched
		}))
	}
	return nil
}

// allNodes returns the nodes that a wildcard searches. Within a group's definition
// those are the nodes of that group's source.
func (p *parser) allNodes(o operand) (Set, error) {
	ref := reference{source: p.source, group: "*"}
	expr, err := p.definitionOf(ref)
	if err != nil {
		return Set{}, p.resolverError(o, ref.String(), err)
	}
	return p.evaluateGroup(o, ref, expr)
}
