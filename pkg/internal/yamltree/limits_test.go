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
