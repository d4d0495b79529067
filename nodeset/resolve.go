package nodeset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxGroupDepth       = 100
	maxNamesInOperand   = 1 << 16
	maxWildcardUniverse = 1 << 24
)

// A Resolver says what groups stand for. Its answers are expressions, which may
// name further groups. The source is empty when the expression named none.
type Resolver interface {
	// Resolve answers @source:group. For a group or source that it does not
	// have, it returns an error that wraps [ErrUnknownGroup].
	Resolve(ctx context.Context, source, group string) (string, error)
	// All answers @source:*, and gives the nodes that wildcards search.
	All(ctx context.Context, source string) (string, error)
}

// A Lister is a [Resolver] that can name its groups, as @@source needs.
type Lister interface {
	List(ctx context.Context, source string) ([]string, error)
	DefaultSource() string
}

// An Identifier is a [Resolver] that knows several names for one machine.
// Written names pass through it before any operator applies, so that
// @all!exe1 leaves out exe0001 too, and wildcards match in any letter case.
type Identifier interface {
	// Identify returns the set with each name in its one proper spelling.
	Identify(names Set) (Set, error)
}

// Resolve reads an expression as [Parse] does, and asks r about its groups and
// wildcards, once for each. A bare @group within a group is looked for in that
// group's source first. A mistake in an expression, an unknown group and a cycle
// give a [*ParseError]; any other error of r is returned wrapped.
func Resolve(ctx context.Context, expr string, r Resolver) (Set, error) {
	p := parser{resolution: &resolution{ctx: ctx, resolver: r}, expr: expr}
	return p.parse()
}

// A resolution is the state that an expression shares with the groups within it.
type resolution struct {
	ctx      context.Context
	resolver Resolver
	known    map[reference]Set // the groups that have been evaluated
	chain    []reference       // the groups that are being evaluated, the outermost first
	singles  int               // counts towards maxSingles
}

// A reference names a group. The group "*" stands for all nodes.
type reference struct{ source, group string }

func (r reference) String() string {
	if r.source == "" {
		return "@" + r.group
	}
	return "@" + r.source + ":" + r.group
}

// identify returns the names in their proper spelling, if the resolver is an
// [Identifier].
func (r *resolution) identify(names Set) (Set, error) {
	if id, ok := r.resolver.(Identifier); ok && !names.IsEmpty() {
		return id.Identify(names)
	}
	return names, nil
}

// spellOut expands the brackets of a group name or wildcard.
func (p *parser) spellOut(o operand) ([]string, error) {
	if !o.brackets {
		return []string{o.text}, nil
	}
	var b Builder
	if err := p.addNames(&b, o); err != nil {
		return nil, err
	}
	names := b.set()
	if names.Len() > maxNamesInOperand {
		return nil, p.errorAt(o.offset, "more than %d groups or patterns in one operand", maxNamesInOperand)
	}
	return slices.Collect(names.All()), nil
}

// addGroups adds the members of the groups that an operand names.
func (p *parser) addGroups(b *Builder, o operand) error {
	if p.resolver == nil {
		return p.errorAt(o.offset, "groups cannot be used here")
	}
	if source, ok := strings.CutPrefix(o.text, "@@"); ok {
		return p.addGroupNames(b, o, source)
	}
	names, err := p.spellOut(o)
	if err != nil {
		return err
	}
	for _, name := range names {
		members, err := p.groupMembers(o, strings.TrimPrefix(name, "@"))
		if err != nil {
			return err
		}
		b.AddSet(members)
	}
	return nil
}

// groupMembers returns the members of GROUP or SOURCE:GROUP. Within a group's
// definition, a bare name is looked for in that group's source first.
func (p *parser) groupMembers(o operand, name string) (Set, error) {
	ref := reference{source: p.source, group: name}
	source, group, qualified := strings.Cut(name, ":")
	if qualified {
		ref = reference{source: source, group: group}
	}
	if ref.group == "" || (qualified && ref.source == "") {
		return Set{}, p.errorAt(o.offset, "write @GROUP or @SOURCE:GROUP")
	}
	expr, err := p.definitionOf(ref)
	if !qualified && ref.source != "" && errors.Is(err, ErrUnknownGroup) {
		ref.source = ""
		expr, err = p.definitionOf(ref)
	}
	if err != nil {
		return Set{}, p.resolverError(o, ref.String(), err)
	}
	return p.evaluateGroup(o, ref, expr)
}

// definitionOf asks the resolver for a group's expression. It asks nothing for a group
// whose members are known, since [parser.evaluateGroup] then needs no expression.
func (r *resolution) definitionOf(ref reference) (string, error) {
	if _, ok := r.known[ref]; ok {
		return "", nil
	}
	if err := r.ctx.Err(); err != nil {
		return "", err
	}
	if ref.group == "*" {
		return r.resolver.All(r.ctx, ref.source)
	}
	return r.resolver.Resolve(r.ctx, ref.source, ref.group)
}

// evaluateGroup returns the members of the group that expr defines, and remembers them.
func (p *parser) evaluateGroup(o operand, ref reference, expr string) (Set, error) {
	if members, ok := p.known[ref]; ok {
		return members, nil
	}
	if i := slices.Index(p.chain, ref); i >= 0 {
		var chain strings.Builder
		for _, link := range p.chain[i:] {
			fmt.Fprint(&chain, link, " -> ")
		}
		return Set{}, p.errorAt(o.offset, "groups form a cycle: %s%v", &chain, ref)
	}
	if len(p.chain) == maxGroupDepth {
		return Set{}, p.errorAt(o.offset, "groups are nested more than %d deep below %v", maxGroupDepth, p.chain[0])
	}
	p.chain = append(p.chain, ref)
	inner := parser{resolution: p.resolution, expr: expr, source: ref.source}
	members, err := inner.parse()
	p.chain = p.chain[:len(p.chain)-1]
	if err != nil {
		if _, named := errors.AsType[*groupError](err); !named {
			err = &groupError{ref: ref, err: err}
		}
		return Set{}, err
	}
	if p.known == nil {
		p.known = map[reference]Set{}
	}
	p.known[ref] = members
	return members, nil
}

// groupError names the innermost group whose definition is at fault.
type groupError struct {
	ref reference
	err error
}

func (e *groupError) Error() string { return fmt.Sprintf("in %v: %v", e.ref, e.err) }
func (e *groupError) Unwrap() error { return e.err }

// resolverError words an error of the resolver. An unknown group is a mistake in the
// expression, and so becomes a [*ParseError].
func (p *parser) resolverError(o operand, asked string, err error) error {
	if errors.Is(err, ErrUnknownGroup) {
		return &ParseError{Expr: p.expr, Offset: o.offset, Reason: err.Error(), Err: err}
	}
	return fmt.Errorf("resolving %s: %w", asked, err)
}

// addGroupNames adds the names of a source's groups, as @@source asks.
func (p *parser) addGroupNames(b *Builder, o operand, source string) error {
	lister, ok := p.resolver.(Lister)
	if !ok {
		return p.errorAt(o.offset, "these groups cannot be listed")
	}
	if source == "" {
		source = p.source
	}
	groups, err := lister.List(p.ctx, source)
	if err != nil {
		return p.resolverError(o, o.text, err)
	}
	names, err := Of(groups...)
	b.AddSet(names)
	return err
}
