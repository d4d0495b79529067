package cli_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestRepair(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{WantRepair: true, RebootTime: time.Millisecond})

	table := o.ok(rollingLine("repair @compute -r --dry-run")...)
	assert.Regexp(t, `\nexe0021 +Not responding +ssh +power-cycle\n`, table)
	assert.Contains(t, table, "\nexe0063: kernel: Xid 79")
	assert.Equal(t, "exe0034\n", o.ok(rollingLine("repair @compute -r --dry-run -o nodeset --set repair.reasons=[Prolog*]")...))
	assert.Empty(t, o.ok(rollingLine("repair @compute -r --set repair.reasons=[]")...))
	assert.Contains(t, o.refused(rollingLine("repair @compute -r -y --max-repairs 3")...), "allow 4 repairs with --max-repairs")
	assert.Contains(t, o.refused(rollingLine("repair @compute -r -y --drained-for *")...), "a person's drain")
	assert.Contains(t, o.refused(rollingLine("repair @compute -r -y --verify gpus")...), "no check is named")
	assert.Contains(t, o.ok(rollingLine("repair exe34 -r --dry-run -o csv")...), "\nexe0034,Prolog error,nothing,check only\n")
	assert.Equal(t, "NODE,REASON,FOUND,TRIED,REACHED\n", o.ok(rollingLine("repair exe1 -r -o csv")...))
	assert.Contains(t, o.run(rollingLine("repair exe1 -r --dry-run")...).stderr, "nothing to do")
	assert.Empty(t, cluster.Changes())

	out := o.run(rollingLine("repair exe63 -y")...)
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "-r or --sudo")
	assert.Contains(t, o.drainReasons(), "exe0063 NHC: check_nvsmi: 3 GPUs\n", "the fault is not the node's")

	out = o.run(rollingLine("repair @compute -r -y -o wide")...)
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `\nexe0063 .* gpu, kernel +check, reboot +resumed\n`, out.stdout)
	assert.Contains(t, out.stdout, "\nexe0013: machine: Acme HX-220 serial AC000023\nexe0013: part: Fan 2")
	assert.Contains(t, out.stderr, "use slurm node resume")
	assert.Equal(t, "exe0013\n", o.ok("node", "select", "@last:failed"))

	out = o.run(rollingLine("repair @compute -r")...)
	assert.Zero(t, out.code)
	assert.Empty(t, out.stdout+out.stderr, "there is nothing to do")
}

func TestRepairIsResumed(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 1})
	o.ok("slurm", "node", "drain", "Kill task failed", "exe1", "-y")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	wait := o.background(ctx, rollingLine("repair exe1 -r -y")...)
	reboots := func() (count int) {
		for _, change := range cluster.Changes() {
			if change.Kind != "slurm" && strings.Contains(change.String(), "reboot") {
				count++
			}
		}
		return count
	}
	require.Eventually(t, func() bool { return reboots() > 0 }, patience, time.Millisecond)
	interrupt()
	if wait().code == 0 {
		t.Skip("the repair was over before the interrupt")
	}

	assert.Regexp(t, `\nexe0001 +Kill task failed +nothing +check, reboot +resumed\n`, o.ok(rollingLine("resume -y", o.lastRun())...))
	assert.Equal(t, 1, reboots())
	assert.Empty(t, o.drainReasons())
}
