package render_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// awkwardTexts have each byte of some characters at the end of a piece.
func awkwardTexts() []string {
	const awkward = "😀\u202e\xf0\x9f\x00\"\ufeff\x7f\n"
	var texts []string
	for back := range len(awkward) + 1 {
		texts = append(texts, strings.Repeat(".", render.PieceSize-back)+awkward)
	}
	return texts
}

func TestALongTextIsWrittenAsAShortOneIs(t *testing.T) {
	type inner struct {
		Text string `json:"text"`
	}
	type outer struct {
		Inner inner  `json:"inner"`
		Text  string `json:"text"`
		After int    `json:"after"`
	}
	list := render.Result{Streamed: true}
	for _, format := range []string{"json", "yaml", "jq=.[].text", "jq=."} {
		for _, text := range awkwardTexts() {
			long := render.Long{Object: outer{}, Texts: map[string]io.Reader{"text": strings.NewReader(text)}}
			want := shown(t, format, list, outer{Text: text})
			got := shown(t, format, list, long)
			assert.Zero(t, len(got)-len(want), "%s has bytes too many", format)
			assert.Equal(t, strings.ReplaceAll(want, ".", ""), strings.ReplaceAll(got, ".", ""), format)
		}
	}
}

// A writeList keeps each write apart.
type writeList []string

func (w *writeList) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func copied(t *testing.T, text string) writeList {
	var writes writeList
	result := render.Result{Text: func(p *render.Printer) { p.Copy("n1: ", strings.NewReader(text)) }}
	require.NoError(t, renderer(t, "table", &writes).Finish(t.Context(), result))
	return writes
}

func TestCopyWritesALineWholeUnlessItIsHuge(t *testing.T) {
	for _, text := range awkwardTexts() {
		want := writeList{"n1: " + term.EscapeBut(text, "\n"), "n1: end\n"}
		assert.Equal(t, want, copied(t, text+"end"))
	}
	writes := copied(t, strings.Repeat("\x00", 1<<20))
	assert.Greater(t, len(writes), 2)
	assert.Equal(t, "n1: "+strings.Repeat(`\x00`, 1<<20)+"\n", strings.Join(writes, ""))
}
