package importer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

func FuzzCSV(f *testing.F) {
	f.Add("Assets\nNode;Rack;U;IP;MAC 1;BMC;Serial number\n" +
		"exe01;r1;12,0;192.0.2.1;02:00:00:00:00:01;bmc1;=\"007\"\nexe[2-4];\"r;2\"\nTotal;4\n")
	f.Add("hostname,mac,cid,boot path,note\nn1,02-00-00-00-00-01,c,/a,19\" rack\nn1,0200.0000.0002\n")
	f.Fuzz(func(t *testing.T, text string) { importReadsBack(t, CSV, text) })
}

func FuzzGenders(f *testing.F) {
	f.Add("# site\nexe[01-04],gpu1 compute,rack=r1, bmc=%n-ipmi,load=5%%\nexe01 level=\n")
	f.Add("exe01 " + strings.Repeat("a", yamltree.MaxKeyLength+1))
	f.Fuzz(func(t *testing.T, text string) { importReadsBack(t, Genders, text) })
}

// importReadsBack checks that the document of an accepted file is YAML that gives
// each node the attributes which the file gave it.
func importReadsBack(t *testing.T, read func(file, text string) *Result, text string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if len(word) > 3 && strings.Contains(text, "[") || strings.Count(text, "[") > 2 {
			t.Skip("large ranges only cost time")
		}
	}
	text = textfile.Clean(text)
	if CheckText("f", text) != nil {
		return
	}
	result := read("f", text)
	want := inventory.Build([]config.Inventory{{Nodes: result.Entries}}, &result.Problems)
	if len(result.Problems) > 0 || len(result.Entries) == 0 {
		return
	}
	written := inventory.Document("i", want.Fold())
	documents, problems := yamltree.Parse("f", written)
	require.Empty(t, problems, written)
	got := map[string]map[string]string{}
	for _, entry := range documents[0].Get("spec").Get("nodes").Items {
		for node := range nodeset.MustParse(entry.Get("nodes").Text).All() {
			if got[node] == nil {
				got[node] = map[string]string{}
			}
			for _, field := range entry.Fields {
				if field.Key == "rack" || field.Key == levelKey {
					got[node][field.Key] = field.Value.Text
				}
				for _, attribute := range field.Value.Fields {
					got[node][attribute.Key] = attribute.Value.Text
				}
			}
		}
	}
	require.Len(t, got, want.Names.Len(), written)
	for node, attributes := range got {
		assert.Equal(t, want.Node(node).Attributes, attributes, written)
	}
}

func FuzzAnsible(f *testing.F) {
	f.Add(`{"_meta": {"hostvars": {"N1": {"ansible_host": "192.0.2.1", "macs": ["02:00:00:00:00:01"], "a": {"__ansible_unsafe": "{{"}}}},
		"all": {"children": ["gpu"]}, "gpu": {"hosts": ["N1", "n2"], "children": ["gpu"]}}`)
	f.Fuzz(func(t *testing.T, text string) { importReadsBack(t, Ansible, text) })
}
