package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestNoteOfAChange(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	for note, want := range map[string]string{" ": "is empty", "a\nb": "one line", "\xff": "UTF-8", strings.Repeat("a", 1001): "at most 1000"} {
		assert.Contains(t, o.refused("exec", "exe1", "--note", note, "--", "true"), want)
	}
	o.ok("exec", "exe1", "--note", `"ticket" <1>`, "--", "true")
	assert.Equal(t, "\"ticket\" <1>\n", o.ok("history", "--action", "run", "-o", "jq=.[].note"))
	assert.Empty(t, o.pastActions("--user", "somebody"))
}

func TestColleaguesShareChangesAndPins(t *testing.T) {
	t.Parallel()
	first, site := simulated(t, clustertest.Options{Nodes: 1})
	second := newOperator(t).with("CLUSTERCTL_CONFIG=" + site.ConfigDir())
	dir := lab.TeamDir(t)
	team := []string{"--set=team.dir=" + dir, "--set=team.timeout=1m"}
	in := func(line string) []string { return append(strings.Fields(line), team...) }

	first.ok(in("bmc power off exe1 --lose-jobs --dry-run")...)
	assert.NoDirExists(t, filepath.Join(dir, "audit"))
	assert.NoDirExists(t, filepath.Join(dir, "bmc-pins"))
	assert.Contains(t, first.run(in("bmc status exe1")...).stderr, "pinned")
	assert.Empty(t, second.run(in("bmc status exe1")...).stderr)
	assert.Contains(t, second.ok(in("bmc forget exe1 -y --note board")...), "SHA256:")
	assert.Contains(t, first.run(in("node status exe1")...).stdout, "note: board")
	assert.Empty(t, first.pastActions(), "nothing is in the private log")

	require.NoError(t, os.Chmod(dir, 0o755))
	_, checks := first.diagnose(team...)
	assert.Contains(t, checks["local team.dir"].Fix, "chmod 2770")
	require.NoError(t, os.Chmod(dir, 0o770|os.ModeSetgid))
	require.NoError(t, os.Symlink("elsewhere", filepath.Join(dir, "audit", "odd.jsonl")))
	_, checks = first.diagnose(team...)
	assert.Contains(t, checks["local team.dir"].Detail, "odd.jsonl is a link")
	require.NoError(t, os.Remove(filepath.Join(dir, "audit", "odd.jsonl")))
	first.ok(in("node select exe1 --save suspects")...)
	sets, err := filepath.Glob(filepath.Join(dir, "saved-sets", "*"))
	require.NoError(t, err)
	require.NoError(t, os.Chmod(sets[0], 0o777))
	_, checks = first.diagnose(team...)
	assert.Contains(t, checks["local team.dir"].Detail, sets[0]+" is refused")
	require.NoError(t, os.RemoveAll(dir))
	code, checks := first.diagnose(team...)
	assert.Equal(t, 2, code)
	assert.Contains(t, checks["local team.dir"].Fix, "install -d -m 2770")

	require.NoError(t, os.Mkdir(dir, 0o755))
	assert.Regexp(t, "recorded privately.* mount its file system", first.run(in("slurm node drain rescue -n exe1 -y")...).stderr)
	assert.NoDirExists(t, filepath.Join(dir, "audit"))
}
