package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// benchSlurm times a whole command, with ssh and the simulated Slurm in the same
// process, and reports what it cost the login node.
func benchSlurm(b *testing.B, cluster *clustertest.Cluster, args ...string) {
	login := cluster.Host("login01")
	connections := login.Connections()
	calls := len(login.Commands())
	var stderr strings.Builder
	env := cli.Env{Stderr: &stderr, Environ: []string{"HOME=" + b.TempDir(), "CLUSTERCTL_CONFIG=" + cluster.ConfigDir()}}
	for b.Loop() {
		require.Zero(b, cli.Run(b.Context(), args, env), &stderr)
	}
	b.ReportMetric(float64(login.Connections()-connections)/float64(b.N), "connections/op")
	b.ReportMetric(float64(len(login.Commands())-calls)/float64(b.N), "calls/op")
}

func startForSlurm(b *testing.B, nodes int) *clustertest.Cluster {
	cluster, err := clustertest.Start(clustertest.Options{Nodes: nodes})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, cluster.Close()) })
	return cluster
}

// A change is in place after its first run, so run this with -benchtime 1x.
func BenchmarkSlurmCommands(b *testing.B) {
	for _, nodes := range []int{64, 10_000} {
		cluster := startForSlurm(b, nodes)
		for _, words := range slices.Concat(slurmReads, slurmChanges) {
			b.Run(fmt.Sprint(nodes, " nodes/", words), func(b *testing.B) {
				benchSlurm(b, cluster, slurmLine(words, "-y")...)
			})
		}
	}
}

func BenchmarkSlurmLongQueue(b *testing.B) {
	cluster := startForSlurm(b, 1)
	cluster.Host("login01").Install("squeue", func(_ context.Context, call clustertest.Call) int {
		row := withMarker(call, "%d|RUNNING|user01|proj|main|1|8|exe%05d|1700000000|1700000060|1700086460|5:03|1-00:00:00|model|None|"+
			"cpu=8|N/A|N/A|N/A|1|\n")
		out := bufio.NewWriterSize(call.Stdout, 64<<10)
		for id := range 100_000 {
			fmt.Fprintf(out, row, id+1, id%10_000)
		}
		if out.Flush() != nil {
			return 1
		}
		return 0
	})
	for _, words := range []string{"job summary", "job list", "job list -o json"} {
		b.Run(words, func(b *testing.B) { benchSlurm(b, cluster, slurmLine(words)...) })
	}
}
