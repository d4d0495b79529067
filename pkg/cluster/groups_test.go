package cluster_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestAttributeAndStaticGroups(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	assertSelects(t, d.open(), map[string]string{
		"@gpu":       "gpu[01,001]", // the default source comes first
		"@roles:gpu": "exe0001",
		"@batch":     "exe[0001-0003]",
		"@infra":     "wlm01",
		"@none":      "",
		"@*":         "exe[0001-0004],gpu[01,001],wlm01",
		"@class:*":   "exe[0001-0004],gpu[01,001]",
		"@roles:*":   "exe[0001-0004],wlm01",
		"gpu0?":      "gpu01",
	})
	assertSelects(t, d.open("groups.defaultSource=roles", "groups.sources.roles.static={all: 'exe*', rest: '@*!@spare'}"),
		map[string]string{"@*": "exe[0001-0004]", "@rest": "exe[0001-0003]", "@gpu": "exe0001"})
	assertRefuses(t, d.open("groups.sources.roles.static={a: '@b', b: '@roles:a', c: 'exe*,@c'}"), map[string]string{
		"@exe!@spar": "unknown group @spar; did you mean spare?", "@role:a": `source "role"; did you mean roles?`,
		"@a": "@roles:a -> @roles:b -> @roles:a", "@c": "groups form a cycle",
	})
}

// queueSource answers from this machine, and notes each question in ~/asked.
func queueSource(d *testHome) (set string, asked func() string) {
	script := d.write("queue", `echo "$*" >>~/asked
case $1:$2 in
map:main) printf 'exe1\r\nexe[2-3]\n';; map:broken) echo down >&2; exit 1;; map:garbled) echo 'exe[';;
list:) echo main empty;;
esac`)
	return fmt.Sprintf("groups.sources.queue={exec: {role: local, map: [sh, %q, map, $GROUP, x$GROUP], list: [sh, %[1]q, list]}}", script),
		func() string {
			text, _ := os.ReadFile(d.home + "/asked")
			_ = os.Remove(d.home + "/asked")
			return string(text)
		}
}

func TestExecSource(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	source, asked := queueSource(d)
	c := d.open(source)
	assertSelects(t, c, map[string]string{"@main,@main": "exe[0001-0003]", "@spare": "exe0004"})
	assert.Equal(t, "map main x$GROUP\n", asked(), "once, as a whole argument, and only for what no table has")
	assertSelects(t, c, map[string]string{"@queue:empty": "", "@queue:*": "exe[0001-0003]"})
	assertRefuses(t, c, map[string]string{
		"@exe!@queue:mian": "unknown group",
		"@queue:--help":    "taken for an option",
		"@queue:garbled":   "in @queue:garbled",
		"@queue:$(id)":     "unknown group",
	})
	assert.Contains(t, asked(), "map $(id) ")

	_, err := d.open(source, "groups.sources.queue.exec.list=[echo, broken]").Select(t.Context(), "@exe!@broken")
	assert.ErrorContains(t, err, "sh on this machine exited 1: down")
	assert.Equal(t, fault.Failed, fault.Of(err))
}

func TestAnswersAreKeptForTheirTime(t *testing.T) {
	d := newHome(t, paperSite, strings.Replace(paperSite[strings.Index(paperSite, "---")+4:], "name: paper", "name: other", 1))
	source, asked := queueSource(d)
	asks := func(ttl string) bool {
		assertSelects(t, d.open(source, "groups.sources.queue.cacheTtl="+ttl), map[string]string{"@queue:main": "exe[1-3]"})
		return asked() != ""
	}
	d.Context = "paper"
	d.DryRun = true
	assert.True(t, asks("1h"))
	d.DryRun = false
	assert.True(t, asks("1h"), "a dry run keeps nothing")
	assert.False(t, asks("1h"))
	assert.True(t, asks("1ns"), "too old")
	d.Context = "other"
	assert.True(t, asks("1h"), "another context")
	entries, _ := filepath.Glob(d.home + "/.cache/clusterctl/*")
	for _, entry := range entries {
		require.NoError(t, os.Truncate(entry, 20))
	}
	assert.True(t, asks("1h"), "damaged")
}

