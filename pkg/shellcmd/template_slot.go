package shellcmd

import (
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/internal/lazy"
)

// A quoting says how a value has to be written at its place.
type quoting int

const (
	asItIs    quoting = iota // in an argument, or where the value must be plain
	untouched                // the placeholder itself stays, as in a comment
	inWord                   // outside quotes
	inSingleQuotes
	inDoubleQuotes
	inDocument // in a here-document whose text is expanded
	inArithmetic
)

// A slot is one placeholder of a template.
type slot struct {
	key     string
	quoting quoting
	// prefix keeps the value apart from a variable's name or a backslash before it.
	prefix string
	// hazard, if set, is why only a plain value is safe here.
	hazard *hazard
	// delimiters are the words that end the here-documents around the slot.
	delimiters []string
	// isPassedOn says that the value may end up in a variable or a pipe.
	isPassedOn bool
	// startsArgument says that the value is the start of an argument, with no -- before it.
	startsArgument bool
	// isInPath says that the value is a part of a word with slashes.
	isInPath bool
}

// A hazard is a place where no quoting keeps a value text.
type hazard struct {
	where string
	fix   string
}

var (
	readAgain = &hazard{
		where: "is read as code, as by eval, ssh or a second sh -c",
		fix:   `pass it as an argument, as in sh -c 'echo "$1"' sh {KEY}, or on stdin`,
	}
	mayBeEvaluated = &hazard{
		where: "goes into a variable or a pipe of a script that evaluates such text",
		fix:   "write the placeholder into the command that needs it",
	}
	inBackquotes = &hazard{where: "stands in backquotes", fix: "write $(...) in their place"}
	inOtherPlace = &hazard{
		where: "stands where it cannot be quoted",
		fix:   `set a variable first, as in value={KEY}, and use "$value" there`,
	}
)

var (
	// plainValue matches what no shell and no level of quoting changes.
	plainValue = lazy.Regexp(`^[\pL\pN_./:,+@-]+$`)
	integer    = lazy.Regexp(`^0*([0-9]+)$`)

	singleQuoter   = strings.NewReplacer(`'`, `'\''`)
	doubleQuoter   = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`", `"`, `\"`)
	documentQuoter = strings.NewReplacer(`\`, `\\`, `$`, `\$`, "`", "\\`")
)

// restrict lets the slot take only plain values. The first hazard is the one that is named.
func (s *slot) restrict(h *hazard) {
	if s.hazard == nil {
		s.hazard = h
	}
}

func (s *slot) refuse(problem, fix string) error {
	return &UnsafeValueError{Key: s.key, problem: problem, fix: strings.ReplaceAll(fix, "KEY", s.key)}
}

// spell returns the slot's value as it has to be written.
func (s *slot) spell(valueOf func(key string) string) (string, error) {
	if s.quoting == untouched {
		return "{" + s.key + "}", nil
	}
	value := valueOf(s.key)
	switch {
	case s.quoting == inArithmetic && !integer().MatchString(value):
		return "", s.refuse("stands in arithmetic, and is no whole number", "use it outside the arithmetic")
	case s.hazard != nil && !plainValue().MatchString(value):
		return "", s.refuse("has more than letters, digits and _./:,+@- and "+s.hazard.where, s.hazard.fix)
	case len(s.delimiters) > 0 && strings.ContainsFunc(value, unicode.IsControl):
		return "", s.refuse("has a newline or another control character, and stands in a here-document", inOtherPlace.fix)
	case s.startsArgument && looksLikeOption(value):
		return "", s.refuse("starts with - and would be read as an option",
			"put -- before it, or join it to its option, as in --name={KEY}")
	case s.isInPath && leavesItsPlace(value):
		return "", s.refuse("has .. or is only . or /, and would lead its path elsewhere", "mend the value, or write the path out")
	}

	switch s.quoting {
	case inWord:
		// Even a plain value gets quotes, or it could be a keyword or the descriptor of a redirection.
		value = "'" + singleQuoter.Replace(value) + "'"
	case inSingleQuotes:
		value = singleQuoter.Replace(value)
	case inDoubleQuotes:
		value = doubleQuoter.Replace(value)
	case inDocument:
		value = documentQuoter.Replace(value)
	case inArithmetic:
		value = integer().ReplaceAllString(value, "$1") // a leading zero would make it octal
	case asItIs, untouched:
	}
	return s.prefix + value, nil
}

// endsDocument reports whether the line at that offset of the script ends a here-document around the slot.
func (s *slot) endsDocument(script string, offset int) bool {
	if len(s.delimiters) == 0 {
		return false
	}
	start := strings.LastIndexByte(script[:offset], '\n') + 1
	line, _, _ := strings.Cut(script[start:], "\n")
	line = strings.TrimLeft(line, "\t")
	for _, delimiter := range s.delimiters {
		// Within $(...), bash also ends a here-document at a line that starts with its word and has a bracket.
		rest, startsLikeEnd := strings.CutPrefix(line, delimiter)
		if startsLikeEnd && (rest == "" || strings.Contains(rest, ")")) {
			return true
		}
	}
	return false
}
