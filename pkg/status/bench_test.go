package status_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/status"
	"github.com/clusterctl/clusterctl/slurm"
)

// BenchmarkReadAgainstItsSources gives eight nodes sources that take 0.3 to 1 s, and
// times each source by itself in the same run.
func BenchmarkReadAgainstItsSources(b *testing.B) {
	const count = 8
	sim := simulate(b, clustertest.Options{Nodes: count})
	nodes := first(count)
	ctx := b.Context()
	slow := func(host, program string, delay time.Duration, output string) {
		sim.Host(host).Install(program, func(_ context.Context, call clustertest.Call) int {
			time.Sleep(delay)
			fmt.Fprint(call.Stdout, output)
			return 0
		})
	}
	var inventory, links strings.Builder
	inventory.WriteString("apiVersion: clusterctl/v1alpha1\nkind: NodeInventory\nmetadata: {name: slow}\nspec:\n  nodes:\n")
	for i := 1; i <= count; i++ {
		name := fmt.Sprintf("exe%04d", i)
		controller, err := clustertest.StartBMC(clustertest.BMCOptions{Latency: 60 * time.Millisecond})
		require.NoError(b, err)
		defer controller.Close()
		fmt.Fprintf(&inventory, "    - {nodes: %s, bmcAddress: %q}\n", name, controller.Addr())
		fmt.Fprintf(&links, `0x02000003000000%02x "%s" 1 1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==> 0x0200000200000001 1 %d[  ] "leaf" ( )`+"\n",
			10+i, name, i)
		slow(name, "cat", 400*time.Millisecond, "1000.0 900.0\n")
	}
	slow("login01", "sinfo", 800*time.Millisecond, "")
	slow("mgmt01", "iblinkinfo", time.Second, links.String())
	slow("mgmt01", "date", 300*time.Millisecond, "\n") // a step of reading the DHCP log
	file := filepath.Join(b.TempDir(), "slow.yaml")
	require.NoError(b, os.WriteFile(file, []byte(inventory.String()), 0o600))
	site := open(b, sim, cluster.Options{Paths: []string{file}})

	scheduler, _ := site.Slurm()
	bmcs, _ := site.BMC()
	fabric, _ := site.Fabric()
	pxe, _ := site.PXE()
	dhcp, _ := site.DHCP()
	shell, _ := site.Shell(cluster.Access{})
	sources := []func() error{
		func() error { return errorOf(scheduler.Nodes(ctx, slurm.NodeFilter{Nodes: &nodes})) },
		func() error { return bmcs.Checkups(ctx, nodes, unbounded).Err() },
		func() error {
			return fanout.Exec(ctx, shell.Runner, nodes, fanout.Job{Argv: []string{"cat", "/proc/uptime"}, Target: shell.Target}).Err()
		},
		func() error { return errorOf(fabric.State(ctx, nodes)) },
		func() error { return errorOf(pxe.Status(ctx, nodes)) },
		func() error { return errorOf(dhcp.LastRequests(ctx, nodes)) },
	}
	timed := func(work func() error) time.Duration {
		began := time.Now()
		require.NoError(b, work())
		return time.Since(began)
	}
	var together, slowest, sum time.Duration
	for b.Loop() {
		b.StopTimer()
		var longest time.Duration
		for _, source := range sources {
			took := timed(source)
			longest = max(longest, took)
			sum = sum + took
		}
		slowest += longest
		b.StartTimer()
		together += timed(func() error { return errorOf(status.Read(ctx, site, nodes, status.Options{NoChecks: true})) })
	}
	b.ReportMetric(slowest.Seconds()/float64(b.N), "slowest-s")
	b.ReportMetric(sum.Seconds()/float64(b.N), "sum-s")
	b.ReportMetric(float64(together)/float64(slowest), "x-slowest")
}

func errorOf[T any](_ T, err error) error { return err }

func unbounded(ctx context.Context, read func(context.Context) error) error { return read(ctx) }
