package cinc

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	urlVariable     = "CHEF_RECIPE_URL"
	runListVariable = "CHEF_RUN_LIST"
)

// variableLine matches an assignment to one of the two variables. Its groups are the word export
// if there is one, the name, and all that follows the equals sign.
var variableLine = regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?(` + urlVariable + `|` + runListVariable + `)=(.*)$`)

// variables returns the configuration in a file of variablesFormat. The file is never run.
func (f configFile) variables() (Config, error) {
	url, err := f.variable(urlVariable)
	if err != nil {
		return Config{}, err
	}
	runList, err := f.variable(runListVariable)
	if err != nil {
		return Config{}, err
	}
	config := Config{URL: url}
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for item := range strings.FieldsFuncSeq(runList, isSeparator) {
		config.RunList = append(config.RunList, item)
	}
	return config, nil
}

// variable returns the value of one variable. As in a shell, the last assignment counts.
func (f configFile) variable(name string) (string, error) {
	assigned := ""
	for _, match := range variableLine.FindAllStringSubmatch(f.text, -1) {
		if match[2] == name {
			assigned = match[3]
		}
	}
	value, isPlain := plainValue(assigned)
	if !isPlain {
		return "", fmt.Errorf(
			"%s in %s is not a plain value, and the file is never run; write it anew with clusterctl cinc config",
			name, f.path)
	}
	return value, nil
}

// plainValue removes the quotes and the comment from what follows the = of an assignment. It
// reports false for text that only a shell could evaluate.
func plainValue(text string) (string, bool) {
	// Text with nothing to unquote or expand is not parsed, so that a URL may have a bare &.
	if !strings.ContainsAny(text, "'\"\\$`") {
		value, _, _ := strings.Cut(strings.ReplaceAll(text, "\t", " "), " #")
		return strings.TrimSpace(value), true
	}
	assignment := parseAssignment("value=" + text)
	if assignment == nil {
		return "", false
	}
	if assignment.Value == nil {
		return "", assignment.Array == nil
	}
	if !isLiteral(assignment.Value) {
		return "", false
	}
	fields, err := expand.Fields(nil, assignment.Value)
	return strings.Join(fields, ""), err == nil && len(fields) <= 1
}

// parseAssignment parses a line of shell. It returns nil unless the line is just one assignment.
func parseAssignment(line string) *syntax.Assign {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) != 1 || len(call.Args) > 0 {
		return nil
	}
	return call.Assigns[0]
}

// isLiteral reports whether a word has only text and quotes, and no expansion.
func isLiteral(word *syntax.Word) bool {
	literal := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			literal = false
		}
		return literal
	})
	return literal
}

// withVariables returns the text of a file of variablesFormat with a new configuration. Its other
// lines stay as they are.
func (f configFile) withVariables(config Config) string {
	assignments := map[string]string{
		urlVariable:     urlVariable + "=" + transport.Quote(config.URL),
		runListVariable: runListVariable + "=" + transport.Quote(strings.Join(config.RunList, ",")),
	}
	replaced := map[string]bool{}
	text := variableLine.ReplaceAllStringFunc(f.text, func(line string) string {
		match := variableLine.FindStringSubmatch(line)
		export := match[1]
		name := match[2]
		replaced[name] = true
		return export + assignments[name]
	})
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	for _, name := range []string{urlVariable, runListVariable} {
		if !replaced[name] {
			text += assignments[name] + "\n"
		}
	}
	return text
}
