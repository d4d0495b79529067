package slurm_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/slurm"
)

func TestSuspendableIfDrained(t *testing.T) {
	type times = map[string]time.Duration
	nodes := slurm.Nodes{
		{Name: "n1", Partitions: []string{"main"}},
		{Name: "n2", Partitions: []string{"debug", "main"}},
		{Name: "n3", Partitions: []string{"gpu"}},
	}
	const idle = time.Minute
	for _, c := range []struct {
		saving slurm.PowerSaving
		want   string
	}{
		{slurm.PowerSaving{}, ""},
		{slurm.PowerSaving{SuspendTime: idle}, "n[1-3]"},
		{slurm.PowerSaving{SuspendTime: idle, ExcNodes: "n[1,3]"}, "n2"},
		{slurm.PowerSaving{SuspendTime: idle, ExcNodes: "ALL"}, ""},
		{slurm.PowerSaving{SuspendTime: idle, ExcNodes: "n1,n[2,4]:1,n3"}, "n[1-2]"},
		{slurm.PowerSaving{SuspendTime: idle, ExcParts: []string{"debug"}}, "n[1,3]"},
		{slurm.PowerSaving{SuspendTime: idle, ExcStates: []string{"down"}}, "n[1-3]"},
		{slurm.PowerSaving{SuspendTime: idle, ExcStates: []string{"down", "drain"}}, ""},
		{slurm.PowerSaving{SuspendTime: idle, PartitionSuspendTimes: times{"debug": slurm.Unlimited}}, "n[1,3]"},
		{slurm.PowerSaving{SuspendTime: slurm.Unlimited, PartitionSuspendTimes: times{"gpu": idle}}, "n3"},
	} {
		assert.Equal(t, c.want, c.saving.SuspendableIfDrained(nodes).String(), "%+v", c.saving)
	}
}

func TestPacerStaysBelowTheRefillRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requestsPerCall = 2
		limit := slurm.RateLimit{Bucket: 30, Refill: 2, Period: time.Second}
		client, pacer := scripted(func([]string) answer { return answer{} }).client().Paced()
		pacer.SetLimit(limit)
		began := time.Now()
		for calls := 1; calls <= 200; calls++ {
			require.NoError(t, pacer.Wait(t.Context()))
			_, err := client.Nodes(t.Context(), slurm.NodeFilter{})
			require.NoError(t, err)
			refilled := int(time.Since(began)/limit.Period) * limit.Refill
			require.Less(t, calls*requestsPerCall, limit.Bucket/2+refilled)
		}
	})
}
