package nodeset

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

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

// invisible is true for what pasted text brings along, such as a no-break space.
// As a part of a name it would have @all!exe1 leave out nothing.
func invisible(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf))
}

// operand is a stretch of the expression between operators.
type operand struct {
	text               string
	offset             int
	op                 operator // the one before it
	afterSpace         bool     // op is a union that was written as white space
	brackets, wildcard bool
}

// next reads an operator and its operand. The text is empty at the end.
func (p *parser) next(first bool) (operand, error) {
	o := operand{op: union}
	p.skipSpace()
	o.afterSpace = !first && p.at < len(p.expr) && !p.atOperator()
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
	}
	o.offset = p.at
scan:
	for ; p.at < len(p.expr); p.at++ {
		switch c := p.expr[p.at]; byteKinds[c] {
		case plainByte:
		case spaceByte, operatorByte:
			break scan
		case commentByte:
			if p.expr[o.offset] != '@' { // a group may be named after any value of an attribute
				break scan
			}
		case wildcardByte:
			o.wildcard = true
		case controlByte:
			return o, p.errorAt(p.at, "a node name cannot hold %q", c)
		case beyondASCII:
			if r, _ := utf8.DecodeRuneInString(p.expr[p.at:]); invisible(r) {
				return o, p.errorAt(p.at, "a node name cannot hold the invisible character %U; remove it", r)
			}
		case bracketByte:
			if c == ']' {
				return o, p.errorAt(p.at, "this ] closes nothing")
			}
			length := strings.IndexAny(p.expr[p.at+1:], "[]")
			if length < 0 || p.expr[p.at+1+length] == '[' {
				return o, p.errorAt(p.at, "this [ is not closed")
			}
			o.brackets = true
			p.at += 1 + length
		}
	}
	o.text = p.expr[o.offset:p.at]
	return o, nil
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
