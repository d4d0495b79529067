package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// slurmReads and slurmChanges are every command, as each works on the demo.
var (
	slurmReads = []string{
		"node list", "node nodeset idle", "node reasons", "job list", "job summary", "job history", "partition", "reservation list",
		"account list", "account limits genomics", "account shares climate", "user list",
	}
	slurmChanges = []string{
		"node drain maintenance @compute --replace", "node resume @compute", "reservation create m1 @compute --start +1d --duration 1h",
		"reservation delete cooling", "account add optics", "account coordinator climate user01", "account shares climate 5",
		"user add user03", "user default user02 proj",
	}
)

func slurmLine(words string, more ...string) []string {
	return append(strings.Fields("slurm "+words), more...)
}

func TestSlurmReadsInEveryFormat(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{})
	for _, words := range slurmReads {
		for _, format := range []string{"table", "wide", "yaml", "jq=length"} {
			assert.NotEmpty(t, o.ok(slurmLine(words, "-o", format)...), words)
		}
		assert.NotEmpty(t, fromJSON[any](t, o.ok(slurmLine(words, "-o", "json", "--dry-run")...)), words)
	}
	for words, want := range map[string]string{
		"node list --state alloc": "exe[0049-0058]", "node reasons": "exe0060", "job list -u user02": "exe[0057-0058]",
		"job history --state failed": "exe0058", "partition debug": "exe[0063-0064]", "reservation list": "exe[0049-0064]",
	} {
		assert.Equal(t, want+"\n", o.ok(slurmLine(words, "-o", "nodeset")...), words)
	}
	assert.Contains(t, o.refused(slurmLine("account list -o name")...), "no list of nodes")
	assert.Empty(t, cluster.Changes())
}

func TestSlurmListings(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{})
	assert.Equal(t, `NODE     STATE  PARTITIONS  CPUS  GPUS
exe0058  mixed  main        8/32
exe0063  idle   debug,main  0/32  0/4
`, o.ok(slurmLine("node list EXE58,exe63")...))
	assert.Equal(t, `NODES    COUNT  AGE   BY    REASON
exe0060  1      2d3h  root  DIMM B2 has ECC errors
`, o.ok(slurmLine("node reasons")...))
	assert.Equal(t, `USER    ACCOUNT   PARTITION  RUNNING  PENDING  TOTAL  CPUS
user02  genomics  main       1        40       41     16
user01  climate   main       1        2        3      256
`, o.ok(slurmLine("job summary")...))
	assert.Empty(t, o.ok(slurmLine("node nodeset down")...))
	assert.Equal(t, "[]\n", o.ok(slurmLine("node list @state:down -o json")...), "an empty set is not all nodes")
	assert.Equal(t, "[]\n", o.ok(slurmLine("job list -n @state:down -o json")...))
	assert.Equal(t, "4\n", o.ok(slurmLine("job list -n exe57 -o jq=.[].id")...))
	assert.Equal(t, "1\n4\n", o.with("CLUSTERCTL_NODES=exe1").ok(slurmLine("job list --state R -o jq=.[].id")...))
	assert.Equal(t, "1\n4\n5\n7\n", o.ok(slurmLine("job history --set slurm.lookBack=10m -o jq=.[].id")...))
	assert.Equal(t, "1\n", o.ok(slurmLine("job history --set slurm.lookBack=10m --jobs 3 -o jq=.[].exitCode")...))

	out := o.run(slurmLine("node list exe1,login01 -o name")...)
	assert.Equal(t, outcome{0, "exe0001\n", "clusterctl: Slurm does not list login01\n"}, out)
	assert.Equal(t, outcome{0, "[]\n", ""}, o.run(slurmLine("job list --user user03 -o json")...))
	for filter, note := range map[string]string{"-n exe999": "does not list exe999", "--partition mian": "it has debug, main"} {
		out := o.run(slurmLine("job history -o json " + filter)...)
		assert.Equal(t, []any{0, "[]\n"}, []any{out.code, out.stdout}, "the history outlasts nodes and partitions")
		assert.Contains(t, out.stderr, note)
	}
}

func TestSlurmUsualPartitions(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{})
	for words, want := range map[string]string{
		"node list": "exe[0063-0064]\n", "node list exe1": "exe0001\n", "node list --all-partitions": "exe[0001-0064]\n",
		"node nodeset drain":                  "",
		"node nodeset drain --partition main": "exe0060\n",
		"job list":                            "",
		"job list -n exe57":                   "exe[0057-0058]\n",
		"partition":                           "exe[0063-0064]\n",
		"partition main":                      "exe[0001-0064]\n",
		"job history --jobs 3":                "exe0058\n",
	} {
		assert.Equal(t, want, o.ok(slurmLine(words, "--set", "slurm.partitions=[debug]", "-o", "nodeset")...), words)
	}
}

