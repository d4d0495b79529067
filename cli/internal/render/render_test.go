package render_test

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func renderer(t *testing.T, format string, out io.Writer) *render.Renderer {
	t.Helper()
	parsed, err := render.ParseFormat(format)
	require.NoError(t, err)
	return render.New(parsed, render.Output{Stdout: out, Stderr: io.Discard})
}

func shown(t *testing.T, format string, result render.Result, parts ...any) string {
	t.Helper()
	var out strings.Builder
	r := renderer(t, format, &out)
	for _, part := range parts {
		r.Part(t.Context(), render.Result{Value: part})
	}
	require.NoError(t, r.Finish(t.Context(), result))
	return out.String()
}

type row struct {
	Node   string            `json:"node"`
	Bytes  uint64            `json:"bytes"`
	Tags   []string          `json:"tags"`
	Labels map[string]string `json:"labels"`
}

var rows = []any{row{Node: "n9", Bytes: math.MaxUint64}, &row{
	Node:   "n10",
	Tags:   []string{"<a>"},
	Labels: map[string]string{"b": "1", "a": ""},
}}

func TestEveryFormat(t *testing.T) {
	table := render.NewTable("NODE", "+RACK", "STATE", "ERROR?")
	table.Add("n9", "", "up")
	table.Add("n10", "r1")
	result := render.Result{Value: rows, Table: table, Nodes: new(nodeset.MustParse("n[9-10]"))}
	for format, want := range map[string]string{
		"table":   "NODE  STATE\nn9    up\nn10\n",
		"wide":    "NODE  RACK  STATE\nn9    -     up\nn10   r1\n",
		"nodeset": "n[9-10]\n",
		"name":    "n9\nn10\n",
		"yaml": `- node: n9
  bytes: 18446744073709551615
  tags: []
  labels: {}
- node: n10
  bytes: 0
  tags:
    - "<a>"
  labels:
    a: ""
    b: "1"
`,
		"jq=.[].node":               "n9\nn10\n",
		"jq=.[0].bytes | ., . + 1":  "18446744073709551615\n18446744073709551616\n",
		"jq=map(.tags)":             `[[],["<a>"]]` + "\n",
		"jq=[env, $ENV] | tostring": "[{},{}]\n",
	} {
		assert.Equal(t, want, shown(t, format, result), format)
	}
	//nolint:testifylint // JSONEq would overlook the order of keys and the last digits
	assert.Equal(t, `[{"node":"n9","bytes":18446744073709551615,"tags":[],"labels":{}},`+
		`{"node":"n10","bytes":0,"tags":["<a>"],"labels":{"a":"","b":"1"}}]`,
		strings.Join(strings.Fields(shown(t, "json", result)), ""))
}

func TestListInPartsReadsLikeTheWhole(t *testing.T) {
	for _, format := range []string{
		"json", "yaml", "jq=.", "jq=length", "jq=.[] | select(.bytes > 0) | .node", "jq=.[].node, 1", "jq=.[].tags[]?", "jq=.[].none // 1",
		"jq=.[] as $x | length", "jq=def f: .node; .[] | f", "jq=first(.[]) | .node", "jq=.[] | .node, halt", "jq=[.[].node] | sort",
	} {
		for _, list := range [][]any{nil, rows[:1], rows} {
			assert.Equal(t, shown(t, format, render.Result{Value: list}), shown(t, format, render.Result{Streamed: true}, list...), format)
		}
	}
}

func TestFormatsThatAreRefused(t *testing.T) {
	for format, cause := range map[string]string{
		"": "the formats are", "jsonpath={.a}": "the formats are", "jq": "the formats are", "jq= ": "needs a program",
		"jq=.a | ]": "column 6", "jq=nosuch": "nosuch/0", `jq=import "a" as a; .`: "cannot load module", "jq=input": "input",
	} {
		_, err := render.ParseFormat(format)
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err), format)
	}
	assert.Equal(t, render.ErrNoNodes, renderer(t, "name", io.Discard).Finish(t.Context(), render.Lines([]string{"a"})))
	assert.ErrorContains(t, renderer(t, "jq=.a", io.Discard).Finish(t.Context(), render.Lines([]string{"a"})), "the jq program: ")
}

