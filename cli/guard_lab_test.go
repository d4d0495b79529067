package cli_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

const guardLabInventory = `apiVersion: clusterctl/v1alpha1
kind: NodeInventory
metadata: {name: outlets}
spec:
  nodes:
    - {nodes: exe0001, address: 127.1.0.2, outlets: [{pdu: pdu01, outlet: 1}]}
    - {nodes: exe0002, address: 127.1.0.3, outlets: [{pdu: pdu01, outlet: 2}]}
    - {nodes: exe0003, address: 127.1.0.4, outlets: [{pdu: pdu01, outlet: 3}]}
`

func TestLabGuard(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "ipmi-lab 4", "pdu-lab", "slurm-lab") {
		return
	}
	links := lab.Path("links")
	require.NoError(t, os.Mkdir(links, 0o755))
	require.NoError(t, os.WriteFile(lab.Path("install.ipxe"), []byte("#!ipxe\n"), 0o644))
	require.NoError(t, os.WriteFile(lab.Path("site", "outlets.yaml"), []byte(guardLabInventory), 0o600))
	l := inBMCLab(t, "{backend: native}").set(
		"slurm.role=login", "bmc.order=[ipmi]", "services.pxesrv={role: login, root: "+links+"}",
		"bmc.pdu.snmp={credential: snmp, timeout: 60s}", "credentials.snmp={password: {fromEnv: COMMUNITY}}")
	l.operator = l.with("COMMUNITY=private")
	args := func(line string) []string { return append(strings.Fields(line), l.flags...) }
	sh := func(t *testing.T, argv ...string) {
		output, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	// begin switches the nodes on, and forgets what the BMCs and the PDU have been sent.
	begin := func(t *testing.T) {
		resetLabBMCs(t, "1", "exe0001", "exe0002", "exe0003")
		require.NoError(t, os.Truncate(lab.Path("pdu", "commands"), 0))
	}
	commands := []string{"bmc power reset", "pdu outlet cycle"}

	t.Run("a rolling run holds the node", func(t *testing.T) {
		begin(t)
		sh(t, "scontrol", "update", "NodeName=exe0001", "State=DRAIN", "Reason=rolling run abcd2345: reboot")
		sh(t, "scontrol", "update", "NodeName=exe0002", "State=DRAIN", "Reason=DIMM dead", "Comment=[rolling run abcd2345]")
		sh(t, "scontrol", "update", "NodeName=exe0003", "State=DRAIN", "Reason=rolling run abcd2345 failed at check: reboot")
		defer sh(t, "scontrol", "update", "NodeName=exe[0001-0003]", "State=RESUME", "Comment=")
		for _, command := range commands {
			assert.Contains(t, l.refused(args(command+" exe[1-3] -y")...), "rolling run abcd2345 holds exe[0001-0002];")
		}
		assert.Empty(t, bmcLog("exe0001")+bmcLog("exe0002")+bmcLog("exe0003")+labText(t, "pdu/commands"))
		l.ok(args("pdu outlet cycle exe3 -y")...)
		l.ok(args("pdu outlet cycle exe1 -y --lose-jobs")...)
		assert.Equal(t, "3 reboot\n1 reboot\n", labText(t, "pdu/commands"))
	})

	t.Run("the node is armed", func(t *testing.T) {
		begin(t)
		link := links + "/127.1.0.3"
		require.NoError(t, os.Symlink(lab.Path("install.ipxe"), link))
		defer sh(t, "rm", link)
		for _, command := range commands {
			assert.Contains(t, l.run(args(command+" exe2 --dry-run")...).stderr, "exe0002 is armed, and will be reinstalled")
		}
		sh(t, "touch", "-h", "-d", "2 hours ago", link)
		for _, command := range commands {
			assert.Contains(t, l.refused(args(command+" exe2 -y")...), "clusterctl boot unset exe0002")
		}
		assert.Empty(t, bmcLog("exe0002")+labText(t, "pdu/commands"))
		l.ok(args("pdu outlet cycle exe2 -y --reinstall")...)
		assert.Equal(t, "2 reboot\n", labText(t, "pdu/commands"))
	})

	t.Run("an interrupt in the pause of a cycle", func(t *testing.T) {
		begin(t)
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			defer interrupt()
			assert.Eventually(t, func() bool { return labText(t, "pdu/commands") != "" }, patience, 5*time.Millisecond)
		}()
		assert.Equal(t, 130, l.runUntil(ctx, args("pdu outlet cycle exe1 -y --off-time 1h")...).code)
		assert.Equal(t, "1 off\n1 on\n", labText(t, "pdu/commands"))
	})

	t.Run("a job starts while the question is open", func(t *testing.T) {
		begin(t)
		var dialogues []*dialogue
		for _, backend := range ipmiBackends {
			line := append(args("bmc power off exe[1-3] -o jq=.[].result"), "--set", "bmc.ipmi="+backend)
			dialogues = append(dialogues, l.converse(line...).await("Continue?"))
		}
		dialogues = append(dialogues, l.converse(args("pdu outlet off exe[1-3] -o jq=.[].result")...).await("Continue?"))
		sh(t, "sbatch", "-w", "exe0002", "-o", "/dev/null", "-D", "/", "--wrap", "sleep 600")
		awaitSlurm(t, "R", func() string { return askSlurm(t, "squeue -h -o %t -t running") })
		time.Sleep(2 * time.Second) // the age that Slurm's answer may have
		for _, d := range dialogues {
			resetLabBMCs(t, "1", "exe0001", "exe0003")
			out := d.answer("Continue?", "y").end()
			assert.Equal(t, outcome{1, "ok\nnot sent\nok\n", out.stderr}, out, "exit 2 would say that nothing was sent")
		}
		assert.Empty(t, bmcLog("exe0002"))
		assert.NotContains(t, labText(t, "pdu/commands"), "2 off")
	})
}
