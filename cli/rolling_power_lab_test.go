//go:build linux

package cli_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabRollingPowerCycle(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "ipmi-lab 4", "slurm-lab") {
		return
	}
	standInForReboots(t)
	resetLabBMCs(t, "1", "exe0001", "exe0002", "exe0003")
	const site = `apiVersion: clusterctl/v1alpha1
kind: Workstation
spec:
  overrides:
    checks.scratch.script: '[ "$(node)" = exe0001 ] || { echo not mounted; exit 1; }'
`
	require.NoError(t, os.WriteFile(lab.Path("site", "checks.yaml"), []byte(site), 0o600))
	l := inBMCLab(t, ipmiBackends["native"]).set("bmc.order=[ipmi]")
	start := func(ctx context.Context, words string) <-chan outcome {
		done := make(chan outcome, 1)
		go func() { done <- l.runUntil(ctx, rollingLine(words, l.flags...)...) }()
		return done
	}
	const cycle = "power 0\npower 1\n"
	awaitCycle := func(node string) { awaitSlurm(t, cycle, func() string { return bmcLog(node) }) }
	awaitSlurm(t, "4 idle", func() string { return askSlurm(t, "sinfo -h -n exe[0001-0004] -p main -o", "%D %t") })
	askSlurm(t, "sbatch --output=/dev/null --chdir=/ --nodelist=exe0003 --time=120", "--wrap=exec sleep 600")
	awaitSlurm(t, "R", func() string { return askSlurm(t, "squeue -h -o %t") })

	t.Log("one node of a class is cycled at a time, and none twice after an interrupt")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	const command = "rolling power-cycle exe[1-2] --max-unavailable 2 --max-per class=1 --verify scratch --verify-timeout 1s"
	l.ok(rollingLine(command+" --dry-run", l.flags...)...)
	require.Empty(t, bmcLog("exe0001"))
	done := start(ctx, command+" -y")
	awaitCycle("exe0001")
	interrupt()
	out := <-done
	require.Equal(t, 130, out.code, out.stderr)
	id := l.lastRun()
	done = start(t.Context(), "resume -y "+id)
	assert.Empty(t, bmcLog("exe0002"))
	rebootInLab(t, "exe0001")
	awaitCycle("exe0002")
	assert.NotContains(t, askSlurm(t, "sinfo -h -p main -o %E -n exe0001"), "rolling run")
	rebootInLab(t, "exe0002")
	out = <-done
	assert.Equal(t, 1, out.code, out.stderr)
	assert.Regexp(t, `exe0001 +back\nexe0002 +failed +verify .*scratch: not mounted`, out.stdout)
	failed := "exe0002 rolling run " + id + " failed at verify: power-cycle\n"
	assert.Equal(t, failed, l.drainReasons())
	assert.Equal(t, cycle+cycle, bmcLog("exe0001")+bmcLog("exe0002"))

	t.Log("a node with a job is given back at the deadline, and one that is off stays off")
	began := time.Now()
	out = <-start(t.Context(), "rolling power-cycle exe[3-4] -y --until 4s")
	if out.code == 2 && time.Since(began) > 4*time.Second {
		t.Skip("the deadline has passed while the run was planned")
	}
	assert.Equal(t, 1, out.code, out.stderr)
	assert.Contains(t, out.stderr, "no node starts after")
	assert.Equal(t, failed, l.drainReasons())
	assert.Empty(t, bmcLog("exe0003")+bmcLog("exe0004"))
	assert.Equal(t, "R", askSlurm(t, "squeue -h -o %t"))
}
