package cluster_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/provision"
)

func TestRefusalsCarryTheirNodes(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	_, site := openSimulated(t)
	scheduler, err := site.Slurm()
	require.NoError(t, err)
	drain, err := scheduler.PlanDrain(ctx, site.Gate(), nodeset.MustParse("exe0002"), "rolling run abcdefgh: reboot")
	require.NoError(t, err)
	_, err = drain.Apply(ctx, change.Yes)
	require.NoError(t, err)

	bmcs, err := site.BMC()
	require.NoError(t, err)
	_, err = bmcs.PlanPower(ctx, site.Gate(), nodeset.MustParse("exe[0001-0002,0049]"), bmc.PowerRequest{Action: bmc.PowerOff})
	busy, hasJobs := errors.AsType[*change.JobsError](err)
	require.True(t, hasJobs, err)
	assert.Equal(t, "exe0049", busy.Nodes.String())
	assert.Equal(t, "exe0049", busy.Busy.String())
	held, isHeld := errors.AsType[*change.HeldError](err)
	require.True(t, isHeld, err)
	assert.Equal(t, "exe0002", held.Nodes.String())
	assert.Equal(t, []string{"abcdefgh"}, held.Runs)
	assert.NotErrorAs(t, err, new(*change.ProtectedError))

	rolling, err := site.Rolling(ctx, provision.RollingOptions{Task: provision.TaskReboot, User: "root"})
	require.NoError(t, err)
	_, err = rolling.Plan(ctx, site.Gate(), nodeset.MustParse("exe[0001-0002]"))
	held, isHeld = errors.AsType[*change.HeldError](err)
	require.True(t, isHeld, err)
	assert.Equal(t, "exe0002", held.Nodes.String())
}

func TestResultsAndPreviewsAsJSONAndInLogs(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	sim, site := openSimulated(t)
	sim.Install("probe", func(_ context.Context, call clustertest.Call) int {
		_, _ = call.Stdout.Write([]byte("hunter2\n"))
		if call.Host == "exe0002" {
			return 3
		}
		return 0
	})
	job := fanout.Job{Argv: []string{"probe", "hunter2"}}
	plan, err := site.PlanExec(ctx, nodeset.MustParse("exe[0001-0002]"), cluster.Access{Sudo: true}, job)
	require.NoError(t, err)
	results, err := plan.Apply(ctx, change.Yes)
	require.Error(t, err)

	encoded, err := json.Marshal(results)
	require.NoError(t, err)
	var decoded []struct {
		Node, Err, Class string
		Value            struct{ Stdout string }
	}
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	require.Len(t, decoded, 2)
	assert.Empty(t, decoded[0].Err)
	assert.Equal(t, "hunter2\n", decoded[0].Value.Stdout)
	assert.Equal(t, []string{"exe0002", "exit 3", "failed"}, []string{decoded[1].Node, decoded[1].Err, decoded[1].Class})

	encoded, err = json.Marshal(plan.Preview())
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Nodes":"exe[0001-0002]"`)

	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, nil))
	logger.Info("ran", "plan", plan.Preview(), "results", results, "second", results[1], "set", results.Failed())
	for _, part := range []string{
		"plan.nodes=exe[0001-0002]", "results.ok=exe0001", "results.failed=exe0002", "second.value.exitCode=3", "set=exe0002",
	} {
		assert.Contains(t, log.String(), part)
	}
	assert.NotContains(t, log.String(), "hunter2")
}
