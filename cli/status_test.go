package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestNodeStatusOfTheDemoFitsATerminal(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	out := o.run("--demo", "node", "status", "@compute", "--timeout=1m")
	assert.Equal(t, outcome{1, `NODE     SLURM  POWER  HW    SSH  CHECK  IB  VERDICT
exe0013  idle   on     crit  ok   ok     up  hardware fault: Fan 2
exe0060  drain  on     ok    ok   ok     up  drained: DIMM B2 has ECC errors
exe0063  idle   on     ok    ok   fail   up  checks failed: gpu and kernel
exe[0001-0012,0014-0059,0061-0062,0064] (61): healthy

exe0013: health: Fan 2: 0 RPM, below the critical limit of 600 RPM
exe0013: BMC log: 3h0m ago: Fan 2 is below its critical threshold.
exe0063: gpu: 4 GPUs on the bus, and 3 in the driver, which lacks 0000:ca:00 (remedy: reboot)
exe0063: kernel: Xid 79 (fallen off the bus) on GPU 0000:ca:00 (remedy: reboot)
`, "clusterctl: 3 of 64 not healthy: exe[0013,0060,0063]\n"}, out)

	wide := o.run("--demo", "node", "status", "exe[13,57,60]", "--timeout=1m", "-o", "wide").stdout
	assert.Regexp(t, `(?s)\nexe0057: healthy\n.*  jobs .* completed: index of user02\n.*running: assemble of user02\n`, wide)
	for line := range strings.Lines(wide) {
		assert.LessOrEqual(t, len(line), 80, line)
	}
}

func TestNodeStatus(t *testing.T) {
	t.Parallel()
	o, site := simulated(t, clustertest.Options{Nodes: 5})
	status := func(args ...string) outcome {
		return o.run(append([]string{"node", "status", "--timeout=1m", "--set=ssh.connectionAttempts=1"}, args...)...)
	}
	assert.Equal(t, "exe[0001-0005] (5): healthy\n", o.ok("node", "status", "@compute", "--timeout=1m"))
	assert.Contains(t, o.refused("node", "status"), "no nodes are given")

	o.ok("bmc", "power", "off", "exe2", "-y")
	o.ok("boot", "set", "exe3", "-y")
	out := status("@compute")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t,
		`\nexe0002 +\w+\* +off +ok +no +- +down +- +powered off\nexe0003 +idle +on +ok +ok +ok +up +once +armed to boot compute.ipxe\n`,
		out.stdout)
	assert.Regexp(t, `\nexe0002: change: \dm ago: power off it, by `, out.stdout)
	assert.Equal(t, "exe[0002-0003]\n", o.ok("node", "select", "@last:failed"))

	require.NoError(t, site.Host("login01").SetFault(clustertest.Down))
	out = status("@compute")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `\nexe0002 +\? +off .* powered off\n.*\nexe\[0001,0004-0005\] \(3\): no fault found, Slurm unknown\n`, out.stdout)
	assert.Contains(t, out.stderr, "Slurm unknown for exe[0001-0005]: sinfo on login01.demo.test: connection refused\n")

	rows := fromJSON[[]view.NodeStatus](t, status("exe[1-2]", "-o", "json").stdout)
	assert.False(t, rows[0].Healthy)
	assert.EqualValues(t, "unconfirmed", rows[0].Verdict)
	assert.Equal(t, []string{"Slurm", "jobs"}, []string{rows[0].Unknown[0].Source, rows[0].Unknown[1].Source})
	assert.Equal(t, "power off", rows[1].Changes[0].Action)
}
