package cli_test

import (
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

// offered returns what a script is offered at the end of a line, without the help.
func (o operator) offered(line string) string {
	o.t.Helper()
	out := o.run("__complete", "fish", line)
	require.Equal(o.t, outcome{stdout: out.stdout}, out)
	lines := strings.Split(strings.TrimSuffix(out.stdout, "\n"), "\n")
	if lines[0] != "words" {
		return "<" + lines[0] + ">"
	}
	var words []string
	for _, line := range lines[3:] {
		word, _, _ := strings.Cut(line, "\t")
		words = append(words, lines[1]+word)
	}
	return strings.Join(words, " ")
}

func TestCompletion(t *testing.T) {
	o := withEveryKind(t)
	o.write("other site.yaml", inventorySite)
	for line, want := range map[string]string{
		"hist":                            "history",
		"-o json --dry-run node r":        "rack",
		"node hw --su":                    "--sudo",
		"node list --dr":                  "--dry-run",
		"node list -o ":                   "table wide csv json yaml nodeset name prometheus jq=",
		"--progress=p":                    "--progress=plain",
		"help bmc power o":                "on off",
		"completion ":                     "bash zsh fish",
		"bmc identify o":                  "on off",
		"bmc boot set p":                  "pxe",
		"bmc boot set pxe d":              "db1",
		"bmc boot set --mode u":           "uefi",
		"bmc log --severity c":            "critical",
		"slurm node list --state idle,mi": "idle,mixed",
		"slurm node nodeset al":           "allocated",
		"slurm job list --state pe":       "pending",
		"login d":                         "dhcp db1",
		"tunnel start ":                   "ipmi",
		"tunnel status i":                 "ipmi",
		"node rack ":                      "r1",
		"node groups --source r":          "reason reservation roles",
		"--context ":                      "north slow",
		"config use-context s":            "slow",
		"config schema S":                 "Secret Site",
		"config explain hosts.":           "hosts.login. hosts.dhcp.",
		"--set fanout.m":                  "fanout.max=",
		"exec -yn ex":                     "exe01 exe02 exe03",
		"exec -nd":                        "-ndb1",
		"exec --nodes=exe[1-2],d":         "--nodes=exe[1-2],db1",
		"exec '@compute!exe03&@i":         "@compute!exe03&@infra",
		`exec -n "$(date)" --fan`:         "--fanout",
		"exec exe[1,":                     "",
		"exec @": "@class: @compute @feature: @infra @job: @last: @queue: @reason: @reservation: " +
			"@roles: @saved: @slurm: @state: @user:",
		"exec @roles:":       "@roles:infra",
		"exec @queue:":       "",
		"node list db1 ":     "",
		"exec db1 -- -":      "",
		"node select db1 d":  "db1",
		"nonsense ":          "",
		"-- ":                strings.Join(strings.Fields(o.offered("clusterctl ")), " "),
		"copy -n db1 a ":     "<files>",
		"config import csv ": "<files>",
		"config init ":       "<directories>",
		"--config=":          "<files>",
		"node list > ":       "<files>",

		`--config ~/other\ site.yaml node rack `:     "r9 r10",
		`--config="$HOME/other site.yaml" exec @c`:   "@class:",
		`--config ~/'other site.yaml' exec @class:`:  "@class:exe", // and not "big db"
		"--config /nowhere exec ":                    "",
		"--demo exec exe006":                         "exe0060 exe0061 exe0062 exe0063 exe0064",
		"--demo --context ":                          "demo",
		"--set hosts.extra.host=x.test login ext":    "extra",
		"--context nowhere config use-context north": "north",
	} {
		assert.Equal(t, want, o.offered("clusterctl "+line), line)
	}
	assert.Equal(t, "r9 r10", o.offered("CLUSTERCTL_CONFIG=$HOME/'other site.yaml' clusterctl node rack "))
	assert.Contains(t, o.refused("completion", "tcsh"), "bash, zsh or fish")
}

func TestCompletionConnectsToNothing(t *testing.T) {
	o, demo := simulated(t, clustertest.Options{Nodes: 2})
	const line = "clusterctl --set 'groups.sources.queue.exec={role: login, map: [echo], list: [echo, a]}' exec "
	assert.Contains(t, o.offered(line), "@slurm: @state: @user: exe0001")
	assert.Contains(t, o.offered(line+"@state:"), "@state:idle")
	assert.Empty(t, o.offered(line+"@queue:")+o.offered(line+"@slurm:"))
	assert.Zero(t, demo.Host("login01").Connections())
}

// BenchmarkCompletion has 10,000 nodes with an entry each, and a warm cache.
func BenchmarkCompletion(b *testing.B) {
	home := b.TempDir()
	site, _, _ := strings.Cut(inventorySite, "  nodes:\n")
	text := []byte(site + "  nodes:\n")
	for i := range 10_000 {
		text = fmt.Appendf(text,
			"    - {nodes: exe%05d, rack: r%d, address: 10.0.%d.%d, macs: ['02:00:00:00:%02[3]x:%02[4]x'], attributes: {class: exe}}\n",
			i, i/40, i/256, i%256)
	}
	require.NoError(b, os.WriteFile(filepath.Join(home, "site.yaml"), text, 0o600))
	env := []string{"HOME=" + home, "CLUSTERCTL_CONFIG=" + home}
	for _, c := range []struct{ name, line, want string }{
		{"command", "node li", "list"},
		{"group", "exec @class:", "@class:exe"},
		{"some nodes", "exec exe099", "exe09999"},
		{"all nodes", "exec ", "exe09999"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var out strings.Builder
			args := []string{"__complete", "zsh", "clusterctl " + c.line}
			cli.Run(b.Context(), args, cli.Env{Stdout: &out, Environ: env})
			require.Contains(b, out.String(), "\n"+c.want)
			var before, after syscall.Rusage
			require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
			for b.Loop() {
				cli.Run(b.Context(), args, cli.Env{Stdout: io.Discard, Environ: env})
			}
			require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
			cpuTime := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
			b.ReportMetric(float64(cpuTime)/1e6/float64(b.N), "cpu-ms/op")
		})
	}
}
