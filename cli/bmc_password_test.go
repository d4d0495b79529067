package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestBMCSetPassword(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 3})
	assert.Contains(t, op.ok("bmc", "set-password", "exe[1-2]", "--to", "bmc-new", "--dry-run"), "to that of credential bmc-new")
	assert.Contains(t, op.refused("bmc", "set-password", "exe1", "--to", "bmc-new"), "-y")
	assert.Contains(t, op.refused("bmc", "set-password", "exe1", "-y"), "--to")
	assert.Contains(t, op.refused("bmc", "set-password", "exe1", "--to", "typo", "-y"), `no credential "typo"`)
	assert.Contains(t, op.refused("bmc", "ping", "exe1", "--credential", ""), `no credential ""`)
	assert.Zero(t, cluster.BMC("exe0001").Stats().Connections)

	log := filepath.Join(t.TempDir(), "events")
	op.ok("bmc", "set-password", "exe1", "--to", "bmc-new", "-y", "--progress-log", log)
	assert.Equal(t, "NODE     PASSWORD  CREDENTIAL  RESULT\nexe0001  new       bmc-new     unchanged\nexe0002  new       bmc-new     changed\n",
		op.ok("bmc", "set-password", "exe[1-2]", "--to", "bmc-new", "-y"))
	assert.Equal(t, "exe0002\n", op.ok("node", "select", "@last:changed"))
	events, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.NotContains(t, string(events)+op.ok("history", "-o", "json"), clustertest.BMCNewPassword)

	assert.Equal(t, 3, op.run("bmc", "status", "exe1").code)
	op.ok("bmc", "status", "exe1", "--credential", "bmc-new")
	op.ok("bmc", "--credential", "bmc-new", "redfish", "info", "exe1")
	assert.Contains(t, op.ok("bmc", "power", "off", "--help"), "--credential NAME")
}

func TestBMCPasswordsByNode(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 3})
	dir := t.TempDir()
	for _, node := range []string{"exe0001", "exe0002"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, node), []byte("label-"+node+"\n"), 0o600))
	}
	own := "--set=credentials.own={username: admin, password: {file: '" + dir + "/{name}'}}"
	assert.Contains(t, op.refused("bmc", "set-password", "exe[1-3]", "--to", "own", "-y", own), filepath.Join(dir, "exe0003"))
	assert.Zero(t, cluster.BMC("exe0001").Stats().Connections, "one missing password stops the whole change")

	op.ok("bmc", "set-password", "exe[1-2]", "--to", "own", "-y", own)
	assert.Equal(t, "label-exe0002", cluster.BMC("exe0002").Password())
	out := op.run("bmc", "status", "exe[1-3]", "--credential", "own", own, "-o", "jq=.[] | select(.error) | .node")
	assert.Equal(t, outcome{2, "exe0003\n", out.stderr}, out)
	assert.NotContains(t, op.run("doctor", own).stdout, "{name}")
	op.ok("bmc", "set-password", "exe[1-2]", "--credential", "own", "--to", "bmc", "-y", own)
	op.ok("bmc", "status", "exe[1-3]")
}

func TestBMCLoginAndBootSettings(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 1})
	assert.Equal(t, "Legacy\n", op.ok("bmc", "boot", "set", "pxe", "exe1", "-y", "-o", "jq=.[].mode",
		"--set", "bmc.bootMode=legacy", "--set", "bmc.redfish.auth=session"))
	stats := cluster.BMC("exe0001").Stats()
	assert.Equal(t, "POST /redfish/v1/SessionService/Sessions", stats.Requests[0])
	assert.Zero(t, stats.Sessions)
}
