package cli_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

const rawReset = "bmc redfish post Systems/1/Actions/ComputerSystem.Reset "

// These commands switch power. They are sorted by what they do to a node.
var (
	startingCommands   = []string{"bmc power on", "pdu outlet on", rawReset + `{"ResetType":"On"}`}
	stoppingCommands   = []string{"bmc power off", "bmc power soft", "pdu outlet off", rawReset + `{"ResetType":"ForceOff"}`}
	restartingCommands = []string{"bmc power cycle", "bmc power reset", "pdu outlet cycle", rawReset + `{"ResetType":"ForceRestart"}`}
)

func commandOn(command, nodes string, flags ...string) []string {
	return slices.Concat(strings.Fields(command), []string{nodes}, flags)
}

// ageLinks makes every link on the boot host look as old as age.
func ageLinks(cluster *clustertest.Cluster, age time.Duration) {
	cluster.Host("mgmt01").Install("stat", func(_ context.Context, call clustertest.Call) int {
		fmt.Fprintln(call.Stdout, time.Now().Add(-age).Unix())
		return 0
	})
}

func TestStartingAnArmedNode(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 3, RebootTime: time.Hour})
	o.ok("provision", "reinstall", "exe2", "--no-reset", "-y")
	armed := len(cluster.Changes())
	const warning = "exe0002 is armed, and will be reinstalled"

	for _, command := range slices.Concat(startingCommands, restartingCommands) {
		ageLinks(cluster, 50*time.Minute)
		out := o.converse(commandOn(command, "exe[1-2]")...).await(warning).answer("Continue?", "n").end()
		assert.Equal(t, 130, out.code, command)

		ageLinks(cluster, 70*time.Minute)
		refusal := o.refused(commandOn(command, "exe[1-2]", "-y", "--force", "--lose-jobs")...)
		assert.Contains(t, refusal, "exe0002 is armed since", command)
		assert.Contains(t, refusal, "clusterctl boot unset exe0002", command)
		assert.Contains(t, refusal, "clusterctl bmc boot unset exe0002", command)
		assert.Contains(t, refusal, "give --reinstall", command)

		out = o.run(commandOn(command, "exe[1-2]", "--dry-run", "--reinstall")...)
		assert.Zero(t, out.code, command)
		assert.Contains(t, out.stderr, warning, command)
	}
	asked := len(cluster.Host("mgmt01").Commands())
	for _, command := range stoppingCommands {
		out := o.run(commandOn(command, "exe2", "--dry-run")...)
		assert.Zero(t, out.code, command)
		assert.NotContains(t, out.stderr, "armed", command)
	}
	assert.Len(t, cluster.Host("mgmt01").Commands(), asked, "what starts no node does not ask the boot host")
	assert.Len(t, cluster.Changes(), armed)

	o.ok("bmc", "power", "cycle", "exe2", "-y", "--reinstall")
	assert.Contains(t, cluster.BMC("exe0002").Stats().Changes, "reset 1 PowerCycle")
}

func TestPersistentLinksAreNamedAndPass(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 3, RebootTime: time.Hour})
	o.ok("boot", "set", "exe1", "--persistent", "-y")
	o.ok("boot", "grub", "set", "exe2", "grub/rescue.cfg", "-y")
	ageLinks(cluster, 100*time.Hour)
	out := o.run("bmc", "power", "reset", "exe[1-3]", "-y")
	assert.Zero(t, out.code, out.stderr)
	assert.Contains(t, out.stderr, "if exe[0001-0002] starts from the network, a persistent boot link")
}

func TestABootHostThatIsDownStopsNoRescue(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Hour})
	require.NoError(t, cluster.Host("mgmt01").SetFault(clustertest.Down))
	out := o.run("bmc", "power", "cycle", "exe1", "-y")
	assert.Zero(t, out.code, out.stderr)
	assert.Contains(t, out.stderr, "not checked: whether these nodes are armed")
	assert.Equal(t, []string{"reset 1 PowerCycle"}, cluster.BMC("exe0001").Stats().Changes)
}

