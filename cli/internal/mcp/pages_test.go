package mcp_test

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
)

// pages makes a call and follows its cursors.
func (a *agent) pages(tool string, arguments object) []object {
	a.t.Helper()
	pages := []object{a.ok(tool, arguments)}
	for cursor := pages[0]["cursor"]; cursor != nil; cursor = pages[len(pages)-1]["cursor"] {
		pages = append(pages, a.ok("next_page", object{"cursor": cursor}))
	}
	return pages
}

// outputs returns the output of each page of a command that must need several.
func (a *agent) outputs(args ...string) (outputs []string, total int) {
	a.t.Helper()
	pages := a.pages("read_command", command(args...))
	require.Greater(a.t, len(pages), 1, "%q", args)
	for i, page := range pages {
		assert.EqualValues(a.t, i+1, page["page"])
		assert.EqualValues(a.t, len(pages), page["pages"])
		assert.NotContains(a.t, page, "truncated")
		outputs = append(outputs, page["output"].(string))
	}
	return outputs, int(pages[0]["total"].(float64))
}

func TestEqualRowsAreFoldedBeforeAnyIsPaged(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 64})
	for _, format := range []string{"table", "json", "yaml"} {
		out := a.ok("read_command", command("bmc", "sensors", "@compute", "-o", format))
		assert.Equal(t, true, out["folded"], format)
		assert.NotContains(t, out, "cursor", format)
		assert.Contains(t, out["output"], "exe[0001-0012,0014-0064]", format)
		assert.Contains(t, out["output"], "exe0013", format)
	}
	assert.NotContains(t, a.ok("read_command", command("bmc", "sensors", "exe[1-2]", "-o", "json")), "folded", "what fits stays as it is")

	var listed nodeset.Set
	for _, page := range a.pages("query_slurm", object{"what": "nodes", "limit": 64}) {
		assert.Equal(t, 64.0, page["total"])
		for _, row := range page["nodes"].([]any) {
			listed = listed.Union(nodeset.MustParse(row.(object)["node"].(string)))
		}
	}
	assert.Equal(t, "exe[0001-0064]", listed.String())
}

func TestPagesHaveEachRowOnceAndAreValid(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 400})
	want := decode[[]any](t, a.operate("node", "list", "-o", "json"))

	var got []any
	outputs, total := a.outputs("node", "list", "-o", "json")
	for _, output := range outputs {
		got = append(got, decode[[]any](t, output)...)
	}
	assert.Equal(t, want, got)
	assert.Len(t, want, total)

	got = nil
	outputs, _ = a.outputs("node", "list", "-o", "yaml")
	for _, output := range outputs {
		text, err := yaml.YAMLToJSON([]byte(output))
		require.NoError(t, err)
		got = append(got, decode[[]any](t, string(text))...)
	}
	assert.Equal(t, want, got)

	got = nil
	outputs, total = a.outputs("node", "list", "-o", "jq=.")
	assert.Equal(t, strings.Count(strings.Join(outputs, ""), "\n"), total)
	for line := range strings.Lines(strings.Join(outputs, "")) {
		got = append(got, decode[[]any](t, line)...)
	}
	assert.Equal(t, want, got, "one long line of jq becomes several")

	outputs, _ = a.outputs("node", "list", "-o", "jq=.[]")
	assert.Equal(t, a.operate("node", "list", "-o", "jq=.[]"), strings.Join(outputs, ""))

	for _, page := range a.pages("read_command", command("config", "schema")) {
		assert.NotEmpty(t, decode[object](t, page["output"].(string)))
	}

	rows := 0
	outputs, total = a.outputs("node", "list", "-o", "csv")
	for _, output := range outputs {
		records, err := csv.NewReader(strings.NewReader(output)).ReadAll()
		require.NoError(t, err)
		assert.Contains(t, records[0][0], "NODE", "each page has the header")
		rows += len(records) - 1
	}
	assert.Equal(t, total, rows)

	var described []string
	for _, page := range a.pages("describe_nodes", object{"nodes": "exe[1-64]"}) {
		for _, row := range page["nodes"].([]any) {
			described = append(described, row.(object)["node"].(string))
		}
	}
	assert.Len(t, described, 64)
	assert.Equal(t, "exe[0001-0064]", nodeset.OfValid(described...).String())
}

func TestCursorRunsNothingAgain(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 64})
	cursor := object{"cursor": a.ok("describe_nodes", object{"nodes": "@compute"})["cursor"]}
	second := a.ok("next_page", cursor)
	a.operate("slurm", "node", "drain", "fan noise", "@compute")
	commands := len(a.cluster.Host("login01").Commands())
	assert.Equal(t, second, a.ok("next_page", cursor))
	assert.Len(t, a.cluster.Host("login01").Commands(), commands)

	assert.Contains(t, a.failed("describe_nodes", cursor), "next: call next_page")

	for range 16 {
		a.ok("read_command", command("version", "-o", "jq=range(5000)"))
	}
	for _, gone := range []any{cursor["cursor"], "", "x.1", ".-1"} {
		assert.Regexp(t, `^error: there is no cursor .*\nnext: repeat a read`, a.failed("next_page", object{"cursor": gone}))
	}
}

func TestDocumentWithOneHugeTextStaysValid(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 2})
	comments := strings.Repeat("# "+strings.Repeat("x", 1000)+"\n", 2200)
	require.NoError(t, a.cluster.Host("mgmt01").WriteFile("/etc/dhcp/dhcpd.conf", []byte(comments)))
	out := a.ok("read_command", command("dhcp", "config", "-o", "json"))
	assert.Equal(t, true, out["truncated"])
	assert.Contains(t, fmt.Sprint(decode[any](t, out["output"].(string))), "# xxx")
}

func TestDeepDocumentIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 2})
	const deep = `jq=reduce range(300) as $i ([range(5000)]; [.])`
	assert.Contains(t, a.failed("read_command", command("version", "-o", deep)), "cannot be divided")
}

func TestOversizeRowsAndErrorsFit(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 2})
	out := a.pages("read_command", command("version", "-o", `jq="first", "\"é" * 20000, "last"`))
	assert.Equal(t, true, out[0]["truncated"])
	var text strings.Builder
	for _, page := range out {
		text.WriteString(page["output"].(string))
	}
	assert.Regexp(t, `^first\n("é)+"?…\nlast\n$`, text.String())

	selected := a.ok("select_nodes", object{"nodes": "n[1-20000/2]"})
	assert.Equal(t, 10000.0, selected["count"])

	var names []string
	for i := range 5000 {
		names = append(names, fmt.Sprintf("n%dx", i*7%5003*2))
	}
	selected = a.ok("select_nodes", object{"nodes": strings.Join(names, ",")})
	assert.Equal(t, true, selected["truncated"])
	assert.Regexp(t, `,…$`, selected["nodes"], "no half of a name")
	a.failed("plan_change", object{"action": "drain", "nodes": strings.Join(names, ","), "reason": "x"})
	a.failed("query_slurm", object{"what": strings.Repeat("x", 100_000)})
}
