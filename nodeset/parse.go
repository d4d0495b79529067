package nodeset

import (
	"context"
	"math"
	"strings"
)

// Parse reads an expression that names no group and has no wildcard. It does no
// I/O. A blank expression is the empty set. The error is a [*ParseError].
func Parse(expr string) (Set, error) {
	return Resolve(context.Background(), expr, nil)
}

// MustParse is [Parse] for expressions known to be right. It panics on an error.
func MustParse(expr string) Set {
	s, err := Parse(expr)
	if err != nil {
		panic(err)
	}
	return s
}

// operandsPerLook is how many are read between two looks at the context.
const operandsPerLook = 1 << 12

// parser reads one expression: what was typed, or what a group stands for.
type parser struct {
	*resolution
	expr   string
	source string // of the group that expr defines
	at     int
	// lastOperator is the latest one that was no union, or zero.
	lastOperator operator
}

func (p *parser) errorAt(offset int, format string, args ...any) *ParseError {
	return syntaxError(p.expr, offset, format, args...)
}

// parse makes one step of each run of unions or of differences, which keeps
// a list of a million names linear.
func (p *parser) parse() (Set, error) {
	var steps []step
	var written, resolved builder
	pending := union
	endRun := func() error {
		names, err := p.identify(written.set())
		if len(resolved.drafts) > 0 {
			resolved.addSet(names)
			names = resolved.set()
		}
		steps = append(steps, stepOf(pending, names))
		return err
	}
	for n := 0; ; n++ {
		o, err := p.next(n == 0)
		if err == nil {
			err = p.checkAmbiguity(o)
		}
		if err == nil && n%operandsPerLook == operandsPerLook-1 {
			err = p.ctx.Err()
		}
		if err != nil {
			return Set{}, err
		}
		if o.text == "" || o.op != pending || pending == intersection || pending == exclusive {
			if err := endRun(); err != nil {
				return Set{}, err
			}
			pending = o.op
		}
		switch {
		case o.text == "":
			if result := evaluate(steps); result.Len() < math.MaxInt {
				return result, nil
			}
			return Set{}, p.errorAt(0, "too many names to count")
		case o.text[0] == '@':
			err = p.addGroups(&resolved, o)
		case o.wildcard:
			err = p.addMatches(&resolved, o)
		default:
			err = p.addNames(&written, o)
		}
		if err != nil {
			return Set{}, err
		}
	}
}

// addNames adds a plain name, or one with brackets.
func (p *parser) addNames(b *builder, o operand) error {
	if !o.brackets {
		if !b.addName(o.text) {
			return p.errorAt(o.offset, tooManyNumbers)
		}
		return nil
	}
	shape := make([]byte, 0, 64)
	var dimensions [][]interval
	for text, i := o.text, 0; i < len(text); {
		end := digitsEnd(text, i)
		switch {
		case end < len(text) && text[end] == '[':
			closing := end + strings.IndexByte(text[end:], ']')
			br := bracket{before: text[i:end], list: text[end+1 : closing], offset: o.offset + end + 1}
			end = digitsEnd(text, closing+1)
			br.after = text[closing+1 : end]
			if end < len(text) && text[end] == '[' {
				return p.errorAt(o.offset+end, "two brackets make up one number; write it as one range")
			}
			intervals, err := p.readBracket(br)
			if err != nil {
				return err
			}
			shape = append(shape, slot...)
			dimensions = append(dimensions, intervals)
		case end > i && end-i <= maxDigits:
			n := one.followedBy(text[i:end])
			shape = append(shape, slot...)
			dimensions = append(dimensions, []interval{{n, n}})
		default:
			end = max(end, i+1)
			shape = append(shape, text[i:end]...)
		}
		i = end
	}
	if len(dimensions) > maxDimensions {
		return p.errorAt(o.offset, tooManyNumbers)
	}
	b.addFamily(family{shape: string(shape), numbers: product(dimensions)})
	return nil
}
