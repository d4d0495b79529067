package record

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

func lineOf(t testing.TB, id string, phase change.Phase, nodes string) string {
	t.Helper()
	record := change.Record{Time: time.Unix(1e9, 0), ID: id, Phase: phase, Nodes: nodeset.MustParse(nodes)}
	text, err := json.Marshal(line{Version: version, Record: record})
	require.NoError(t, err)
	return string(text) + "\n"
}

func logOf(t testing.TB, text string) Log {
	t.Helper()
	log := Log{Dir: t.TempDir()}
	require.NoError(t, os.WriteFile(log.path(), []byte(text), 0o600))
	return log
}

func TestLastChangesAreThoseOfTheWholeLog(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString(lineOf(t, "long", change.Started, "n1"))
	for i := range 4000 {
		nodes := fmt.Sprint("n", random.IntN(200))
		text.WriteString(lineOf(t, fmt.Sprint(i), change.Started, nodes))
		if random.IntN(10) > 0 {
			text.WriteString(lineOf(t, fmt.Sprint(i), change.Finished, nodes))
		}
	}
	text.WriteString(lineOf(t, "long", change.Finished, "n1"))
	text.WriteString(lineOf(t, "refusal", change.Refused, "n2"))
	log := logOf(t, text.String())

	for _, nodes := range []*nodeset.Set{nil, new(nodeset.MustParse("n1")), new(nodeset.MustParse("n[2-50]"))} {
		all, err := log.History(t.Context(), Filter{Nodes: nodes})
		require.NoError(t, err)
		for _, last := range []int{1, 5, 300, 5000} {
			got, err := log.History(t.Context(), Filter{Nodes: nodes, Last: last})
			require.NoError(t, err)
			assert.Equal(t, all[max(0, len(all)-last):], got, "the last %d of %v", last, nodes)
		}
	}
}

func TestLastChangesComeFromTheEnd(t *testing.T) {
	refusal := lineOf(t, "a", change.Refused, "n1")
	log := logOf(t, "torn\n"+strings.Repeat(refusal, 5000)+"torn\n"+refusal)
	var notes []string
	log.Note = func(message string) { notes = append(notes, message) }

	changes, err := log.History(t.Context(), Filter{Last: 5})
	require.NoError(t, err)
	assert.Len(t, changes, 5)
	assert.Equal(t, []string{"left out " + log.path() + ":5002: damaged"}, notes, "the first line is not read")
}

func BenchmarkLastOf100MB(b *testing.B) {
	pair := lineOf(b, "a", change.Started, "n[1-64]") + lineOf(b, "a", change.Finished, "n[1-64]")
	log := logOf(b, strings.Repeat(pair, 100<<20/len(pair)))
	for b.Loop() {
		changes, err := log.History(b.Context(), Filter{Last: 5})
		require.NoError(b, err)
		require.Len(b, changes, 5)
	}
}

func FuzzDamageToTheAuditLogCostsNoOtherLine(f *testing.F) {
	last := lineOf(f, "last", change.Refused, "n[1-2]")
	f.Add(`{"v":1,"time":"2026-01-02T03:04:05Z","id":"a","phase":"started","nodes":"n[1-4]"}` + "\n\x00\x00" +
		`{"v":1,"time":"2026-01-02T03:04:06Z","id":"a","phase":"finished","nodes":"n[1-4]","outcomes":{"ok":"n1"}}` +
		"\n{\"v\":")
	f.Fuzz(func(t *testing.T, text string) {
		lines := bufio.NewReader(strings.NewReader(text + "\n" + last))
		read, err := readChanges(t.Context(), lines, query{Filter: Filter{AllContexts: true}})
		require.NoError(t, err)
		require.NotEmpty(t, read.changes)
		newest := read.changes[len(read.changes)-1]
		assert.Equal(t, "last", newest.ID)
		assert.Equal(t, "n[1-2]", newest.Nodes.String())
		assert.LessOrEqual(t, len(read.changes)+len(read.skipped), strings.Count(text, "\n")+2)
	})
}
