package cluster_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func ExampleImportGenders() {
	genders := "exe[01-08] compute,rack=r1\nexe[07-08] gpu=a100\n"
	inventory, err := cluster.ImportGenders(strings.NewReader(genders), "genders", "hall")
	if err != nil {
		fmt.Println(err)
	}
	fmt.Print(inventory.YAML)
	// Output:
	// apiVersion: clusterctl/v1alpha1
	// kind: NodeInventory
	// metadata:
	//   name: hall
	// spec:
	//   nodes:
	//     - nodes: "exe[01-08]"
	//       rack: r1
	//       attributes:
	//         compute: "true"
	//     - nodes: "exe[07-08]"
	//       attributes:
	//         gpu: a100
}

func importedEntries(t *testing.T, imported cluster.Import, err error) string {
	t.Helper()
	require.NoError(t, err)
	_, entries, _ := strings.Cut(string(imported.JSON), `"spec":{"nodes":`)
	return strings.TrimSuffix(entries, "}}")
}

func TestImportGenders(t *testing.T) {
	imported, err := cluster.ImportGenders(strings.NewReader(
		"\ufeff# all of them\r\n\r\nN[1-2],Login\tall, share=50%% # a remark\r\nn[1-2] alias=e%n\r\nspare\r\n"), "genders", "")
	assert.JSONEq(t, `[
		{"nodes": "login,n[1-2]", "attributes": {"all": "true", "share": "50%"}},
		{"nodes": "n1", "attributes": {"alias": "en1"}}, {"nodes": "n2", "attributes": {"alias": "en2"}}, {"nodes": "spare"}
	]`, importedEntries(t, imported, err))

	for text, want := range map[string]string{
		"n[1-2] a=1\nn2 a=2": `genders:2:1: a: n2 has "2" here and "1" on line 1`,
		"n1 a b":             `genders:1:1: "a b" is not NAME`,
		"\nn[1- a":           "genders:2:1: ",
		"n[1-99999999] a":    "at most",
		"# nothing":          "genders names no node",
	} {
		_, err := cluster.ImportGenders(strings.NewReader(text), "genders", "")
		assert.ErrorContains(t, err, want)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}

func TestImportCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const plain = "node,ip,mac,cid,rack,serial number\nexe1,192.0.2.1,02:00:00:00:00:01,007,r1,é 1\nexe2,192.0.2.2,,,r1,\n"
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"plain":           plain,
		"European Excel":  "\ufeffsep=;\r\n" + edited(",", ";", "\n", "\r\n"),
		"tabs":            edited(",", "\t"),
		"titles":          "Nodes,,,,,\n\"Hall 2, east\",,,,,\n,,,,,\n\n" + plain,
		"other headers":   edited("node,ip,mac,cid,rack,serial number", "Host Name,IP Address,MAC-1,CID,RACK,SERIAL_NUMBER"),
		"upper case":      edited("exe", "EXE", "02:00:00:00:00:01", "0200.0000.0001"),
		"decomposed":      edited("é", "e\u0301"),
		"padded":          edited(",", " , ", "\n", ",,\n"),
		"quoted":          edited("exe1", `"exe1"`, "é 1", "\"é\n1\""),
		"zeros kept":      edited("007", `="007"`),
		"placeholders":    edited(",,,r1,", ",N/A,-,r1,"),
		"joined":          plain + "\n" + plain,
		"totals, remarks": plain + "Total,2\n# checked in May\n",
	} {
		imported, err := cluster.ImportCSV(strings.NewReader(text), "a.csv", "")
		assert.JSONEq(t, `[
			{"nodes": "exe[1-2]", "rack": "r1"},
			{"nodes": "exe1", "address": "192.0.2.1", "cid": "007", "macs": ["02:00:00:00:00:01"], "attributes": {"serialNumber": "é 1"}},
			{"nodes": "exe2", "address": "192.0.2.2"}
		]`, importedEntries(t, imported, err), name)
	}
}

func TestImportCSVLevelsAndSpellings(t *testing.T) {
	const table = "node;level;rack\nn1;12.0;r1\nn2;12,00;R1\nn3;1.2E+01;R1\nn4;１２;r1.\nn5;1.5;r1\nn6;NaN;r1"
	imported, err := cluster.ImportCSV(strings.NewReader(table), "a.csv", "")
	entries := importedEntries(t, imported, err)
	levels := regexp.MustCompile(`"level":"[^"]*"`).FindAllString(entries, -1)
	slices.Sort(levels)
	assert.ElementsMatch(t, []string{`"level":"12"`, `"level":"1.5"`}, slices.Compact(levels))
	require.Len(t, imported.Notes, 2)
	assert.Contains(t, imported.Notes[0], `a.csv:3: rack: "R1" and the "r1" of line 2`)
}

func TestImportCSVRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "a.csv names no node",
		"exe1,192.0.2.1\n":                     "no header was found",
		"PK\x03\x04\x00":                       "save its sheet as CSV",
		"node,U,level\nn1,,\n":                 `a.csv:1:1: column 3, "level", means the same`,
		"Title\n\nnode,ip\nn1,192.0.2\n":       `a.csv:4:1: ip: "192.0.2" is not an IP address`,
		"node,mac\nn1,2.00E+10\n":              "not a hardware address",
		"node,rack\nn1,r1\nn1,r2\n":            `n1 has "r2" here and "r1" on line 2`,
		"node,ip\nn1,192.0.2.1\nn2,192.0.2.1":  "n2 has 192.0.2.1, as has n1 at a.csv:2:1",
		"node,ip\nn[1-2],192.0.2.1":            "belong to one node",
		"node\nn1&nbsp\nn2\n":                  `a.csv:2:1: "n1&nbsp" holds &`,
		"node,rack\n,r1\n":                     `a.csv:2:1: this row has nothing under "node"`,
		"node,rack\nn1,r1,r2\n":                "this row has 3 cells and the header 2",
		"node,rack\nn1,r1\nMade on Monday\n":   "is no node name",
		"node,rack\nn1,\"r1\nn2,r2\nn3,r3\n\n": "a.csv:2:1: a quoted cell does not end",
	} {
		_, err := cluster.ImportCSV(strings.NewReader(text), "a.csv", "")
		assert.ErrorContains(t, err, want, text)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
}

func BenchmarkImportCSV(b *testing.B) {
	text := []byte("node,ip,mac,rack,level,class\n")
	for i := range 10_000 {
		text = fmt.Appendf(text, "exe%05d,10.0.%d.%d,02:00:00:00:%02x:%02[3]x,r%[5]d,%d,compute\n", i, i/256, i%256, i/256, i/40, i%40)
	}
	for b.Loop() {
		_, err := cluster.ImportCSV(strings.NewReader(string(text)), "a.csv", "")
		require.NoError(b, err)
	}
}
