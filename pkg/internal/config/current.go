package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

const currentKey = "currentContext"

// CurrentFile returns the file that says which context is current. If none does, it
// returns the last file that has a Config, or else nothing.
func (s *Store) CurrentFile() string {
	if s.Current != nil {
		return s.Current.File
	}
	if len(s.configs) == 0 {
		return ""
	}
	return s.configs[len(s.configs)-1].File
}

// OtherProblems returns [Store.Problems] without the problem of an unknown
// currentContext, which choosing a context mends.
func (s *Store) OtherProblems() Problems {
	return slices.DeleteFunc(s.Problems(), func(p yamltree.Problem) bool {
		return s.Current != nil && p.Origin == s.Current.Origin
	})
}

// CurrentDocument returns a Config that does nothing but choose a context.
func CurrentDocument(name string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: current-context\n%s: %s\n",
		APIVersion, KindConfig, currentKey, Quote(name))
}

// SetCurrent changes or adds the currentContext in the text of a file, and keeps every
// other byte. It tries several edits, and takes the first that parses to what is wanted.
func SetCurrent(raw, name string) (string, error) {
	documents, _ := yamltree.Parse("", textfile.Clean(raw)) // a problem makes every edit fail below
	chosen := currentConfig(documents)
	if chosen < 0 {
		return "", errNoSafeEdit
	}
	value := &yamltree.Value{Kind: yamltree.Scalar, Text: name}
	want := slices.Clone(documents)
	want[chosen] = yamltree.Merge(want[chosen], mappingOf(currentKey, yamltree.Origin{}, value))

	for _, edit := range currentEdits {
		edited, ok := edit.apply(raw, documents[chosen], Quote(name))
		if !ok {
			continue
		}
		got, problems := yamltree.Parse("", textfile.Clean(edited))
		if len(problems) == 0 && slices.EqualFunc(got, want, sameValue) {
			return edited, nil
		}
	}
	return "", errNoSafeEdit
}

var errNoSafeEdit = errors.New("its " + currentKey + " cannot be changed without touching more; edit it by hand")

// currentConfig returns the index of the last Config that has a currentContext, or else
// of the last Config, or else -1.
func currentConfig(documents []*yamltree.Value) int {
	last := -1
	for i, document := range slices.Backward(documents) {
		kind := document.Get("kind")
		if kind == nil || kind.Text != string(KindConfig) {
			continue
		}
		if document.Get(currentKey) != nil {
			return i
		}
		last = max(last, i)
	}
	return last
}

// A textEdit replaces the first match of a pattern, from the line of a key on.
type textEdit struct {
	key      string
	pattern  string
	template string // with ${n} for the pattern's groups, and VALUE for the new value
}

const currentKeyPattern = `(` + currentKey + `["']?[ \t]*:)`

// currentEdits are guesses, for the ways in which YAML can write a key. Only parsing
// the result shows whether a guess is right.
var currentEdits = []textEdit{
	// Replace the value.
	{key: currentKey, pattern: currentKeyPattern + `(\s*)("[^"]*"|'[^']*'|[^\s,}#]+)`, template: "${1}${2}VALUE"},
	// Fill in a value that was left out.
	{key: currentKey, pattern: currentKeyPattern, template: "${1} VALUE"},
	// Add a line below kind.
	{key: "kind", pattern: `^([ \t]*)([^\r\n]*)(\r?\n)`, template: "${1}${2}${3}${1}" + currentKey + ": VALUE${3}"},
	// Do so where kind is on a last line that has no newline.
	{key: "kind", pattern: `^([ \t]*)([^\r\n]*)$`, template: "${1}${2}\n${1}" + currentKey + ": VALUE"},
	// Add an entry before kind, within { }.
	{key: "kind", pattern: `["']?kind["']?[ \t]*:`, template: currentKey + ": VALUE, ${0}"},
}

// apply returns the edited text. It reports false if the document lacks the key, or
// the pattern does not match.
func (e textEdit) apply(raw string, document *yamltree.Value, value string) (string, bool) {
	i := slices.IndexFunc(document.Fields, func(f yamltree.Field) bool { return f.Key == e.key })
	if i < 0 {
		return "", false
	}
	lines := strings.SplitAfterN(raw, "\n", document.Fields[i].Origin.Line)
	rest := lines[len(lines)-1]
	before := raw[:len(raw)-len(rest)]

	pattern := regexp.MustCompile(e.pattern)
	match := pattern.FindStringSubmatchIndex(rest)
	if match == nil {
		return "", false
	}
	literal := strings.ReplaceAll(value, "$", "$$")
	template := strings.ReplaceAll(e.template, "VALUE", literal)
	replacement := pattern.ExpandString(nil, template, rest, match)
	return before + rest[:match[0]] + string(replacement) + rest[match[1]:], true
}

// sameValue reports whether two trees say the same, wherever they were written.
func sameValue(a, b *yamltree.Value) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.Kind != b.Kind || a.Text != b.Text || len(a.Fields) != len(b.Fields) {
		return false
	}
	for _, f := range a.Fields {
		if !sameValue(a.Get(f.Key), b.Get(f.Key)) {
			return false
		}
	}
	return slices.EqualFunc(a.Items, b.Items, sameValue)
}
