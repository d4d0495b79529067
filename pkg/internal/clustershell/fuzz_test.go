package clustershell

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

func FuzzGroupFileMeansTheSameInBothForms(f *testing.F) {
	f.Add("# site\ncompute: n[1-4]\ngpu: 'g1 g2'\ncompute: n9 # late\nall: @compute,@gpu\nloop: @loop\n")
	f.Add("roles:\n  a: [n1, n2]\n  b: '@a!n1'\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseYAML("f", text)
		flat, err := parseFlat("f", strings.ToValidUTF8(text, "?"))
		if err != nil || len(flat) == 0 {
			return
		}
		lines := []string{flatSource + ":"}
		for group, expr := range flat {
			if len(group) > yamltree.MaxKeyLength {
				t.Skip("YAML has no such key")
			}
			lines = append(lines, "  "+config.Quote(group)+": "+config.Quote(expr))
		}
		written := strings.Join(lines, "\n")
		tables, err := parseYAML("f", written)
		require.NoError(t, err, written)
		require.Len(t, tables, 1)
		assert.Equal(t, flat, tables[0].groups, written)

		groups := newGroups(nil)
		groups.add(flatSource, tables[0])
		for group := range flat {
			if nodes, err := groups.Members(t.Context(), flatSource, group); err == nil {
				_, err = nodeset.Parse(nodes.String())
				assert.NoError(t, err)
			}
		}
	})
}
