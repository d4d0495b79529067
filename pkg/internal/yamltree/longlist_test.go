package yamltree

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var listItems = []string{
	"- plain\n", "-\n", "- a:\n", "- a: 1\n  b:\n", "-\n  a: 1\n", "- a:\n  - x\n  - y\n", "- - x\n  - y\n",
	"- {a: 1, b}\n", "- [02:00:5e, x]\n", "- [a,\n  b]\n", "- one\n  two\n", "- \"one\n  - two\"\n", "- a\tb  \n",
	"- |\n  - text\n  # more\n\n", "- a: |+\n    text\n\n", "- >-\n  folded\n", "- x # note\n# more\n\n",
	"- &item {a: 1}\n- *item\n", "- <<: *early\n  b: 2\n", "- !!str 1\n", "- é: ü\n",
	"- *unknown\n", "- a: 1\n  a: 2\n", "- @group\n", "- \"open\n", "- [open\n", "- \xff\n",
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

func TestAListInBatchesIsReadAsItIsWhole(t *testing.T) {
	const head = "early: &early {a: 0}\n"
	for _, first := range listItems {
		for _, second := range listItems {
			list := first + second + "- &late last\n"
			for _, text := range []string{
				head + "list:\n" + list + "after: *late\n",
				head + "list: &all\n" + indented(list) + "after: *all\n",
				head + "text: |\n" + indented(list),
				head + "text: 'start\n" + indented(list) + "  end'\n",
				"- &early {a: 0}\n" + first + second,
			} {
				piece := Piece{Start: Origin{File: "f", Line: 7, Column: 1}, Text: text}
				want, wantProblems := piece.parse(math.MaxInt)
				got, problems := piece.parse(1)
				if strings.Count(text, "open") == 1 || !strings.Contains(text, "open") {
					require.Equal(t, want, got, "%s\n%v\n%v", text, wantProblems, problems)
					require.Equal(t, len(wantProblems) > 0, len(problems) > 0, text)
				}
			}
		}
	}
}

func TestAProblemInALongListHasItsLine(t *testing.T) {
	entries := strings.Repeat("- nodes: exe1\n  rack: R1\n", 5000)
	for text, line := range map[string]int{
		"nodes:\n" + entries + "- a: 1\n  a: 2\n" + entries: 10_003,
		"nodes:\n" + entries + "after: *unknown\n":          10_002,
	} {
		_, problems := Parse("f", text)
		require.Len(t, problems, 1)
		assert.Equal(t, line, problems[0].Line)
	}
}

func TestWordsAreCountedAsTheManualSays(t *testing.T) {
	for text, words := range map[string]int{"- rack: R01\n": 4, `{"a": "b", "c":""}`: 9, "[a,a] ": 5} {
		assert.True(t, hasMoreWords(text, words-1), text)
		assert.False(t, hasMoreWords(text, words), text)
	}
}

func TestDenseTextIsRefusedUnread(t *testing.T) {
	dense := func(words int) string { return "[" + strings.Repeat("a,", words/2) + "]\n" }
	for _, c := range []struct {
		text  string
		limit int
	}{
		{text: dense(maxWordsAtOnce), limit: maxWordsAtOnce},
		{text: "- " + dense(maxWordsAtOnce) + "- last\n", limit: maxWordsAtOnce},
		{text: strings.Repeat("---\n"+dense(maxFileWords/10), 10), limit: maxFileWords},
	} {
		_, problems := Parse("f", c.text)
		require.Len(t, problems, 1)
		assert.Contains(t, problems[0].Cause, fmt.Sprintf("more than %d words", c.limit))
	}
}
