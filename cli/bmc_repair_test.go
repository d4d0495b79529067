package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestBMCRepairs(t *testing.T) {
	t.Parallel()
	op, cluster := simulated(t, clustertest.Options{Nodes: 3})
	words := func(line string) []string { return strings.Fields("bmc " + line) }
	repairs := []string{
		"set-bios exe1 --attribute smt=enabled",
		"clear-log exe1",
		`redfish patch Systems/1 {"AssetTag":"A1"} exe1`,
		"redfish delete EventService/Subscriptions/1 exe1",
		"restart exe1 --wait",
	}
	for _, repair := range repairs {
		op.ok(words(repair + " --dry-run")...)
		assert.Contains(t, op.refused(words(repair)...), "-y", repair)
		assert.Contains(t, op.refused(words(repair+" -y --set safety.protectedHosts=[exe1]")...), "protected", repair)
	}
	assert.Empty(t, cluster.Changes())

	for _, repair := range repairs {
		assert.Regexp(t, `\nexe0001 +ok`, op.ok(words(repair+" -y")...), repair)
		assert.Equal(t, "exe0001\n", op.ok("node", "select", "@last:changed"), repair)
	}
	want := []string{
		"bios SMT=Enabled", "clear Systems/1/LogServices/SEL", "asset tag A1",
		"delete EventService/Subscriptions/1", "restart BMC GracefulRestart",
	}
	assert.Equal(t, want, cluster.BMC("exe0001").Stats().Changes)
	history := op.ok("history", "-o", "json")
	for _, text := range []string{"restart the BMC of", "clear the hardware log of", "send a patch to", "delete a Redfish", "SMT goes from"} {
		assert.Contains(t, history, text)
	}

	assert.Equal(t, "SETTING  CURRENT   PENDING  NODES\nSMT      Disabled  Enabled  exe0001\n", op.ok(words("bios exe[1-3] --pending")...))
	assert.Equal(t, "exe0001\n", op.ok(words("bios exe[1-3] --pending -o nodeset")...))
	assert.Equal(t, "exe0001\n", op.ok(words("bios exe[1-3] --pending --diff -o nodeset")...))
	op.ok(words("power reset exe1 -y")...)
	assert.Equal(t, "ok\nok\n", op.ok(words("set-bios exe[2-3] --like exe1 -y -o jq=.[].result")...))
	assert.Equal(t, "unchanged\n", op.ok(words("set-bios exe2 --like exe1 -y -o jq=.[].result")...))
	for _, line := range []string{"exe2 --attribute SMT=Disabled BootMode=Legacy", "--attribute SMT=Disabled BootMode=Legacy -n exe2"} {
		assert.Contains(t, op.ok(words("set-bios --dry-run "+line)...), "BootMode=Legacy, SMT=Disabled\n", line)
	}

	for line, want := range map[string]string{
		"set-bios exe2 -y": "give either",
		"set-bios exe2 -y --like exe1 --attribute SMT=Enabled": "give either",
		"set-bios exe2 -y --attribute SMT":                     "write NAME=VALUE",
		"set-bios exe2 exe3 -y --attribute SMT=Enabled":        "a second set",
		"set-bios exe2 -y --like exe[1,3]":                     "name one",
	} {
		assert.Contains(t, op.refused(words(line)...), want, line)
	}
}