func TestClusterShellFiles(t *testing.T) {
	d := newHome(t, paperSite, paperInventory)
	d.write("old/local.cfg", "\ufeff# flat\r\nio: exe1 # first\r\n\r\nio:\u00a0exe2\r\nboth: \"@io,@rows:a\"\r\n")
	d.write("old/rows.yaml", "rows:\n  a: [exe3, exe4]\n  007: n1\tn2\n  loop: '@loop'\n  lost: '@nowhere'\n")
	d.write("old/rows.yaml.example", "not: [read")
	source := "groups.sources.old.clustershell=" + d.home + "/old"
	c := d.open(source)
	assertSelects(t, c, map[string]string{"@io": "exe[0001-0002]", "@old:both": "exe[0001-0004]", "@rows:007": "n[1-2]"})
	assertRefuses(t, c, map[string]string{"@loop": "groups form a cycle", "@lost": "unknown group @nowhere"})

	d.write("old/groups", "a: n1\nno colon\n")
	assertRefuses(t, d.open(source), map[string]string{"@io": "old/groups:2:1: write GROUP: NODES"})
}

// openSample has ClusterShell's own example as the user's only group file.
func openSample(t *testing.T) *testHome {
	sample, err := filepath.Abs(lab.Data(t, "samples/clustershell-cluster.yaml"))
	require.NoError(t, err)
	d := newHome(t)
	d.write("etc/groups.conf", "[Main]\ndefault: roles\nautodir: "+d.home+"/etc/groups.d\n")
	require.NoError(t, os.Mkdir(d.home+"/etc/groups.d", 0o700))
	require.NoError(t, os.Symlink(sample, d.home+"/etc/groups.d/cluster.yaml"))
	return d
}

var sampleGroups = map[string]string{
	"@io": "example[2,4-5]", "@*": "example[2,4-5,32-159]", "@racks:old": "example[0,2,32-159]", "@racks:rack[1-2]": "example[0,2,4-5]",
	"@racks:rack5": "example[200-205,245,300,401-406]", "@cpu:hsw": "example[64-159]",
	"@cpu:*": "example[32-159]", "example?": "example[2,4-5]",
}

func TestClusterShellSample(t *testing.T) {
	d := openSample(t)
	assertSelects(t, d.open(), sampleGroups)
	d.Paths = []string{d.write("site.yaml", paperSite)}
	assertSelects(t, d.open("groups.defaultSource=old", "groups.sources.old.clustershell="+d.home+"/etc/groups.d"), sampleGroups)
}

func TestLabClusterShellReadsItsSampleAlike(t *testing.T) {
	lab.Require(t, "nodeset")
	d := openSample(t)
	for expr, want := range sampleGroups {
		out, err := exec.CommandContext(t.Context(), "nodeset", "--groupsconf", d.home+"/etc/groups.conf", "-f", expr).Output()
		require.NoError(t, err)
		assert.Equal(t, want+"\n", string(out), expr)
	}
}

func TestLastBelongsToOneTerminal(t *testing.T) {
	d := newHome(t, paperSite)
	c := d.open()
	assertRefuses(t, c, map[string]string{"@last:failed": "no command has run"})
	outcomes := map[string]error{"n1": nil, "n2": io.EOF, "n3": fault.Wrap(fault.Unreachable, io.EOF), "n4": context.Canceled, "n5": nil}
	require.NoError(t, c.Remember("exec uname", maps.All(outcomes), nodeset.MustParse("n5")))

	d.DryRun = true
	require.NoError(t, d.open().Remember("exec true", maps.All(map[string]error{"x": nil}), nodeset.Set{}))
	assertSelects(t, d.open(), map[string]string{
		"@last:ok": "n[1,5]", "@last:failed": "n[2-4]", "@last:unreachable": "n3", "@last:changed": "n5", "@last:all": "n[1-5]",
	})
	assert.Regexp(t, `^@last:\w+ is from "exec uname" at .* ago$`, d.notes[0])
	assertRefuses(t, c, map[string]string{"@last:faild": "did you mean failed?", "@failed": "unknown group"})
	d.Terminal = "another"
	assertRefuses(t, d.open(), map[string]string{"@last:ok": "no command has run"})
}
