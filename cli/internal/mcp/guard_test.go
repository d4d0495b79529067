package mcp_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
)

func TestAnAgentStartsNoArmedNode(t *testing.T) {
	t.Parallel()
	a := start(t, setup{nodes: 2, flags: []string{"--set", "mcp.allow=power"}})
	plannedEarlier := a.plan("power-cycle", "exe2")

	var stderr strings.Builder
	operator := cli.Env{Stderr: &stderr, Environ: []string{"HOME=" + t.TempDir(), "CLUSTERCTL_CONFIG=" + a.cluster.ConfigDir()}}
	require.Zero(t, cli.Run(t.Context(), []string{"boot", "set", "exe2", "-y"}, operator), stderr.String())

	assert.Contains(t, a.failed("apply_plan", plannedEarlier), "exe0002 is armed")
	for _, action := range []string{"power-on", "power-cycle", "power-reset"} {
		refusal := a.failed("plan_change", object{"action": action, "nodes": "exe[1-2]"})
		assert.Contains(t, refusal, "exe0002 is armed", action)
		assert.NotContains(t, refusal, "--reinstall", action)
	}
	a.plan("power-off", "exe2")
	assert.Empty(t, a.cluster.BMC("exe0002").Stats().Changes)
}

func TestACycleEndsOnAlthoughTheClientGoes(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"leaves", "cancels"} {
		t.Run(how, func(t *testing.T) {
			a := start(t, setup{
				nodes: 2,
				flags: []string{
					"--set", "mcp.allow=power", "--set", "bmc.vendors.acme.resetTypes=['On', ForceOff]",
				},
			})
			changes := func() []string { return a.cluster.BMC("exe0001").Stats().Changes }
			id := a.plan("power-cycle", "exe1")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { _, _ = a.call(ctx, "apply_plan", id) }()
			require.Eventually(t, func() bool { return len(changes()) > 0 }, patience, time.Millisecond)
			if how == "leaves" {
				require.NoError(t, a.hangUp())
				assert.Zero(t, a.exitCode())
			} else {
				cancel()
				require.Eventually(t, func() bool { return len(changes()) > 1 }, patience, time.Millisecond)
			}
			assert.Equal(t, []string{"reset 1 ForceOff", "reset 1 On"}, changes())
		})
	}
}
