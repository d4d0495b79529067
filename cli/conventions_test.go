package cli_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// twoContexts has a group @who that says which context or setting is in force.
const twoContexts = `apiVersion: clusterctl/v1alpha1
kind: Config
currentContext: a
contexts:
  - {name: a, cluster: c}
  - {name: b, cluster: c, overrides: {groups.sources.s.static.who: b}}
---
apiVersion: clusterctl/v1alpha1
kind: Cluster
metadata: {name: c}
spec: {site: s, groups: {sources: {s: {static: {who: a}}}}}
---
apiVersion: clusterctl/v1alpha1
kind: Site
metadata: {name: s}
spec: {}
`

func TestGlobalFlagsStandAnywhereAndWinOverVariables(t *testing.T) {
	o := newOperator(t)
	o.write(".config/clusterctl/all.yaml", twoContexts)
	first, second, _ := strings.Cut(strings.Replace(twoContexts, "who: a", "who: other", 1), "---")
	o.write("one,1.yaml", first)
	o.write("two/2.yaml", second)
	for _, c := range []struct{ variable, line, want string }{
		{"", "node select @who", "a"},
		{"", "--context b node select @who", "b"},
		{"", "node --context=b select @who", "b"},
		{"", "node select @who --context b", "b"},
		{"CLUSTERCTL_CONTEXT=b", "node select @who", "b"},
		{"CLUSTERCTL_CONTEXT=b", "node select @who --context a", "a"},
		{"CLUSTERCTL_CONTEXT=", "node select @who", "a"},
		{"CLUSTERCTL_CONFIG=~/one,1.yaml::~/two", "node select @who", "other"},
		{"CLUSTERCTL_CONFIG=~/none", "--config ~/one,1.yaml node select @who --config ~/two", "other"},
		{"", "--set groups.sources.s.static.who=x node select @who --set groups.sources.s.static.who=n[1,3]", "n[1,3]"},
		{"", "node select -n=@who -o=jq=.count", "1"},
		{"", "-ojq=.count -nn[1,3] node select", "2"},
	} {
		words := strings.Fields(c.line)
		for i := range words {
			words[i] = strings.ReplaceAll(words[i], "~", o.home)
		}
		assert.Equal(t, c.want+"\n", o.with(strings.ReplaceAll(c.variable, "~", o.home)).ok(words...), c)
	}
}

func TestAFlagOfZeroOrNothingNeverMeansItsDefault(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 1})
	for line, cause := range map[string]string{
		"bmc power off --wait-timeout=0s":             "more than 0",
		"pdu outlet cycle --off-time=0s":              "more than 0",
		"provision reinstall --wait-timeout=0s":       "more than 0",
		"provision reinstall --check=":                "is empty",
		"provision rolling reboot --drain-timeout=0s": "more than 0",
		"boot set --boot-path=":                       "is empty",
	} {
		assert.Contains(t, o.refused(append(strings.Fields(line), "-n", "exe1", "-y")...), cause, line)
	}
	assert.Empty(t, cluster.Changes())
}

func TestFlagsMayStandWithinAListOfArguments(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 1})
	assert.Equal(t, "n[1-3]\n", o.ok("node", "select", "n1", "-o", "nodeset", "n2", "--fanout=2", "n3"))

	o.write("motd", "welcome")
	o.ok("copy", filepath.Join(o.home, "motd"), "-n", "exe1", "-yr", "/tmp/")
	copied, err := cluster.Host("exe0001").ReadFile("/tmp/motd")
	require.NoError(t, err)
	assert.Contains(t, string(copied), "welcome")

	assert.Contains(t, o.refused("exec", "exe1", "-b", "uname", "-r"), "put the command after --")
}

func TestMistakesExit2AndReachNoHost(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 1})
	o = o.with("CLUSTERCTL_NODES=exe1")
	for flags, cause := range map[string]string{
		"--fanout=0": "at least 1", "--fanout=-1": "whole number", "--fanout=many": "whole number", "--set=fanout.max=0": "at least 1",
		"--set=fanout.max": "write PATH=VALUE", "--set=fanuot.max=1": "did you mean fanout?", "--context=none": "no context is named",
		"--context=": "is empty", "--config=": "is empty", "--demo --config=x": "a configuration of its own",
		"-ojsonpath={.a}": "the formats are", "-ojq=.[": "the jq program", "--dryrun": "--dry-run", "--progress=fancy": "fancy",
		"--nodes=": "the node set is empty", "-n exe1 -n exe1": "-n is given 2 times", "exe1 -n exe1": "-n",
		"-n exe[1": "column 4", "-n @compute&": "column 9", "-n exe1,a/b --force": "neither a host name",
		"-n exe[1-2]":             "exe2 is not in the inventory",
		"-n exe1,mgmt1 -y":        "mgmt01 is protected",
		"-n exe1,mgmt1 --dry-run": "mgmt01 is protected",
		"--confirm":               "give -y", "-w exe1": "write -n SET", "-bg compute": "write -n @GROUP", "-Z": "unknown flag -Z; see",
	} {
		stderr := o.refused(append(append([]string{"exec"}, strings.Fields(flags)...), "--", "true")...)
		assert.Contains(t, stderr, cause, flags)
		assert.Regexp(t, `^clusterctl: .*\n$`, stderr)
	}
	assert.Contains(t, o.with("CLUSTERCTL_FANOUT=0").refused("exec", "--", "true"), "CLUSTERCTL_FANOUT")
	assert.Contains(t, o.with("CLUSTERCTL_NODES= ").refused("exec", "--", "true"), "no nodes are given")
	assert.Zero(t, cluster.Host("exe0001").Connections())
}