func TestTablesLineUpByDisplayWidthAndCutNothing(t *testing.T) {
	table := render.NewTable("A", "B")
	long := strings.Repeat("x", 500)
	for _, cell := range []string{"漢字", "👩‍🔬", "e\u0301", "\x1b\t"} {
		table.Add(cell, long)
	}
	assert.Equal(t, strings.ReplaceAll("A       B\n漢字    *\n👩‍🔬      *\ne\u0301       *\n\\x1b\\t  *\n", "*", long),
		shown(t, "table", render.Result{Table: table}))
}

func TestForeignTextIsEscapedForPeopleAndKeptForPrograms(t *testing.T) {
	const text = "a\tb\x1b[2J\r\u202e\u009b"
	result := render.Lines([]string{text})
	const escaped = "a\tb" + `\x1b[2J\r\u202e\u009b` + "\n"
	assert.Equal(t, escaped, shown(t, "table", result))
	assert.Equal(t, `- "a\tb\u001b[2J\r\u202e\u009b"`+"\n", shown(t, "yaml", result))
	assert.Equal(t, text+"\n", shown(t, "jq=.[]", result))

	var terminal strings.Builder
	format, _ := render.ParseFormat("jq=.[]")
	toTerminal := render.New(format, render.Output{Stdout: &terminal, Stderr: io.Discard, EscapeStrings: true})
	require.NoError(t, toTerminal.Finish(t.Context(), result))
	assert.Equal(t, escaped, terminal.String())
}

func TestYAMLQuotesWhatCouldBeAnotherType(t *testing.T) {
	const ambiguous = "y No ON off True null ~ 0600 0008 1e3 1_000 0x1f 1.10 .inf -1 2026-01-01 12:34:56:01:02:03 = << e3"
	for text := range strings.FieldsSeq(ambiguous) {
		assert.Equal(t, `"`+text+`": "`+text+`"`+"\n", shown(t, "yaml", render.Result{Value: map[string]string{text: text}}))
	}
}

func FuzzTextReadsBack(f *testing.F) {
	for _, seed := range []string{"", "a: b # c", " a ", "exe[1-2,4]", "a\n\nb\n", "\"'\\", "\x00\x7f\u0085\u2028\ufeff😀", "- a", "a - b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("neither format can hold it")
		}
		value := map[string][][]string{"key": {{text, "end"}, {}}}
		for format, decode := range map[string]func([]byte, any) error{"json": json.Unmarshal, "yaml": yaml.Unmarshal} {
			var read map[string][][]string
			require.NoError(t, decode([]byte(shown(t, format, render.Result{Value: value})), &read))
			assert.Equal(t, value, read, format)
		}
	})
}

type closedPipe struct{ writes int }

func (p *closedPipe) Write([]byte) (int, error) {
	p.writes++
	return 0, syscall.EPIPE
}

func TestEndlessOutputStopsAtAClosedPipeOrAnInterrupt(t *testing.T) {
	endless := render.Result{Value: 1, Nodes: new(nodeset.MustParse("n[1-999999999999]"))}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, format := range []string{"name", "jq=repeat(1)"} {
		var pipe closedPipe
		assert.ErrorIs(t, renderer(t, format, &pipe).Finish(t.Context(), endless), syscall.EPIPE)
		assert.Equal(t, 1, pipe.writes)
	}
	assert.ErrorIs(t, renderer(t, "jq=last(repeat(1))", io.Discard).Finish(cancelled, endless), context.Canceled)
	assert.NoError(t, renderer(t, "name", io.Discard).Finish(cancelled, endless))
}
