package yamltree

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// This file puts right what the library's parser reads otherwise than YAML says.

// mendPlain restores the tabs within a value, without which wlm1<TAB>wlm2 is one
// name, and its column, which the library moves by the spaces that end the line.
func (r *reader) mendPlain(v *Value, t *token.Token) {
	if typed := strings.Trim(t.Origin, " \t\n"); strings.Contains(typed, "\t") {
		lines := strings.Split(typed, "\n")
		for i := range lines {
			lines[i] = strings.Trim(lines[i], " \t")
		}
		v.Text = strings.Join(lines, " ")
	}
	if line := r.lineOf(t); strings.HasSuffix(line, " ") {
		if before, last := strings.CutSuffix(strings.TrimRight(line, " "), v.Text); last {
			v.Column = min(v.Column, utf8.RuneCountInString(before)+1)
		}
	}
}

// item converts an entry of a list. The library splits the MAC of {macs: [02:00:5e]}
// at its first colon.
func (r *reader) item(list *ast.SequenceNode, node ast.Node) *Value {
	v := r.convert(node)
	colon := node.GetToken()
	if list.IsFlowStyle && len(v.Fields) == 1 && colon.Type == token.MappingValueType &&
		isPlain(colon.Prev) && isPlain(colon.Next) && colon.Next.Origin[0] > ' ' {
		return &Value{Origin: v.Origin, Kind: Scalar, Text: colon.Prev.Value + ":" + colon.Next.Value}
	}
	return v
}

func isPlain(t *token.Token) bool {
	return t != nil && t.Indicator == token.NotIndicator && t.Origin != ""
}

// spellOutNulls writes null for each value that is left out. The library would move
// all later tokens for each, and fill an empty entry with the keys after its list.
func spellOutNulls(tokens token.Tokens) token.Tokens {
	tokens = slices.DeleteFunc(tokens, func(t *token.Token) bool { return t.Type == token.CommentType })
	out := make(token.Tokens, 0, len(tokens))
	var brackets []token.Type // that are open
	var keyColumn int
	for i, t := range tokens {
		out = append(out, t)
		before := token.SequenceEntryType
		if i > 0 && (len(brackets) > 0 || tokens[i-1].Position.Line == t.Position.Line) {
			before = tokens[i-1].Type
		}
		if before == token.SequenceEntryType || before == token.DocumentHeaderType {
			keyColumn = t.Position.Column
		}
		if i+1 == len(tokens) {
			break
		}
		next := tokens[i+1]
		after := *t.Position
		after.Column++
		empty := false
		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			brackets = append(brackets, t.Type)
		case len(brackets) == 0:
			outdent := keyColumn - next.Position.Column
			empty = next.Position.Line > t.Position.Line && (t.Type == token.SequenceEntryType && outdent >= 0 ||
				t.Type == token.MappingValueType && (outdent > 0 || outdent == 0 && next.Type != token.SequenceEntryType))
		case t.Type == token.SequenceEndType, t.Type == token.MappingEndType:
			brackets = brackets[:len(brackets)-1]
		case brackets[len(brackets)-1] != token.MappingStartType, next.Type != token.CollectEntryType && next.Type != token.MappingEndType:
		case t.Type == token.MappingValueType:
			empty = true
		case t.Type != token.CollectEntryType && (before == token.CollectEntryType || before == token.MappingStartType): // as in {a, b}
			out = append(out, token.MappingValue(new(after)))
			empty = true
		}
		if empty {
			out = append(out, token.New("null", " null", new(after)))
		}
	}
	return out
}