func TestSlurmChangesPassTheGate(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{})
	for _, words := range slurmChanges {
		assert.True(t, strings.HasPrefix(o.ok(slurmLine(words, "--dry-run")...), "Would "), words)
		assert.Contains(t, o.refused(slurmLine(words)...), "give -y", words)
	}
	assert.Equal(t, 130, o.converse(slurmLine("node drain fan exe1")...).answer("[y/N]", "n").end().code)
	assert.Contains(t, o.refused(slurmLine("node drain fan exe[1-2] -y --set safety.protectedHosts=[exe0002]")...), "exe0002 is protected")
	assert.Empty(t, cluster.Changes())

	for i, words := range slurmChanges {
		assert.Contains(t, o.ok(slurmLine(words, "-y")...), "changed", words)
		assert.Len(t, cluster.Changes(), i+1, words)
	}
	audit, err := os.ReadFile(o.statePath("audit.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, len(slurmChanges), strings.Count(string(audit), `"phase":"finished"`))
}

func TestSlurmBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{})
	for _, c := range []struct {
		args   []string
		phrase string
	}{
		{slurmLine("node drain exe[1-4]"), "reads as nodes"},
		{slurmLine("node drain exe0001.demo.test exe2"), "reads as nodes"},
		{slurmLine("node drain @rack:r01 -n exe1"), "reads as nodes"},
		{slurmLine("node drain exe3", "fan failed"), "reads as nodes"},
		{slurmLine("job list -n exe999"), "does not list exe999"},
		{slurmLine("node list exe999 --state drain"), "does not list exe999"},
		{slurmLine("node drain fan"), "no nodes are given"},
		{slurmLine("node drain fan broken -n exe1"), "given twice"},
		{slurmLine("node drain", " ", "exe1"), "needs a reason"},
		{slurmLine("node drain fan ALL --force"), "Slurm lists no node ALL"},
		{slurmLine("node drain fan exe1,login01"), "Slurm lists no node login01"},
		{slurmLine("node resume @state:down"), "selects no node"},
		{slurmLine("node list --state idel"), "is no node state"},
		{slurmLine("node list --state", ""), "is no node state"},
		{slurmLine("node list nosuch"), "does not list nosuch"},
		{slurmLine("node list a[1-999999999]b"), "does not list"},
		{slurmLine("node list --partition mian"), "it has debug, main"},
		{slurmLine("job list --user", ""), "unset variable"},
		{slurmLine("job list --user nosuch"), "knows no user nosuch"},
		{slurmLine("job summary --user user01,User02"), "knows no user User02"},
		{slurmLine("job history --user nosuch"), "knows no user nosuch"},
		{slurmLine("job list --state busy"), "is no job state"},
		{slurmLine("job history --since 0s"), "more than 0"},
		{slurmLine("job history --since 12"), "no unit"},
		{slurmLine("account add a,b"), "is no account name"},
		{slurmLine("account add a[1-3]"), "is no account name"},
		{slurmLine("account coordinator climate user01,user02"), "is no user name"},
		{slurmLine("account shares climate 1.5"), "no number of shares"},
		{slurmLine("account shares climate", ""), "no number of shares"},
		{slurmLine("user add user03", ""), "unset variable"},
		{slurmLine("user add 2003"), "is a number"},
		{slurmLine("reservation create m exe1 --start soon --duration 1h"), "is no time"},
		{slurmLine("reservation create m exe1 --start 2001-12-01 --duration 1h"), "has passed"},
		{slurmLine("reservation create m exe1 --start now --duration 60"), "no unit"},
		{slurmLine("reservation delete cooling -n exe49"), "takes no nodes"},
	} {
		assert.Contains(t, o.refused(append(c.args, "-y")...), c.phrase, c.args)
	}
	assert.Empty(t, cluster.Changes())
	assert.Contains(t, newOperator(t).refused(slurmLine("node list")...), "config init")
}

func TestSlurmReservationStarts(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	year := time.Now().Year() + 1
	for start, want := range map[string]time.Time{
		fmt.Sprint(year, "-03-14T08:00+01:00"): time.Date(year, 3, 14, 7, 0, 0, 0, time.UTC),
		fmt.Sprint(year, "-03-14T08:00:30Z"):   time.Date(year, 3, 14, 8, 0, 30, 0, time.UTC),
		fmt.Sprint(year, "-03-14 08:00"):       time.Date(year, 3, 14, 8, 0, 0, 0, time.Local),
		fmt.Sprint(year, "-03-14"):             time.Date(year, 3, 14, 0, 0, 0, 0, time.Local),
	} {
		assert.Contains(t, o.ok(slurmLine("reservation create m exe1 --duration 1h --dry-run --start", start)...),
			fmt.Sprint("uts", want.Unix()), start)
	}
	o.ok(slurmLine("reservation create m exe1 --duration 1h -y --start now+1d")...)
	starts := fromJSON[[]struct{ Start time.Time }](t, o.ok(slurmLine("reservation list -o json")...))
	assert.WithinDuration(t, time.Now().Add(24*time.Hour), starts[0].Start, 10*time.Minute)
}