func TestPowerRefusesTheNodesOfARollingRun(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 3, RebootTime: time.Hour})
	update := func(settings ...string) {
		o.ok(append([]string{"exec", "login01", "--force", "--root", "--", "scontrol", "update"}, settings...)...)
	}
	update("NodeName=exe0001", "State=DRAIN", "Reason=rolling run abcd2345: reboot")
	update("NodeName=exe0002", "State=DRAIN", "Reason=DIMM dead")
	update("NodeName=exe0002", "Comment=[rolling run wxyz7654]")
	update("NodeName=exe0003", "State=DRAIN", "Reason=rolling run abcd2345 failed at check: reboot")
	before := len(cluster.Changes())
	for _, command := range slices.Concat(stoppingCommands, restartingCommands) {
		refusal := o.refused(commandOn(command, "exe[1-3]", "-y", "--force")...)
		assert.Contains(t, refusal, "rolling run abcd2345 holds exe0001; rolling run wxyz7654 holds exe0002;", command)
	}
	assert.Len(t, cluster.Changes(), before)
	o.ok("bmc", "power", "reset", "exe3", "-y")
	o.ok("bmc", "power", "reset", "exe1", "-y", "--lose-jobs")
	assert.Equal(t, []string{"reset 1 ForceRestart"}, cluster.BMC("exe0001").Stats().Changes)
}

func TestOnlyTheNodeWhoseJobStartsLateFails(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"bmc power off", "pdu outlet off", rawReset + `{"ResetType":"ForceOff"}`} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			o, cluster := simulated(t, clustertest.Options{Nodes: 3})
			d := o.converse(commandOn(command, "exe[1-3]", "-o", "json")...).await("Continue?")
			o.ok("exec", "login01", "--force", "--", "sbatch", "--nodelist=exe0002", "--wrap", "sleep 600")
			time.Sleep(2 * time.Second) // the age that Slurm's answer may have
			out := d.answer("Continue?", "y").end()
			assert.Equal(t, 1, out.code, out.stderr)
			assert.Contains(t, out.stdout+out.stderr, "refused: exe0002 has jobs")
			assert.Equal(t, "exe0002\n", o.ok("node", "select", "@last:failed"))
			assert.Empty(t, cluster.BMC("exe0002").Stats().Changes)
			assert.NotContains(t, cluster.PDU("pdu1-r01").Commands(), "2 off")
		})
	}
}

func TestManyNodesShareSlurmsAnswers(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 40, RebootTime: time.Hour})
	var calls atomic.Int64
	cluster.Host("login01").Install("squeue", func(context.Context, clustertest.Call) int {
		calls.Add(1)
		return 0
	})
	began := time.Now()
	o.ok("bmc", "power", "off", "exe[1-24]", "-y", "--batch=1", "--stagger=0s")
	assert.LessOrEqual(t, float64(calls.Load()), 1+time.Since(began).Seconds())
}

func TestBMCPowerStatusIsBMCStatus(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	o.ok("bmc", "power", "off", "exe2", "-y")
	assert.Equal(t, o.ok("bmc", "status", "exe[1-2]", "-o", "json"), o.ok("bmc", "power", "status", "exe[1-2]", "-o", "json"))
}

func TestNoHintLeadsToAMoreDestructiveCommand(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	for _, line := range []string{"bmc reset cold exe1", "bmc reset warm exe1", "bmc RESET exe1"} {
		advice := o.refused(strings.Fields(line)...)
		assert.Contains(t, advice, "clusterctl bmc restart SET", line)
		assert.NotContains(t, advice, "power", line)
	}
	for _, line := range []string{
		"reset exe1", "restart exe1", "bmc power of exe1", "bmc power set exe1", "bmc power res exe1", "bmc power get exe1",
		"boot get exe1", "boot reset exe1", "bmc boot get exe1", "provision install exe1", "slurm node undrain exe1",
	} {
		assert.NotContains(t, o.refused(strings.Fields(line)...), "did you mean", line)
	}
	for line, want := range map[string]string{
		"bmc power cylce exe1": "bmc power cycle", "bmc power stat exe1": "bmc power status", "exce exe1": "exec",
		"reinstall exe1": "provision reinstall", "slurm drain x exe1": "slurm node drain",
	} {
		assert.Contains(t, o.refused(strings.Fields(line)...), fmt.Sprintf("did you mean %q", want), line)
	}
}

func TestAnInterruptedOutletCycleEndsOnAndSaysSo(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Hour})
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		assert.Eventually(t, func() bool {
			return len(cluster.PDU("pdu2-r01").Commands()) > 0
		}, patience, time.Millisecond)
	}()
	out := o.runUntil(ctx, "pdu", "outlet", "cycle", "exe[1-2]", "-y", "--off-time=1h", "--batch=1", "-o", "jq=.[1].result")
	assert.Equal(t, outcome{130, "not sent\n", out.stderr}, out)
	assert.Equal(t, []string{"1 off", "1 on"}, cluster.PDU("pdu1-r01").Commands())
	assert.Equal(t, []string{"1 off", "1 on"}, cluster.PDU("pdu2-r01").Commands())
}
