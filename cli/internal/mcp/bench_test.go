package mcp_test

import (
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
	measure("command", func() { require.Zero(b, cli.Run(b.Context(), []string{"slurm", "job", "list", "-o", "json"}, env)) })
}

// BenchmarkThousandCalls reports what 1,000 calls of all tools leave behind, after
// 1,000 to warm up. That includes the client, and the simulated login node's list
// of the commands that it ran.
func BenchmarkThousandCalls(b *testing.B) {
	a := start(b, setup{nodes: 64, unrecorded: true})
	thousand := func() (heap, goroutines float64) {
		for range 125 {
			a.ok("select_nodes", object{"nodes": "@compute"})
			a.ok("describe_nodes", object{"nodes": "exe[49-52]"})
			a.ok("query_slurm", object{"what": "nodes"})
			a.ok("read_command", command("bmc", "status", "exe1"))
			a.ok("apply_plan", a.plan("drain", "exe1"))
			a.plan("resume", "exe1")
			a.failed("read_command", command("exec"))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1024, float64(runtime.NumGoroutine())
	}
	firstHeap, firstGoroutines := thousand()
	var heap, goroutines float64
	for b.Loop() {
		heap, goroutines = thousand()
	}
	b.ReportMetric(heap, "heap-KiB")
	b.ReportMetric((heap-firstHeap)/float64(b.N), "grown-KiB/op")
	b.ReportMetric((goroutines-firstGoroutines)/float64(b.N), "goroutines/op")
}
