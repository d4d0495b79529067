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
