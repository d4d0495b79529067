package coreutils

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/sim/shell"
)

// basicSyntax matches the tokens that differ between basic and extended expressions, and the brackets
// in which they do not. In a basic expression, +?(){}| are operators only after a backslash.
var basicSyntax = regexp.MustCompile(`\[\^?\]?(\[:\w+:\]|[^\]])*\]|\\.|[+?(){}|]`)

// compileGrep translates grep's patterns, one on each line of text, into one Go expression.
func compileGrep(text string, flags shell.Flags) (*regexp.Regexp, error) {
	switch {
	case flags.Has("F"):
		text = regexp.QuoteMeta(text)
	case strings.Contains(text, `\<`) || strings.Contains(text, `\>`):
		return nil, errors.New(`\< and \> are not simulated`)
	case !flags.Has("E"):
		text = basicSyntax.ReplaceAllStringFunc(text, func(token string) string {
			if len(token) == 1 {
				return `\` + token
			}
			if token[0] == '\\' && strings.Contains("+?(){}|", token[1:]) {
				return token[1:]
			}
			return token
		})
	}
	text = "(?:" + strings.ReplaceAll(text, "\n", "|") + ")"
	if flags.Has("x") {
		text = "^" + text + "$"
	} else if flags.Has("w") {
		text = `\b` + text + `\b`
	}
	if flags.Has("i") {
		text = "(?i)" + text
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	pattern.Longest()
	return pattern, nil
}

func grep(p *shell.Process, flags shell.Flags) int {
	patterns := flags.Values("e")
	names := flags.Operands
	if len(patterns) == 0 && len(names) == 0 {
		p.Failf("missing pattern")
		return shell.StatusUsage
	}
	if len(patterns) == 0 {
		patterns = names[:1]
		names = names[1:]
	}
	pattern, err := compileGrep(strings.Join(patterns, "\n"), flags)
	if err != nil {
		p.Fail(err)
		return shell.StatusUsage
	}
	limit, err := parseCount(flags.Value("m", "1000G"))
	if err != nil {
		p.Fail(err)
		return shell.StatusUsage
	}
	if flags.Has("q") || flags.Has("l") {
		limit = 1
	}
	status := 1
	failed := forEachInput(p, names, func(name string, r io.Reader) error {
		label := ""
		if flags.Has("H") || len(names) > 1 && !flags.Has("h") {
			label = name + ":"
		}
		var number, matches int64
		err := filterLines(p, r, func(line string) (string, bool) {
			number++
			if limit == 0 || pattern.MatchString(chomp(line)) == flags.Has("v") {
				return "", limit > 0
			}
			matches++
			status = 0
			return grepOutput(pattern, flags, label, number, chomp(line)), matches < limit
		})
		switch {
		case flags.Has("q"):
		case flags.Has("l") && matches > 0:
			p.Printf("%s\n", name)
		case flags.Has("c"):
			p.Printf("%s%d\n", label, matches)
		}
		return err
	})
	if failed != 0 && (status != 0 || !flags.Has("q")) {
		return max(failed, shell.StatusUsage)
	}
	return status
}

// grepOutput returns what grep prints for a selected line.
func grepOutput(pattern *regexp.Regexp, flags shell.Flags, label string, number int64, line string) string {
	if flags.Has("q") || flags.Has("l") || flags.Has("c") {
		return ""
	}
	if flags.Has("n") {
		label += fmt.Sprint(number, ":")
	}
	if !flags.Has("o") {
		return label + line + "\n"
	}
	var out strings.Builder
	for _, match := range pattern.FindAllString(line, -1) {
		if match != "" {
			out.WriteString(label + match + "\n")
		}
	}
	return out.String()
}
