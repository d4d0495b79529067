package cluster

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

func FuzzDamageToTheAuditLogCostsNoOtherLine(f *testing.F) {
	last := auditLine{auditVersion, change.Record{Time: time.Unix(1e9, 0), ID: "last", Phase: change.Refused, Nodes: nodeset.MustParse("n[1-2]")}}
	line, err := json.Marshal(last)
	require.NoError(f, err)
	f.Add(`{"v":1,"time":"2026-01-02T03:04:05Z","id":"a","phase":"started","nodes":"n[1-4]"}` + "\n\x00\x00" +
		`{"v":1,"time":"2026-01-02T03:04:06Z","id":"a","phase":"finished","nodes":"n[1-4]","outcomes":{"ok":"n1"}}` + "\n{\"v\":")
	f.Fuzz(func(t *testing.T, text string) {
		changes, skipped, err := readAudit(t.Context(), strings.NewReader(text+"\n"+string(line)), func(change.Record) bool { return true })
		require.NoError(t, err)
		require.NotEmpty(t, changes)
		assert.Equal(t, "last", changes[len(changes)-1].ID)
		assert.Equal(t, "n[1-2]", changes[len(changes)-1].Nodes.String())
		assert.LessOrEqual(t, len(changes)+len(skipped), strings.Count(text, "\n")+2)
	})
}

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
			if nodes, err := (clusterShellSource{files: &flat}).resolve(t.Context(), group); err == nil && nodes != "" {
				_, err = nodeset.Parse(nodes)
				assert.NoError(t, err)
			}
		}
	})
}
