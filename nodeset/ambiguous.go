package nodeset

import (
	"errors"
	"fmt"
	"strings"
)

// ErrAmbiguous is what a [*ParseError] wraps when !, & or ^ is followed by a list
// with white space in it. That is what the shell makes of "exe[1-4]!$(cat list)",
// and read from left to right the operator would apply to the first entry alone.
var ErrAmbiguous = errors.New("ambiguous operator")

// checkAmbiguity refuses an operand that follows white space if an operator other than a
// union came earlier. It must be given each operand in turn. A group's definition is not
// checked, since ClusterShell defines white space there to be a comma.
func (p *parser) checkAmbiguity(o operand) error {
	if o.op != union {
		p.lastOperator = o.op
	}
	withinGroup := len(p.chain) > 0
	if p.lastOperator == 0 || !o.afterSpace || withinGroup {
		return nil
	}
	reason := fmt.Sprintf("it is ambiguous whether the %q before it applies to %s too; "+
		"to add these nodes, put a comma before them", p.lastOperator, o.text)
	return &ParseError{Expr: p.expr, Offset: o.offset, Reason: reason, Err: ErrAmbiguous}
}

// WithCommas returns an expression that means what expr does from left to right,
// and that is never refused with [ErrAmbiguous]. It is for definitions that are
// kept in a file, where no shell has pasted a list in. An expression that is not
// ambiguous, or that has a mistake, is returned as it is.
func WithCommas(expr string) string {
	if !strings.ContainsAny(expr, "!&^") {
		return expr
	}
	var rewritten strings.Builder
	ambiguous := false
	p := parser{resolution: &resolution{}, expr: expr}
	for {
		o, err := p.next()
		if err != nil {
			return expr
		}
		if o.isEnd() {
			break
		}
		if rewritten.Len() > 0 {
			rewritten.WriteByte(byte(o.op))
		}
		rewritten.WriteString(o.text)
		if !ambiguous {
			ambiguous = p.checkAmbiguity(o) != nil
		}
	}
	if !ambiguous {
		return expr
	}
	return rewritten.String()
}