func TestVariableNamesTheNodesOnlyWhenNothingElseDoes(t *testing.T) {
	o := newOperator(t).with("CLUSTERCTL_NODES=a")
	assert.Equal(t, "a\nb\nc\n", o.ok("node", "select")+o.ok("node", "select", "b")+o.ok("node", "select", "-n", "c"))
	for _, words := range [][]string{{""}, {"-n", ""}, {"-n", " "}, {"b", ""}} {
		assert.Contains(t, o.refused(append([]string{"node", "select"}, words...)...), "the node set is empty")
	}
	assert.Contains(t, o.refused("node", "select", "b", "-n", "c"), "given twice")
}

func TestWorstEndingDecidesTheExitCode(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 4})
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	cluster.Install("probe", func(ctx context.Context, call clustertest.Call) int {
		if call.Host == "exe0004" {
			interrupt()
			<-ctx.Done()
		}
		return map[string]int{"exe0002": 255}[call.Host]
	})
	require.NoError(t, cluster.Host("exe0003").SetFault(clustertest.ChangedKey))
	for i, want := range []int{0, 1, 3, 130} {
		out := o.runUntil(ctx, "exec", "--fanout=1", "-ojq=.[].ending", fmt.Sprintf("exe[1-%d]", i+1), "--", "probe")
		assert.Equal(t, want, out.code, out.stderr)
		assert.Equal(t, strings.Join([]string{"ok", "exit 254", "unreachable", "interrupted"}[:i+1], "\n")+"\n", out.stdout)
	}
}

func TestQuestionBeforeAChange(t *testing.T) {
	o, cluster := simulated(t, clustertest.Options{Nodes: 3})
	const plain = "About to run true on 2 hosts: exe[0001-0002]\nContinue? [y/N] "
	const count = "About to run true on 3 hosts: exe[0001-0003]\nType the number"
	ask := func(nodes string) *dialogue {
		return o.converse("exec", "--confirm", "--set=safety.confirmAbove=2", nodes, "--", "true")
	}
	interrupted := ask("exe[1-2]").await(plain)
	interrupted.interrupt()
	for _, d := range []*dialogue{
		interrupted, ask("exe[1-2]").answer(plain, ""), ask("exe[1-2]").answer(plain, "\x04"), ask("exe[1-3]").answer(count, "y"),
	} {
		out := d.end()
		assert.Equal(t, 130, out.code, out.stderr)
		assert.Empty(t, out.stdout)
	}
	assert.Contains(t, o.typing("y\n").refused("exec", "--confirm", "exe1", "--", "true"), "give -y", "a pipe cannot answer")
	assert.Regexp(t, `^Would run true on 1 host: exe0001\n`, o.ok("exec", "--confirm", "--dry-run", "exe1", "--", "true"))
	assert.Zero(t, cluster.Host("exe0001").Connections())

	assert.Zero(t, ask("exe[1-2]").answer(plain, "y").end().code)
	assert.Zero(t, ask("exe[1-3]").answer(count, "3").end().code)
	o.ok("exec", "--confirm", "-y", "exe1", "--", "true")
	assert.Len(t, cluster.Host("exe0001").Commands(), 3)
}

