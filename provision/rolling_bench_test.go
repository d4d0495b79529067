package provision_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

type countedScheduler struct {
	provision.Scheduler
	polls *int
}

func (c countedScheduler) Poll(ctx context.Context, nodes, starting nodeset.Set) (map[string]provision.SchedulerNode, error) {
	*c.polls++
	return c.Scheduler.Poll(ctx, nodes, starting)
}

// BenchmarkRollingReboot1000 reboots 1,000 ssh servers, each of which is away for a minute,
// in four waves. It takes real time: run it with -benchtime=1x.
func BenchmarkRollingReboot1000(b *testing.B) {
	const waves, away = 4, time.Minute
	sim, err := clustertest.Start(clustertest.Options{Nodes: 1000, RebootTime: away})
	require.NoError(b, err)
	defer sim.Close()
	site, err := cluster.Open(b.Context(), cluster.Options{
		Paths:        []string{sim.ConfigDir()},
		StateDir:     b.TempDir(),
		LoopbackOnly: true,
		Fanout:       1000 / waves,
	})
	require.NoError(b, err)
	defer site.Close()
	cancelJobs := transport.Script("scancel -u user01; scancel -u user02")
	_, err = site.Runner().Run(b.Context(), site.Target("login01", cluster.Access{}), cancelJobs)
	require.NoError(b, err)
	nodes, err := site.Select(b.Context(), "@compute")
	require.NoError(b, err)
	r, err := site.Rolling(b.Context(), provision.RollingOptions{
		Task:          provision.TaskReboot,
		User:          "root",
		RollingLimits: limits(1000/waves, 0),
	})
	require.NoError(b, err)
	polls := 0
	r.Scheduler = countedScheduler{r.Scheduler, &polls}

	for b.Loop() {
		plan, err := r.Plan(b.Context(), site.Gate(), nodes)
		require.NoError(b, err)
		_, err = plan.Apply(b.Context(), change.Yes)
		require.NoError(b, err)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(time.Duration(b.N)*waves*away), "x-shortest")
	b.ReportMetric(float64(polls)/float64(b.N), "polls/op")
	wordsByUnit := map[string]string{"sinfo": " sinfo ", "squeue": " squeue ", "show-node": " show node ", "updates": " scontrol update "}
	for unit, words := range wordsByUnit {
		calls := 0
		for _, c := range sim.Host("login01").Commands() {
			calls += strings.Count(strings.Join(c.Argv, " "), words)
		}
		b.ReportMetric(float64(calls)/float64(polls), unit+"/poll")
	}
}
