package inventory_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
)

func TestFoldedDocumentReadsBack(t *testing.T) {
	texts := []string{
		"a", "007", "1e3", "no", "null", "~", "a: b", "# c", "[x", `"\`, "two\nlines",
		" é\t", "@g", "*x", "\x1b[0m", "\u2028", "12:30", "---",
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string { return texts[random.IntN(len(texts))] }
	for range 50 {
		entries := []config.NodeEntry{{Nodes: "spare"}}
		for i := range 12 {
			first := random.IntN(30)
			entry := config.NodeEntry{
				Nodes:      fmt.Sprintf("n[%02d-%02d]", first, first+random.IntN(10)),
				Attributes: map[string]string{text(): text()},
			}
			switch random.IntN(4) {
			case 0:
				entry.Rack = text()
				entry.Level = text()
			case 1:
				entry.BootPath = text()
				entry.Attributes["empty"] = ""
			case 2:
				entry.Nodes = fmt.Sprintf("n%02d", first)
				entry.CID = fmt.Sprintf("%03d", i)
				entry.Address = fmt.Sprintf("2001:db8::%d", i)
				entry.MACs = []string{fmt.Sprintf("02-00-00-00-00-%02d", i)}
				entry.BMCAddress = fmt.Sprintf("[2001:db8::1]:%d", 443+i)
				entry.Outlets = []config.Outlet{{PDU: "1", Outlet: i + 1}}
			}
			entries = append(entries, entry)
		}
		var problems config.Problems
		want := inventory.Build([]config.Inventory{{Nodes: entries}}, &problems)
		document := inventory.Document("hall", want.Fold())
		path := filepath.Join(t.TempDir(), "inventory.yaml")
		require.NoError(t, os.WriteFile(path, []byte(document), 0o600))

		store := config.Load(t.Context(), []string{path}, func(string) string { return "" }, cache.Dir{})
		require.NoError(t, store.Problems().Err(), document)
		got := inventory.Load(store.Resolve(config.Context{}, nil, &problems).Inventories, cache.Dir{}, &problems)
		require.NoError(t, problems.Err(), document)
		require.Equal(t, want.Names.String(), got.Names.String())
		for name := range want.Names.All() {
			assert.EqualExportedValues(t, want.Node(name), got.Node(name), document)
			assert.Equal(t, want.Node(name).Address, got.Node(name).Address)
		}
	}
}
