package shellcmd

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// These stand in for values that only the running command would know. They are
// characters for private use, which a shell reads as plain letters.
const (
	unknown   = "\ue000"
	fromStdin = "\ue001" // a value that was read from the inherited stdin
)

const (
	// maxValue is the longest value of a variable that is followed.
	maxValue = 128 << 10
	// maxElements is the most elements of an array that is followed.
	maxElements = 256
)

// valueOf returns what a command substitution makes of the stream.
func valueOf(s stream) string {
	switch {
	case s.inherited:
		return fromStdin
	case s.text == "" || len(s.text) > maxValue:
		return unknown
	}
	return s.text
}

// expansion expands words with no look at this machine. The commands within a word
// are walked through like any other.
func (sh *shell) expansion(stdin stream) *expand.Config {
	return &expand.Config{
		Env: environment{sh: sh},
		CmdSubst: func(w io.Writer, substitution *syntax.CmdSubst) error {
			_, err := io.WriteString(w, valueOf(sh.statements(substitution.Stmts, stdin)))
			return err
		},
		ProcSubst: func(substitution *syntax.ProcSubst) (string, error) {
			sh.statements(substitution.Stmts, stream{})
			return "/dev/fd/63", nil
		},
	}
}

// fields expands the words into arguments.
func (sh *shell) fields(words []*syntax.Word, stdin stream) []string {
	var all []string
	for _, word := range words {
		fields, err := expand.Fields(sh.expansion(stdin), word)
		if err != nil {
			fields = []string{unknown}
		}
		all = append(all, fields...)
	}
	return all
}

// literal expands a word that is not split, such as the name of a file.
func (sh *shell) literal(word *syntax.Word, stdin stream) string {
	value, err := expand.Literal(sh.expansion(stdin), word)
	if err != nil || len(value) > maxValue {
		return unknown
	}
	return value
}

// assign sets variables. It does not follow appending to a text, whose value becomes unknown.
func (sh *shell) assign(assignments []*syntax.Assign, stdin stream) {
	for _, assignment := range assignments {
		switch {
		case assignment.Name == nil, assignment.Naked:
		case assignment.Array != nil:
			sh.assignArray(assignment, stdin)
		case assignment.Value == nil, assignment.Append:
			sh.variables[assignment.Name.Value] = unknown
		default:
			sh.variables[assignment.Name.Value] = sh.literal(assignment.Value, stdin)
		}
	}
}

// assignArray sets an array of bash or adds to it, since scripts build their commands that way.
func (sh *shell) assignArray(assignment *syntax.Assign, stdin stream) {
	name := assignment.Name.Value
	var values []string
	if assignment.Append {
		values = slices.Clone(sh.arrays[name])
	}
	for _, element := range assignment.Array.Elems {
		if element.Value != nil {
			values = append(values, sh.fields([]*syntax.Word{element.Value}, stdin)...)
		}
		if len(values) > maxElements {
			break
		}
	}
	if len(values) > maxElements || len(strings.Join(values, "")) > maxValue {
		sh.variables[name] = unknown
		return
	}
	delete(sh.variables, name)
	sh.arrays[name] = values
}

// environment gives the expansion the variables of a shell. Variables that the
// script has not set are unknown.
type environment struct{ sh *shell }

func (e environment) Get(name string) expand.Variable {
	value, isSet := e.sh.variables[name]
	array, isArray := e.sh.arrays[name]
	position, err := strconv.Atoi(name)
	isParameter := err == nil
	switch {
	case name == "IFS":
		return expand.Variable{}
	case name == "@" || name == "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, e.sh.params...)}
	case isParameter && position > len(e.sh.params):
		return expand.Variable{}
	case isParameter && position > 0:
		value = e.sh.params[position-1]
	case name == "SHELL" || name == "BASH":
		value = "sh"
	case isArray && !isSet:
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, array...)}
	case !isSet:
		value = unknown
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (environment) Each(func(string, expand.Variable) bool) {}
