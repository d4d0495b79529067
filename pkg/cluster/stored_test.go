package cluster_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

// deskOfVersion1 has the state directory of the first release.
func deskOfVersion1(t *testing.T) *testHome {
	d := newHome(t, paperSite, paperInventory)
	d.StateDir = filepath.Join(d.home, "state")
	d.Terminal = "4711"
	require.NoError(t, os.Mkdir(d.StateDir, 0o700))
	require.NoError(t, os.CopyFS(d.StateDir, os.DirFS("testdata/state-v1")))
	return d
}

func TestLastCommandOfVersion1IsRead(t *testing.T) {
	d := deskOfVersion1(t)
	nodes, err := d.open().Select(t.Context(), "@last:failed!@last:unreachable")
	require.NoError(t, err)
	assert.Equal(t, "exe0003", nodes.String())
	assert.Contains(t, d.notes[0], `"exec uptime"`)
}

// A tunnel outlives an upgrade, and could not be stopped if its record were sought elsewhere.
func TestTunnelOfVersion1IsFound(t *testing.T) {
	d := deskOfVersion1(t)
	machine, _ := os.ReadFile("/etc/machine-id")
	dir := filepath.Join(d.StateDir, "tunnels", fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, `[%q "paper"]`, machine))))
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.Rename(filepath.Join(d.StateDir, "bmc.pid"), filepath.Join(dir, "bmc.pid")))

	tunnels, err := d.open().Tunnels()
	require.NoError(t, err)
	status, err := tunnels.Status(t.Context(), "bmc")
	require.NoError(t, err)
	assert.Equal(t, tunnel.Dead, status.State, "no process has so great an id")
}
