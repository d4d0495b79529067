package status_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/status"
)

func TestOnlyAFailedCheckChangesTheVerdict(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 4})
	sim.Host("exe0002").Log(time.Now(), "kernel", "NVRM: Xid (PCI:0000:91:00): 79, pid=1, GPU has fallen off the bus.")
	deny := func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stderr, "Operation not permitted")
		return 1
	}
	sim.Host("exe0003").Install("journalctl", deny)
	sim.Host("exe0003").Install("dmesg", deny)
	// On this node the login works, and the session of the checks ends before any check has begun.
	sim.Host("exe0004").Install("cat", func(_ context.Context, call clustertest.Call) int {
		if len(call.Argv) > 1 {
			fmt.Fprintln(call.Stdout, "100.00 50.00")
		}
		return 0
	})
	site := open(t, sim, cluster.Options{})

	results, err := status.Read(t.Context(), site, first(4), patient)
	require.EqualError(t, err, "1 of 4 not healthy: exe0002")
	assert.Equal(t, []status.Verdict{status.Healthy, status.CheckFailed, status.Healthy, status.Healthy}, verdicts(results))
	for i, want := range []string{"healthy", "check failed: kernel", "healthy (kernel unknown)", "healthy (checks unknown)"} {
		assert.Equal(t, want, results[i].Value.Summary)
		assert.Equal(t, 1, sim.Host(results[i].Node).Connections())
		assert.Len(t, sim.Host(results[i].Node).Commands(), 1)
	}
	assert.Equal(t, check.Reboot, results[1].Value.Checks.Value.Remedy())
	assert.Equal(t, 100*time.Second, results[3].Value.SSH.Value.Uptime)

	results, err = status.Read(t.Context(), site, first(2), withoutChecks)
	require.NoError(t, err)
	assert.False(t, results[1].Value.Checks.Asked)
}

func TestAnUnknownGroupOfOneCheckCostsNoOtherCheck(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 2})
	sim.Host("exe0002").Log(time.Now(), "kernel", "NVRM: Xid (PCI:0000:91:00): 79, pid=1, GPU has fallen off the bus.")
	site := open(t, sim, cluster.Options{Set: []string{"checks.disk.nodes=@gone"}})
	results, err := status.Read(t.Context(), site, first(2), patient)
	require.EqualError(t, err, "1 of 2 not healthy: exe0002")
	assert.Equal(t, "healthy (disk unknown)", results[0].Value.Summary)
	assert.Contains(t, results[0].Value.Checks.Value.Of("disk").Findings[0].Evidence, "unknown group @gone")
}