func TestForceNamesWhatItLetsThroughAndADryRunLeavesNoTrace(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	out := o.run("exec", "-y", "--force", "--dry-run", "MGMT1.,exe[1-2]", "--", "true")
	assert.Zero(t, out.code)
	assert.Equal(t, "clusterctl: --force lets through, although protected: mgmt01\n"+
		"clusterctl: --force lets through, although not in the inventory: exe2\n", out.stderr)
	entries, err := os.ReadDir(o.home)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestUnwritableHomeDoesNotStopAChange(t *testing.T) {
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	o.write(".local", "a file, which stops root too")
	out := o.run("exec", "exe1", "--", "echo", "hi")
	assert.Equal(t, 0, out.code)
	assert.Equal(t, "exe0001: hi\n", out.stdout)
	assert.Contains(t, out.stderr, "going on without the audit log")
}

func TestErrorsAreEscaped(t *testing.T) {
	stderr := newOperator(t).refused("node", "select", "a", "--config", "x\x1b[2J\nclusterctl: fine")
	assert.Equal(t, `clusterctl: x\x1b[2J\nclusterctl: fine: cannot be read: no such file or directory`+"\n", stderr)
}

type brokenStdout struct{ error }

func (b brokenStdout) Write([]byte) (int, error) { return 0, b.error }

func TestClosedStdoutIsQuietAndAFullOneIsNot(t *testing.T) {
	run := func(stdout io.Writer) (int, string) {
		var stderr strings.Builder
		code := cli.Run(t.Context(), []string{"node", "select", "--expand", "n[1-999999999999]"}, cli.Env{Stdout: stdout, Stderr: &stderr})
		return code, stderr.String()
	}
	assert.Equal(t, "0 \n", fmt.Sprintln(run(brokenStdout{syscall.EPIPE})))
	assert.Equal(t, "1 clusterctl: writing the result: no space left on device\n\n", fmt.Sprintln(run(brokenStdout{syscall.ENOSPC})))
}

func TestNodeSelect(t *testing.T) {
	o := newOperator(t).typing("\ufeffn3 # spare\r\n\r\nn[4-5],n9\r\n")
	for line, want := range map[string]string{
		"n1 n2 m1":                     "m1,n[1-2]\n",
		"n1 -":                         "n[1,3-5,9]\n",
		"n[9-10] --expand":             "n9\nn10\n",
		"n[1-99999999]!n5 --count":     "99999998\n",
		"n1!n1":                        "",
		"n1!n1 --count":                "0\n",
		"n1!n1 -ojq=.":                 `{"count":0,"nodes":[],"nodeset":""}` + "\n",
		"n[1-2] -oname":                "n1\nn2\n",
		"n[1-2] -oyaml":                "nodeset: n[1-2]\ncount: 2\nnodes:\n  - n1\n  - n2\n",
		"n[1-99999999] --count -oyaml": "nodeset: n[1-99999999]\ncount: 99999999\n",
	} {
		assert.Equal(t, want, o.ok(append([]string{"node", "select"}, strings.Fields(line)...)...), line)
	}
	assert.Contains(t, o.typing("n1\nn[2\n").refused("node", "select", "-"), "line 2, column 2")
	assert.Contains(t, o.refused("node", "select", "n[1-99999999]", "-ojson"), "use --count or -o name")
	assert.Contains(t, o.refused("node", "select", "n1", "--count", "--expand"), "can't be used together")
}

func TestConfigValidate(t *testing.T) {
	o := newOperator(t)
	assert.Contains(t, o.refused("config", "validate"), "config init")
	path := o.write(".config/clusterctl/all.yaml", twoContexts)
	assert.Equal(t, "valid: 3 documents in 1 file, 2 contexts\n", o.ok("config", "validate"))
	assert.Equal(t, `[true,["a","b"]]`+"\n", o.ok("config", "validate", "-ojq=[.valid, .contexts]"))

	o.write(".config/clusterctl/all.yaml",
		strings.NewReplacer("who: b", "who: b, slurm.role: login", "spec: {}", "spec: {fanout: {mx: 1}}").Replace(twoContexts))
	assert.Equal(t, "clusterctl: "+path+`:6:83: slurm.role: no role is named "login"; known: local`+"\n"+
		"clusterctl: "+path+":16:17: fanout.mx: unknown key; did you mean max?\n", o.refused("config", "validate"))
}

func TestVersionAndHelpNeedNoWorkingConfiguration(t *testing.T) {
	o := newOperator(t).with("CLUSTERCTL_CONFIG=/none")
	assert.Regexp(t, `^clusterctl \S+ \(go.*\)\n$`, o.ok("version"))
	assert.Equal(t, o.ok("version"), o.ok("--version"))
	assert.NotEmpty(t, fromJSON[map[string]string](t, o.ok("version", "-o", "json"))["version"])

	assert.Equal(t, o.ok("help"), o.ok("--help"))
	assert.Equal(t, o.ok("help", "node", "select"), o.ok("node", "select", "-h"))
	assert.Contains(t, o.ok("exec", "--help"), "Usage: clusterctl exec [SET]")
	assert.Contains(t, o.refused("node"), "Commands:")
	for line, want := range map[string]string{
		"exce":       `"exec"`,
		"node selct": `"node select"`,
		"validate":   `"config validate"`,
		"help nod":   `"node"`,
		"xyzzy":      "clusterctl --help",
	} {
		assert.Contains(t, o.refused(strings.Fields(line)...), want)
	}
}
