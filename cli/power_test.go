package cli_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// inBatches are the commands that take exe0001 down, and after it exe0002.
var inBatches = []string{"bmc power cycle", "bmc power off --batch=1", "pdu outlet off --batch=1", "provision reinstall"}

func oneByOne(command string, flags ...string) []string {
	return slices.Concat(strings.Fields(command), flags,
		[]string{"exe[1-2]", "-y", "--set=safety.powerOnBatch=1", "--set=safety.powerOnStagger=1ms"})
}

func TestSlurmIsAskedAgainBeforeALaterBatch(t *testing.T) {
	t.Parallel()
	for _, command := range inBatches {
		t.Run(command, func(t *testing.T) {
			o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Hour})
			firstIsDown := func() bool {
				return len(cluster.PDU("pdu1-r01").Commands()) > 0 ||
					strings.Contains(strings.Join(cluster.BMC("exe0001").Stats().Changes, " "), "reset")
			}
			cluster.Host("login01").Install("squeue", func(_ context.Context, call clustertest.Call) int {
				if firstIsDown() {
					return 1 // as good as a job: the check fails closed
				}
				return 0
			})
			// The pause is longer than Slurm's answer is shared.
			out := o.run(append(oneByOne(command, "-o", "jq=.[].result"), "--set=safety.powerOnStagger=2s")...)
			assert.Equal(t, outcome{1, "ok\nnot sent\n", out.stderr}, out)
			assert.NotContains(t, strings.Join(cluster.BMC("exe0002").Stats().Changes, " "), "reset")
			assert.NotContains(t, cluster.PDU("pdu1-r01").Commands(), "2 off")
			assert.Equal(t, "Disabled\n", o.ok("bmc", "boot", "show", "exe2", "-o", "jq=.[].enabled"))
			assert.Equal(t, "\n", o.ok("boot", "status", "exe2", "-o", "jq=.[].once"))
		})
	}
}

func TestLoseJobsWaitsForSlurmOnlyOnce(t *testing.T) {
	t.Parallel()
	for _, command := range inBatches {
		o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Hour})
		cluster.Host("login01").Install("squeue", func(context.Context, clustertest.Call) int { return 1 })
		o.ok(oneByOne(command, "--lose-jobs", "--dry-run")...)
		forThePlan := len(cluster.Host("login01").Commands())
		o.ok(oneByOne(command, "--lose-jobs")...)
		assert.Len(t, cluster.Host("login01").Commands(), 2*forThePlan, command)
	}
}

func TestADryRunListsWhatOnlyTheHardwareCanTell(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	others := []string{"bmc power on", "bmc boot set pxe", "bmc identify on", "bmc redfish post Systems {}"}
	for _, command := range append(others, inBatches...) {
		assert.Regexp(t, `^[^\n]+, since a dry run asks no (BMC|PDU)\n$`,
			o.ok(oneByOne(command, "--dry-run", "-o", "jq=.unchecked[]")...), command)
	}
	assert.NotContains(t, o.run(oneByOne("bmc power on")...).stderr, "not checked")
}
