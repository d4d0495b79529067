package cli_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

const statusLabInventory = `apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: guids}
spec:
  nodes:
    - {nodes: exe0001, macs: ["00:02:c9:03:00:00:01:01"]}
    - {nodes: exe0002, macs: ["00:02:c9:03:00:00:02:01"]}
    - {nodes: exe0003, macs: ["00:02:c9:03:00:00:03:01"]}
    - {nodes: exe0004, macs: ["00:02:c9:03:00:00:04:01"]}
`

// ownSSHD gives a node of the lab an sshd that can die by itself.
func ownSSHD(t *testing.T, node, port string) (kill func()) {
	sshd := exec.CommandContext(t.Context(), "/usr/sbin/sshd", "-D", "-f", lab.Path("sshd_config"), "-p", port)
	require.NoError(t, sshd.Start())
	config := fmt.Sprintf("%sHost %s\n  Port %s\n  HostKeyAlias %[2]s\n", labText(t, "ssh_config"), node, port)
	require.NoError(t, os.WriteFile(lab.Path("ssh_config"), []byte(config), 0o600))
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	}, patience, 10*time.Millisecond)
	return func() {
		require.NoError(t, sshd.Process.Kill())
		require.Error(t, sshd.Wait())
	}
}

func TestLabNodeStatus(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "ipmi-lab --healthy 4", "slurm-lab", "ib-lab") {
		return
	}
	require.NoError(t, os.WriteFile(lab.Path("site", "guids.yaml"), []byte(statusLabInventory), 0o600))
	resetLabBMCs(t, "1", "exe0001", "exe0002", "exe0003", "exe0004")
	killSSHD2 := ownSSHD(t, "exe0002", "2202")
	killSSHD3 := ownSSHD(t, "exe0003", "2203")
	status := func(backend string, args ...string) outcome {
		l := inBMCLab(t, ipmiBackends[backend]).set("bmc.order=[ipmi]", "services.fabric.role=login", "ssh.connectionAttempts=1")
		return l.run(append(append([]string{"node", "status", "@compute", "--timeout=1m", "--no-checks"}, l.flags...), args...)...)
	}
	assert.Equal(t, outcome{0, "exe[0001-0004] (4): healthy\n", ""}, status("native"))

	askSlurm(t, "scontrol update NodeName=exe0001 State=DRAIN", "Reason=bad DIMM")
	resetLabBMCs(t, "0", "exe0002")
	killSSHD2()
	killSSHD3()
	for _, port := range []string{`"sw1"[2]`, `"sw2"[2]`} {
		require.NoError(t, exec.Command("ibsim-ctl", "Unlink "+port).Run())
	}
	require.Eventually(t, func() bool {
		links, err := exec.Command("iblinkinfo", "-l").Output()
		return err == nil && strings.Count(string(links), "Active") == 8
	}, patience, 50*time.Millisecond)

	for backend := range ipmiBackends {
		out := status(backend)
		assert.Equal(t, 1, out.code)
		assert.Regexp(t, `^NODE +SLURM +POWER +HW +SSH +IB +VERDICT
exe0001 +drain +on +ok +ok +up +drained: bad DIMM
exe0002 +idle +off +ok +no +down +powered off
exe0003 +idle +on +ok +no +up +on, no ssh, sshd is not listening
exe0004 +idle +on +ok +ok +down +fabric link down
`, out.stdout, backend)
		assert.Contains(t, out.stdout, "exe[0001-0004]: BMC log: undated: ", backend)
		assert.Equal(t, "clusterctl: 4 of 4 not healthy: exe[0001-0004]\n", out.stderr, backend)
	}
	assert.Equal(t, "drained\npowered-off\nno-ssh\nlink-down\n",
		status("native", "--set=ssh.transport=openssh", "-o", "jq=.[].verdict").stdout)

	askSlurm(t, "scontrol shutdown slurmctld")
	require.Eventually(t, func() bool {
		return exec.Command("scontrol", "ping").Run() != nil
	}, patience, 50*time.Millisecond)
	out := status("native", "-o", "wide")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `
exe0001 +\? +on +ok +ok +up +no fault found, Slurm unknown
exe0002 +\? .* powered off
exe0003 +\? .* on, no ssh, sshd is not listening
exe0004 +\? .* fabric link down
`, out.stdout)
	assert.Regexp(t,
		`^Slurm unknown for exe\[0001-0004\]: sinfo on exe0001 exited 1: .*Unable to contact slurm controller.*\nclusterctl: 3 of 4`,
		out.stderr)
	assert.Empty(t, bmcLog("exe0001")+bmcLog("exe0002")+bmcLog("exe0003")+bmcLog("exe0004"))
}
