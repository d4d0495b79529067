package groups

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
		var problems config.Problems
		var flat, yaml clusterShellFiles
		new(clusterShellFiles).readYAML("f", text, new(config.Problems))
		flat.readFlat("f", strings.ToValidUTF8(text, "?"), &problems)
		if len(problems) > 0 || len(flat.order) == 0 {
			return
		}
		lines := []string{flatSource + ":"}
		for group, expr := range flat.Sources[flatSource] {
			if len(group) > yamltree.MaxKeyLength {
				t.Skip("YAML has no such key")
			}
			lines = append(lines, "  "+config.Quote(group)+": "+config.Quote(expr))
		}
		written := strings.Join(lines, "\n")
		yaml.readYAML("f", written, &problems)
		require.Empty(t, problems, written)
		assert.Equal(t, flat.Sources, yaml.Sources, written)
		for group := range flat.Sources[flatSource] {
			if nodes, err := (clusterShellSource{files: &flat}).Resolve(t.Context(), group); err == nil && nodes != "" {
				_, err = nodeset.Parse(nodes)
				assert.NoError(t, err)
			}
		}
	})
}
