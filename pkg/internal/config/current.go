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

// CurrentFile is the file that says which context is current, or else the last
// that has a Config, or else nothing.
func (s *Store) CurrentFile() string {
	if s.Current != nil {
		return s.Current.File
	}
	if len(s.configs) == 0 {
		return ""
	}
	return s.configs[len(s.configs)-1].File
}

// OtherProblems is [Store.Problems] without the one that choosing a context mends.
func (s *Store) OtherProblems() Problems {
	return slices.DeleteFunc(s.Problems(), func(p yamltree.Problem) bool {
		return s.Current != nil && p.Origin == s.Current.Origin
	})
}

// CurrentDocument is a Config that does nothing but choose a context.
func CurrentDocument(name string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: current-context\n%s: %s\n", APIVersion, KindConfig, currentKey, Quote(name))
}

// SetCurrent changes or adds the currentContext of a file, and keeps every other byte.
func SetCurrent(raw, name string) (string, error) {
	documents, _ := yamltree.Parse("", textfile.Clean(raw))
	chosen := -1
	for i, d := range documents {
		if kind := d.Get("kind"); kind != nil && kind.Text == string(KindConfig) &&
			(chosen < 0 || d.Get(currentKey) != nil || documents[chosen].Get(currentKey) == nil) {
			chosen = i
		}
	}
	if chosen >= 0 {
		want := slices.Clone(documents)
		want[chosen] = yamltree.Merge(want[chosen], mappingOf(currentKey, yamltree.Origin{}, &yamltree.Value{Kind: yamltree.Scalar, Text: name}))
		for _, edited := range editsOf(raw, documents[chosen], Quote(name)) {
			got, problems := yamltree.Parse("", textfile.Clean(edited))
			if len(problems) == 0 && slices.EqualFunc(got, want, sameValue) {
				return edited, nil
			}
		}
	}
	return "", errors.New("its " + currentKey + " cannot be changed without touching more; edit it by hand")
}

// editsOf guesses at the text, for the ways in which YAML can write a key. Only
// parsing a guess shows whether it is right.
func editsOf(raw string, document *yamltree.Value, value string) (edits []string) {
	try := func(key, pattern, template string) {
		i := slices.IndexFunc(document.Fields, func(f yamltree.Field) bool { return f.Key == key })
		if i < 0 {
			return
		}
		lines := strings.SplitAfterN(raw, "\n", document.Fields[i].Origin.Line)
		rest := lines[len(lines)-1]
		re := regexp.MustCompile(pattern)
		if match := re.FindStringSubmatchIndex(rest); match != nil {
			replacement := re.ExpandString(nil, strings.ReplaceAll(template, "VALUE", strings.ReplaceAll(value, "$", "$$")), rest, match)
			edits = append(edits, raw[:len(raw)-len(rest)]+rest[:match[0]]+string(replacement)+rest[match[1]:])
		}
	}
	const key = `(` + currentKey + `["']?[ \t]*:)`
	try(currentKey, key+`(\s*)("[^"]*"|'[^']*'|[^\s,}#]+)`, "${1}${2}VALUE")
	try(currentKey, key, "${1} VALUE")
	try("kind", `^([ \t]*)([^\r\n]*)(\r?\n)`, "${1}${2}${3}${1}"+currentKey+": VALUE${3}")
	try("kind", `^([ \t]*)([^\r\n]*)$`, "${1}${2}\n${1}"+currentKey+": VALUE")
	try("kind", `["']?kind["']?[ \t]*:`, currentKey+": VALUE, ${0}")
	return edits
}

func sameValue(a, b *yamltree.Value) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, sameValue) && len(a.Fields) == len(b.Fields) &&
		!slices.ContainsFunc(a.Fields, func(f yamltree.Field) bool { return !sameValue(a.Get(f.Key), b.Get(f.Key)) })
}
