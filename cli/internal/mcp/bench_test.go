package mcp_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
)

// BenchmarkQuerySlurm sets a call beside the same command on the command line,
// which has to connect each time. The simulated cluster is in the same process.
func BenchmarkQuerySlurm(b *testing.B) {
	a := start(b, setup{nodes: 64, unrecorded: true})
	env := cli.Env{Environ: []string{"HOME=" + a.home, "CLUSTERCTL_CONFIG=" + a.cluster.ConfigDir()}}
	measure := func(name string, query func()) {
		b.Run(name, func(b *testing.B) {
			query()
			login := a.cluster.Host("login01")
			before := login.Connections()
			for b.Loop() {
				query()
			}
			b.ReportMetric(float64(login.Connections()-before)/float64(b.N), "handshakes/op")
		})
	}
	measure("mcp", func() { a.ok("query_slurm", object{"what": "queue"}) })
	measure("command", func() {
		require.Zero(b, cli.Run(b.Context(), []string{"slurm", "job", "list", "-o", "json"}, env))
	})
}

// BenchmarkMemory reports the heap of server and client after many calls of all
// tools. The simulated cluster keeps every command, so it is dropped first.
func BenchmarkMemory(b *testing.B) {
	for _, calls := range []int{1000, 2000} {
		b.Run(fmt.Sprint(calls, " calls"), func(b *testing.B) {
			for b.Loop() {
				a := start(b, setup{nodes: 64, unrecorded: true})
				for range calls / 8 {
					a.ok("select_nodes", object{"nodes": "@compute"})
					a.ok("describe_nodes", object{"nodes": "exe[49-52]"})
					a.ok("query_slurm", object{"what": "nodes"})
					a.ok("read_command", command("bmc", "status", "exe1"))
					a.ok("apply_plan", a.plan("drain", "exe1"))
					a.plan("resume", "exe1")
					a.failed("read_command", command("exec"))
				}
				require.NoError(b, a.cluster.Close())
				a.cluster = nil
				var stats runtime.MemStats
				runtime.GC()
				runtime.GC() // the first only empties the pools
				runtime.ReadMemStats(&stats)
				b.ReportMetric(float64(stats.HeapAlloc)/1024, "heap-KiB")
				b.ReportMetric(float64(runtime.NumGoroutine()), "goroutines")
				require.NoError(b, a.Close())
			}
		})
	}
}
