package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestTheJournalOfARollingRunKeepsItsHints(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 3})
	cluster.Install("reboot", failingWith("operation inhibited", 1))

	out := o.run(rollingLine("rolling reboot exe[1-2] -y")...)
	assert.Contains(t, out.stderr, "raise the limit when you resume (--max-failures)")
	stored := o.ok(rollingLine("runs -o json", o.lastRun())...)
	assert.Contains(t, stored, `it takes root: -r or --sudo"`)
	assert.Contains(t, stored, `raise the limit when you resume (--max-failures)"`)

	out = o.run(rollingLine("resume -y --max-failures 1", o.lastRun())...)
	assert.Contains(t, out.stderr, "raise the limit when you resume (--max-unavailable)")

	o.run(rollingLine("rolling exec exe3 -y --", "uname -r")...)
	assert.Contains(t, o.ok(rollingLine("runs", o.lastRun())...), "leave out the quotes, or give it with --script; see")
}
