package slurm_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
)

// offTheClock is a Slurm that prints the same for each call, so that a benchmark
// measures only our own time.
type offTheClock struct {
	b   *testing.B
	out string
}

func (o offTheClock) Run(_ context.Context, _ transport.Target, c transport.Command) (int, error) {
	o.b.StopTimer()
	out := []byte(strings.ReplaceAll(o.out, "¦", marker.FindString(strings.Join(c.Argv, " "))))
	o.b.StartTimer()
	for packet := range slices.Chunk(out, 32<<10) {
		if _, err := c.Stdout.Write(packet); err != nil {
			return 0, err
		}
	}
	return 0, nil
}

func BenchmarkNodes(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		var out strings.Builder
		for i := range count {
			row := nodeRow(fmt.Sprintf("exe%06d", i), "mixed+drain", fmt.Sprint("ticket ", i%50))
			out.WriteString(row + strings.Replace(row, "main", "long", 1))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			c := clientWith(slurm.Options{Runner: offTheClock{b, out.String()}})
			for b.Loop() {
				nodes, err := c.Nodes(b.Context(), slurm.NodeFilter{})
				require.NoError(b, err)
				require.Len(b, nodes.Reasons(), 50)
			}
		})
	}
}

func BenchmarkJobs(b *testing.B) {
	for _, count := range []int{10_000, 100_000, 300_000} {
		var out strings.Builder
		for i := range count {
			// Out of order, and each on a list of nodes of its own.
			out.WriteString(jobRow(fmt.Sprint(1+i*7919%count), fmt.Sprintf("exe[%05d,%05d]", i%10_000, 10_000+i/10_000)))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			c := clientWith(slurm.Options{Runner: offTheClock{b, out.String()}})
			for b.Loop() {
				jobs, err := c.Jobs(b.Context(), slurm.JobFilter{})
				require.NoError(b, err)
				require.Equal(b, count, jobs.Summary()[0].Running)
			}
		})
	}
}
