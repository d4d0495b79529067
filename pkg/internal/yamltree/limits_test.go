package yamltree_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

func TestKeysAreLimitedForEachMappingOfLines(t *testing.T) {
	lines := func(format string) string {
		var text strings.Builder
		for i := range 10_001 {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	for _, format := range []string{"k%d: v\n", "k%d:\n- a: b\n"} {
		_, problems := yamltree.Parse("f", lines(format))
		require.Len(t, problems, 1)
		assert.Contains(t, problems[0].Cause, "more than 10000 keys")
	}
	for _, text := range []string{lines("- k%d: v\n"), "{\n" + lines("k%d: v,\n") + "}\n"} {
		_, problems := yamltree.Parse("f", text)
		assert.Empty(t, problems)
	}
}

func TestALargeDocumentIsRefusedUnread(t *testing.T) {
	_, problems := yamltree.Piece{Text: strings.Repeat("[", 64<<20+1)}.Parse()
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Cause, "larger than 64 MiB")
}

// The time for each entry should not depend on their number.
func BenchmarkEmptyValues(b *testing.B) {
	for _, entries := range []int{10_000, 80_000} {
		text := strings.Repeat("- rack:\n  attributes: {gpu, note: }\n", entries)
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			for b.Loop() {
				yamltree.Parse("f", text)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*entries), "ns/entry")
		})
	}
}
