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

// operandsPerContextCheck is how many operands are read between two checks of the
// context.
const operandsPerContextCheck = 1 << 12

// A parser reads one expression: what was typed, or what a group stands for.
type parser struct {
	*resolution
	expr   string
	source string // the source of the group that expr defines, if any
	at     int    // the offset of the next byte to read
	// lastOperator is the latest operator that was no union, or zero.
	lastOperator operator
}

func (p *parser) errorAt(offset int, format string, args ...any) *ParseError {
	return syntaxError(p.expr, offset, format, args...)
}

// parse evaluates the expression. It makes one step of each run of unions or of
// differences, which keeps the time for a list of a million names linear.
func (p *parser) parse() (Set, error) {
	var steps []step
	run := operandRun{op: union}
	for count := 1; ; count++ {
		o, err := p.next()
		if err != nil {
			return Set{}, err
		}
		if err := p.checkAmbiguity(o); err != nil {
			return Set{}, err
		}
		if count%operandsPerContextCheck == 0 && p.ctx.Err() != nil {
			return Set{}, p.ctx.Err()
		}
		if o.isEnd() || !run.canTake(o.op) {
			names, err := p.endRun(&run)
			if err != nil {
				return Set{}, err
			}
			steps = append(steps, stepOf(run.op, names))
			run.op = o.op
		}
		if o.isEnd() {
			break
		}
		if err := p.addOperand(&run, o, steps); err != nil {
			return Set{}, err
		}
	}
	result := evaluate(steps)
	if result.Len() == math.MaxInt {
		return Set{}, p.errorAt(0, "too many names to count")
	}
	return result, nil
}

// An operandRun collects neighbouring operands that have the same operator.
type operandRun struct {
	op       operator
	written  Builder // names as they were typed, which an [Identifier] may respell
	resolved Builder // the members of groups and the matches of wildcards
}

// canTake reports whether an operand with this operator can join the run. a!b!c is a
// without the union of b and c, but no such rule holds for & and ^.
func (r *operandRun) canTake(op operator) bool {
	return op == r.op && (op == union || op == difference)
}

// addOperand adds an operand to the run, which follows the earlier steps.
func (p *parser) addOperand(run *operandRun, o operand, earlier []step) error {
	switch {
	case o.text[0] == '@':
		return p.addGroups(&run.resolved, o)
	case o.wildcard && o.op == difference && len(p.chain) == 0:
		// Whoever types exe[1-12]!exe1* means to spare exe10, even if no group has that node.
		return p.addMatches(&run.resolved, o, evaluate(earlier))
	case o.wildcard:
		return p.addMatches(&run.resolved, o, Set{})
	}
	return p.addNames(&run.written, o)
}

// endRun returns the union of the run's operands, and empties the run.
func (p *parser) endRun(run *operandRun) (Set, error) {
	names, err := p.identify(run.written.set())
	if err != nil || len(run.resolved.drafts) == 0 {
		return names, err
	}
	run.resolved.AddSet(names)
	return run.resolved.set(), nil
}

// addNames adds a plain name, or one with brackets.
func (p *parser) addNames(b *Builder, o operand) error {
	if !o.brackets {
		if !b.addName(o.text) {
			return p.errorAt(o.offset, tooManyNumbers)
		}
		return nil
	}
	shape := make([]byte, 0, 64)
	var dimensions [][]interval
	text := o.text
	for i := 0; i < len(text); {
		end := digitsEnd(text, i)
		switch {
		case end < len(text) && text[end] == '[': // a bracket, with the digits that touch it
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
		case end > i && end-i <= maxDigits: // a plain number
			n := one.followedBy(text[i:end])
			shape = append(shape, slot...)
			dimensions = append(dimensions, []interval{{first: n, last: n}})
		default: // text, or a run of digits that is too long for a number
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
