package yamltree

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// This file works around the places where the library's parser departs from YAML.

// correctPlain corrects a value that has no quotes. It restores the tabs within the
// value, without which wlm1<TAB>wlm2 would be one name. It also restores the value's
// column, which the library moves by the spaces that end the line.
func (r *reader) correctPlain(v *Value, t *token.Token) {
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

// convertItem converts an item of a list. Within [ ], the library takes a MAC such as
// 02:00:5e for a mapping with the key 02, so convertItem joins the two parts again.
func (r *reader) convertItem(list *ast.SequenceNode, node ast.Node) *Value {
	v := r.convert(node)
	colon := node.GetToken()
	if !list.IsFlowStyle || len(v.Fields) != 1 || colon.Type != token.MappingValueType {
		return v
	}
	if !isPlain(colon.Prev) || !isPlain(colon.Next) {
		return v
	}
	if spaceAfterColon := colon.Next.Origin[0] <= ' '; spaceAfterColon {
		return v // it is a mapping indeed
	}
	return &Value{Origin: v.Origin, Kind: Scalar, Text: colon.Prev.Value + ":" + colon.Next.Value}
}

func isPlain(t *token.Token) bool {
	return t != nil && t.Indicator == token.NotIndicator && t.Origin != ""
}

// spellOutNulls returns the tokens without comments, and with a null for each value
// that is left out. Otherwise the library would move all later tokens for each such
// value, and would fill an empty list item with the keys that follow its list.
func spellOutNulls(tokens token.Tokens) token.Tokens {
	tokens = slices.DeleteFunc(tokens, func(t *token.Token) bool { return t.Type == token.CommentType })
	out := make(token.Tokens, 0, len(tokens))
	var brackets []token.Type // those that are open
	var entryColumn int       // where the latest key or list item starts
	for i, t := range tokens {
		out = append(out, t)
		if i+1 == len(tokens) {
			break
		}
		next := tokens[i+1]

		// Outside brackets, the start of a line counts as a dash: an entry begins after it.
		previous := token.SequenceEntryType
		if i > 0 && (len(brackets) > 0 || tokens[i-1].Position.Line == t.Position.Line) {
			previous = tokens[i-1].Type
		}
		if previous == token.SequenceEntryType || previous == token.DocumentHeaderType {
			entryColumn = t.Position.Column
		}

		switch {
		case t.Type == token.SequenceStartType, t.Type == token.MappingStartType:
			brackets = append(brackets, t.Type)
		case len(brackets) == 0:
			if lacksBlockValue(t, next, entryColumn) {
				out = append(out, nullAfter(t))
			}
		case t.Type == token.SequenceEndType, t.Type == token.MappingEndType:
			brackets = brackets[:len(brackets)-1]
		case brackets[len(brackets)-1] == token.MappingStartType:
			out = completeFlowEntry(out, previous, t, next)
		}
	}
	return out
}

// lacksBlockValue reports whether t is a dash or a colon with no value after it, which
// the indentation of the next line shows.
func lacksBlockValue(t, next *token.Token, entryColumn int) bool {
	if next.Position.Line <= t.Position.Line || next.Position.Column > entryColumn {
		return false
	}
	if t.Type == token.MappingValueType {
		// A list may stand in the same column as its key.
		startsOwnList := next.Position.Column == entryColumn && next.Type == token.SequenceEntryType
		return !startsOwnList
	}
	return t.Type == token.SequenceEntryType
}

// completeFlowEntry appends what is missing if an entry within { } ends at t: a null
// in {a: }, and a colon and a null in {a, b}.
func completeFlowEntry(out token.Tokens, previous token.Type, t, next *token.Token) token.Tokens {
	if next.Type != token.CollectEntryType && next.Type != token.MappingEndType {
		return out
	}
	if t.Type == token.MappingValueType {
		return append(out, nullAfter(t))
	}
	startsEntry := previous == token.CollectEntryType || previous == token.MappingStartType
	if startsEntry && t.Type != token.CollectEntryType {
		return append(out, token.MappingValue(positionAfter(t)), nullAfter(t))
	}
	return out
}

func nullAfter(t *token.Token) *token.Token {
	return token.New("null", " null", positionAfter(t))
}

func positionAfter(t *token.Token) *token.Position {
	after := *t.Position
	after.Column++
	return &after
}
