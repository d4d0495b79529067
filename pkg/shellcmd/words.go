package shellcmd

import (
	"io"
	"strconv"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// These stand in for values that only the running command would know. They are
// characters for private use, which a shell reads as plain letters.
const (
	unknown   = "\ue000"
	fromStdin = "\ue001" // a value that was read from the inherited stdin
)

// maxValue is the longest value of a variable that is followed.
const maxValue = 128 << 10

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
		return expand.Variable{Set: true, Kind: expand.Indexed, List: array.values()}
	case !isSet:
		value = unknown
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (environment) Each(func(string, expand.Variable) bool) {}
