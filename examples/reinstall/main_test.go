package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestLogsAreSavedBeforeANodeIsTouched(t *testing.T) {
	simulated, err := clustertest.Start(clustertest.Options{Nodes: 2, RebootTime: time.Millisecond})
	require.NoError(t, err)
	defer simulated.Close()
	var out strings.Builder

	require.NoError(t, simulated.Host("exe0002").SetFault(clustertest.ChangedKey))
	require.Error(t, reinstall(t.Context(), simulated.ConfigDir(), "exe[1-2]", &out))
	assert.Contains(t, out.String(), "exe0002: save logs: ")
	assert.Empty(t, simulated.Changes())

	require.NoError(t, simulated.Host("exe0002").SetFault(clustertest.Healthy))
	require.NoError(t, reinstall(t.Context(), simulated.ConfigDir(), "exe[1-2]", &out))
	assert.Contains(t, out.String(), "  save logs\n  boot link\n")
	assert.FileExists(t, filepath.Join(simulated.ConfigDir(), "exe0002.log"))
	assert.Contains(t, simulated.Changes(), clustertest.Change{Host: "exe0002", Kind: clustertest.Reinstalled, Object: "/srv/pxesrv/boot/compute.ipxe"})
}
