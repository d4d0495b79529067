package yamltree

import (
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
// at its first colon, and fills an empty entry with the keys that follow the list.
func (r *reader) item(list *ast.SequenceNode, node ast.Node) *Value {
	v := r.convert(node)
	if v.Kind != Mapping || node.GetToken().Type != token.MappingValueType {
		return v
	}
	colon := node.GetToken()
	switch {
	case list.IsFlowStyle && len(v.Fields) == 1 && isPlain(colon.Prev) && isPlain(colon.Next) && colon.Next.Origin[0] > ' ':
		return &Value{Origin: v.Origin, Kind: Scalar, Text: colon.Prev.Value + ":" + colon.Next.Value}
	case !list.IsFlowStyle && v.Column <= list.Start.Position.Column:
		r.fail(colon.Prev.Prev, "this entry of the list is empty; remove it")
	}
	return v
}

func isPlain(t *token.Token) bool {
	return t != nil && t.Indicator == token.NotIndicator && t.Origin != ""
}
