package nodeset

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A byteKind is the part that a byte plays in an expression.
type byteKind uint8

const (
	plainByte byteKind = iota
	spaceByte
	operatorByte
	bracketByte
	wildcardByte
	commentByte
	controlByte
	beyondASCII
)

// byteKinds gives the kind of each byte. A table keeps the scanning of long lists fast.
var byteKinds = func() (kinds [256]byteKind) {
	for c := range ' ' {
		kinds[c] = controlByte
	}
	for c := utf8.RuneSelf; c < len(kinds); c++ {
		kinds[c] = beyondASCII
	}
	for kind, members := range map[byteKind]string{
		spaceByte:    " \t\n\v\f\r",
		operatorByte: ",!&^",
		bracketByte:  "[]",
		wildcardByte: "*?",
		commentByte:  "#",
		controlByte:  "\x7f",
	} {
		for _, c := range members {
			kinds[c] = kind
		}
	}
	return kinds
}()

// invisible reports whether r is an unseen character that pasted text brings along, such
// as a no-break space. As a part of a name it would make @all!exe1 leave out nothing.
func invisible(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf))
}

// An operand is a stretch of the expression between operators.
type operand struct {
	text       string
	offset     int      // of text in the expression
	op         operator // the operator before the text
	afterSpace bool     // op is a union that was written as white space
	brackets   bool     // text has a [...]
	wildcard   bool     // text has a * or a ?
}

// isEnd reports whether the expression had no operand left.
func (o operand) isEnd() bool { return o.text == "" }

// next reads an operator and its operand. After the last one it returns an operand
// for which isEnd is true.
func (p *parser) next() (operand, error) {
	o := operand{op: union}
	first := p.at == 0
	p.skipSpace()
	if p.atOperator() {
		at := p.at
		o.op = operator(p.expr[at])
		if first {
			return o, p.errorAt(at, "%q has nothing before it", o.op)
		}
		p.at++
		p.skipSpace()
		if p.at == len(p.expr) || p.atOperator() {
			return o, p.errorAt(at, "%q has nothing after it", o.op)
		}
	} else {
		o.afterSpace = !first && p.at < len(p.expr)
	}
	o.offset = p.at
	if err := p.skipOperand(&o); err != nil {
		return o, err
	}
	o.text = p.expr[o.offset:p.at]
	return o, nil
}

// skipOperand moves to the end of the operand, and notes in o what syntax it holds.
func (p *parser) skipOperand(o *operand) error {
	for ; p.at < len(p.expr); p.at++ {
		switch c := p.expr[p.at]; byteKinds[c] {
		case plainByte:
		case spaceByte, operatorByte:
			return nil
		case commentByte:
			// A # may be part of a group's name, which can be any value of an attribute.
			if p.expr[o.offset] != '@' {
				return nil
			}
		case wildcardByte:
			o.wildcard = true
		case controlByte:
			return p.errorAt(p.at, "a node name cannot hold %q", c)
		case beyondASCII:
			if r, _ := utf8.DecodeRuneInString(p.expr[p.at:]); invisible(r) {
				return p.errorAt(p.at, "a node name cannot hold the invisible character %U; remove it", r)
			}
		case bracketByte:
			if c == ']' {
				return p.errorAt(p.at, "this ] closes nothing")
			}
			inside := p.expr[p.at+1:]
			length := strings.IndexAny(inside, "[]")
			if length < 0 || inside[length] == '[' {
				return p.errorAt(p.at, "this [ is not closed")
			}
			o.brackets = true
			p.at += 1 + length
		}
	}
	return nil
}

// skipSpace skips white space and comments.
func (p *parser) skipSpace() {
	for p.at < len(p.expr) {
		switch byteKinds[p.expr[p.at]] {
		case spaceByte:
			p.at++
		case commentByte:
			p.skipLine()
		default:
			return
		}
	}
}

func (p *parser) skipLine() {
	if length := strings.IndexAny(p.expr[p.at:], "\r\n"); length >= 0 {
		p.at += length
	} else {
		p.at = len(p.expr)
	}
}

func (p *parser) atOperator() bool {
	return p.at < len(p.expr) && byteKinds[p.expr[p.at]] == operatorByte
}