func TestSlurmFailures(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2})
	login := cluster.Host("login01")
	login.Install("scontrol", failingWith("slurm_update error: Socket timed out on send/recv operation \x1b[2J", 1))
	out := o.run(slurmLine("node drain fan exe[1-2] -y")...)
	assert.Equal(t, outcome{1, "NODES           RESULT\nexe[0001-0002]  outcome unknown\n",
		"clusterctl: 2 of 2 hosts failed: exe[0001-0002]: " +
			`scontrol on login01.demo.test exited 1: slurm_update error: Socket timed out on send/recv operation \x1b[2J` + "\n"}, out)
	assert.Equal(t, "exe[0001-0002]\n", o.ok("node", "select", "@last:failed"))

	require.NoError(t, login.SetFault(clustertest.Down))
	for _, words := range []string{"node list", "node drain fan exe1 -y", "account add a -y"} {
		out := o.run(slurmLine(words, "--set", "ssh.connectionAttempts=1")...)
		assert.Equal(t, []any{3, ""}, []any{out.code, out.stdout}, words)
	}
}

func failingWith(text string, exit int) clustertest.Program {
	return func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stderr, text)
		return exit
	}
}

func TestSlurmGuardsPower(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{})
	assert.Contains(t, o.refused("bmc", "power", "off", "exe[48-49]", "--force", "-y"), "exe0049 has jobs (1 of user01)")
	assert.Empty(t, cluster.Changes())

	o.ok("bmc", "power", "off", "exe49", "--lose-jobs", "-y")
	assert.Equal(t, "node_fail\n", o.ok(slurmLine("job history --jobs 1 -o jq=.[].state")...))
	assert.Equal(t, "exe[0049,0060]\n", o.ok(slurmLine("node nodeset defect")...))
}

func TestImportSlurm(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 6})
	inventory := o.write("inventory.yaml", o.ok("config", "import", "slurm", "--name", "batch"))
	imported := o.with("CLUSTERCTL_CONFIG=" + filepath.Join(cluster.ConfigDir(), "site.yaml") + ":" + inventory)
	assert.Equal(t, "exe[0001-0004]\n", imported.ok("node", "select", "@p:main", "--set", "groups.sources.p.attribute=partitions"))
	assert.Equal(t, "exe[0001-0006]\n", imported.ok("node", "select", "@c:32", "--set", "groups.sources.c.attribute=cpus"))

	cluster.Host("login01").Install("sinfo", func(_ context.Context, call clustertest.Call) int {
		fmt.Fprint(call.Stdout, withMarker(call,
			"GPU1|idle|ml|0/8/0/8|512|ib,token=hunter2,no: #x|gpu:h100:4(S:0-1)|Unknown|Unknown|none|(null)|gpu:h100:0|\n"))
		return 0
	})
	out := o.run("config", "import", "slurm", "-o", "jq=[.spec.nodes[].attributes] | add | .features, .gres")
	assert.Equal(t, outcome{0, "ib,no: #x\ngpu:h100:4(S:0-1)\n",
		"clusterctl: the feature \"token\" may hold a secret, and is left out\n" +
			"clusterctl: an inventory has names in lower case, so the slurm commands will not find GPU1\n"}, out)
}

// withMarker ends the fields of a row as sinfo or squeue was asked to.
func withMarker(call clustertest.Call, row string) string {
	return strings.ReplaceAll(row, "|", regexp.MustCompile(`<\w+>`).FindString(strings.Join(call.Argv, " ")))
}

func TestSlurmCostDoesNotGrowWithTheNodes(t *testing.T) {
	t.Parallel()
	cost := func(nodes int) (calls []int) {
		o, cluster := simulated(t, clustertest.Options{Nodes: nodes})
		login := cluster.Host("login01")
		for i, words := range slices.Concat(slurmReads, slurmChanges) {
			o.ok(slurmLine(words, "-y")...)
			require.Equal(t, i+1, login.Connections(), words)
			calls = append(calls, len(login.Commands()))
		}
		return calls
	}
	assert.Equal(t, cost(64), cost(300))
}
