package yamltree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

func show(values ...*yamltree.Value) string {
	var parts []string
	for _, v := range values {
		switch v.Kind {
		case yamltree.Null:
			parts = append(parts, "~")
		case yamltree.Scalar:
			parts = append(parts, v.Text)
		case yamltree.List:
			parts = append(parts, "["+show(v.Items...)+"]")
		case yamltree.Mapping:
			var fields []string
			for _, f := range v.Fields {
				fields = append(fields, f.Key+"="+show(f.Value))
			}
			parts = append(parts, "{"+strings.Join(fields, " ")+"}")
		}
	}
	return strings.Join(parts, " ")
}

var wellFormed = map[string]string{
	"[0600, 007, 1.10, 0x1f, 1e3, On, 1_000, 2026-01-01, 12:34:56, +1, .inf]": "[0600 007 1.10 0x1f 1e3 On 1_000 2026-01-01 12:34:56 +1 .inf]",

	"007: a\ntrue: b\n'null': c":                                        "{007=a true=b null=c}",
	"a:\nb: null\nc: 'null'\nd: !!str 010":                              "{a=~ b=~ c=null d=010}",
	"a: exe[1-4,7]  # why\nb: x#y":                                      "{a=exe[1-4,7] b=x#y}",
	"a: |\n  x\n  ---\nb: >-\n  y\n  z\n":                               "{a=x\n---\n b=y z}",
	"# nothing\n":                                                       "",
	"---\n---\na: 1\n---\n# no\n--- # yes\nb: 2\n":                      "{a=1} {b=2}",
	"%YAML 1.2\n---\na: 1\n...\nb: 2\n":                                 "{a=1} {b=2}",
	"a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}":                             "{a={p=1 q=2} b={q=3 p=1}}",
	"- &x {p: 1}\n- &y {p: 2, q: 2}\n- <<: [*x, *y]":                    "[{p=1} {p=2 q=2} {p=1 q=2}]",
	"a:\n- x\n-\n- y\nb: 1":                                             "{a=[x ~ y] b=1}",
	"a:\n  - x\n  -\nb: 1":                                              "{a=[x ~] b=1}",
	"{m: [02:00:5e, 2001:db8::1, h:22, k: v], h: a:22}":                 "{m=[02:00:5e 2001:db8::1 h:22 {k=v}] h=a:22}",
	"- a\tb\n  c  \n- d":                                                "[a\tb c d]",
	"a:\n- x\n-\nb: 1":                                                  "{a=[x ~] b=1}",
	"- a: # c\n  b:\n  # c\n  - x\n  c:\n    d:\n- - e:\n  -\n    f: g": "[{a=~ b=[x] c={d=~}} [{e=~} {f=g}]]",
	"&k a:\n  x\n'b':\n  [y]\n? c\n:\nd:":                               "{a=x b=[y] c=~ d=~}",
	"{a, 'b', c: , d: [e, f], g: {h}, i: }":                             "{a=~ b=~ c=~ d=[e f] g={h=~} i=~}",
	"a: 1 # caf\xe9":                                                    "{a=1}",
	"a: &x\nb: 1":                                                       "{a=~ b=1}",
	"a:\tx\t# tabs\nb: p\tq":                                            "{a=x b=p\tq}",
}

func TestValuesAreWhatWasTyped(t *testing.T) {
	for text, want := range wellFormed {
		documents, problems := yamltree.Parse("f", text)
		assert.Empty(t, problems, text)
		assert.Equal(t, want, show(documents...), text)
	}
}

func TestPositionsCountFromTheStartOfTheFile(t *testing.T) {
	documents, _ := yamltree.Parse("f", "a: 1\n---\n# comment\n\ntext: |\n  x\n\n"+
		"list:   \n  - é: \"q\"  \n  - k:   v   # c\n  - [x,  y]\n  - w   \n")
	require.Len(t, documents, 2)
	for path, want := range map[string]string{
		"list 0":   "f:9:5",
		"list 0 é": "f:9:8",
		"list 1 k": "f:10:10",
		"list 2 1": "f:11:10",
		"list 3":   "f:12:5",
	} {
		assert.Equal(t, want, documents[1].Get(strings.Fields(path)...).String(), path)
	}
}

