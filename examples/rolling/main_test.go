package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestAnInterruptedRunGoesOnWithItsOwnStage(t *testing.T) {
	simulated, err := clustertest.Start(clustertest.Options{Nodes: 1, RebootTime: time.Millisecond})
	require.NoError(t, err)
	defer simulated.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reboots := 0
	simulated.Install("systemctl", func(context.Context, clustertest.Call) int { interrupt(); return 0 })
	require.ErrorIs(t, reboot(ctx, simulated.ConfigDir(), "exe1", io.Discard), context.Canceled)

	var out strings.Builder
	require.NoError(t, reboot(t.Context(), simulated.ConfigDir(), "exe1", &out))
	assert.Contains(t, out.String(), "About to resume run ")
	assert.Contains(t, out.String(), "Back in service: exe0001\n")
	assert.FileExists(t, filepath.Join(simulated.ConfigDir(), "exe0001.silenced"))
	for _, c := range simulated.Changes() {
		if c.Kind == clustertest.Rebooted {
			reboots++
		}
	}
	assert.Equal(t, 1, reboots)
}
