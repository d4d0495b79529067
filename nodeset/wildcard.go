package nodeset

import (
	"path"
	"strings"
)

func (p *parser) addMatches(b *builder, o operand) error {
	if p.resolver == nil {
		return p.errorAt(o.offset, "wildcards cannot be used here")
	}
	patterns, err := p.spellOut(o)
	if err != nil {
		return err
	}
	ref := reference{source: p.source, group: "*"}
	expr, err := p.ask(ref)
	all, err := p.members(o, ref, expr, err)
	if err != nil {
		return err
	}
	if multiplyCounts(all.Len(), len(patterns)) > maxWildcardUniverse {
		return p.errorAt(o.offset, "a wildcard can search at most %d nodes; use ranges", maxWildcardUniverse)
	}
	// To path.Match a slash and a backslash are special; in a name they are not.
	plain := strings.NewReplacer("/", "\x01", `\`, "\x02")
	spell := plain.Replace
	if _, anyCase := p.resolver.(Identifier); anyCase {
		spell = func(name string) string { return plain.Replace(strings.ToLower(name)) }
	}
	for _, pattern := range patterns {
		pattern = spell(pattern)
		b.addSet(all.Filter(func(name string) bool {
			matched, _ := path.Match(pattern, spell(name)) // only brackets can be malformed
			return matched
		}))
	}
	return nil
}