func aliasBomb() string {
	text := []byte("a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		text = fmt.Appendf(text, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return string(text)
}

var malformed = map[string]string{
	"a: 1\nb: 2\na: 3":                `^f:3:1: .*"a" is there twice`,
	"{a: 1, 'a': 2}":                  `^f:1:8: .*"a" is there twice`,
	"# caf\xe9\nrack: S\xfcd":         `^f:2:7: this is not UTF-8`,
	"a\x00:\x00 \x001\x00":            `^f:1:1: .*NUL bytes.*save it as UTF-8`,
	strings.Repeat("k", 1025) + ": 1": `^f:1:1: this key is longer than 1024 bytes`,
	"a:\n\tb: 1":                      `^f:2:1: .*not tabs`,
	"a: @compute":                     `^f:1:4: .*starts with @ in quotes`,
	"a: [exe[1-4]]":                   `^f:1:8: .*exe\[1-4\] in quotes`,
	"a: *.log":                        `^f:1:4: .*starts with \* in quotes`,
	"a: !exe1 b":                      `^f:1:4: .*starts with ! in quotes`,
	"a: &a [*a]":                      `^f:1:8: no anchor &a`,
	"a: {<<: 1}":                      `^f:1:\d: << merges mappings`,
	"a:\u00a0x\nb: 1":                 `no-break spaces`,
	"password: 'hunter2\nb: 1":        `^f:1:11: not valid YAML`,
	strings.Repeat("[", 50_000):       `^f:1:101: nested more than 100 deep`,
	strings.Repeat("- ", 200):         `nested more than 100 deep`,
	aliasBomb():                       `aliases of this document stand for more than`,
}

func TestProblemsHaveAPlaceAndAFixAndQuoteNoValue(t *testing.T) {
	for text, want := range malformed {
		documents, problems := yamltree.Parse("f", text+"\n---\nnext: 1\n")
		if assert.Len(t, problems, 1, "%.40q", text) {
			assert.Regexp(t, want, problems[0].Error())
			assert.NotContains(t, problems[0].Error(), "hunter2")
			assert.Equal(t, "{next=1}", show(documents...))
		}
	}
}

func TestAnchorsEndWithTheirDocument(t *testing.T) {
	_, problems := yamltree.Parse("f", "a: &x 1\n---\nb: *x\n")
	require.Len(t, problems, 1)
	assert.ErrorContains(t, problems[0], "f:3:4: no anchor &x")
}

func TestMappingsMergeAndAllElseReplaces(t *testing.T) {
	d, _ := yamltree.Parse("f", "{m: {a: 1, b: 1}, l: [1, 2], s: 1, n: 1}\n---\n{m: {b: 2, c: 2}, l: [3], s: 2, n: null}")
	assert.Equal(t, "{m={a=1 b=2 c=2} l=[3] s=2 n=1}", show(yamltree.Merge(d[0], d[1])))
	assert.Equal(t, "{m={a=1 b=1} l=[1 2] s=1 n=1}", show(d[0]), "aliases share values, so none may be edited")
}

func FuzzParse(f *testing.F) {
	for _, samples := range []map[string]string{wellFormed, malformed} {
		for text := range samples {
			f.Add(text[:min(len(text), 200)])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		documents, problems := yamltree.Parse("f", text+"\n---\nlast: 1\n")
		require.NotEmpty(t, documents)
		assert.Equal(t, "{last=1}", show(documents[len(documents)-1]), "no document harms the next")
		for _, p := range problems {
			assert.Positive(t, p.Line)
		}
	})
}
