package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestANodeThatStaysOffNamesTheFlagThatStartsIt(t *testing.T) {
	t.Parallel()
	op, _ := simulated(t, clustertest.Options{})

	op.ok("bmc", "power", "off", "exe1", "-y")
	out := op.run("bmc", "power", "cycle", "exe1", "-y")
	assert.Contains(t, out.stdout, "it is off, and stays off; to power it on, give --on-if-off")

	op.ok("pdu", "outlet", "off", "exe1", "-y")
	out = op.run("pdu", "outlet", "cycle", "exe1", "-y")
	assert.Contains(t, out.stdout, "its outlets are off, and stay off; to switch them on, give --on-if-off")
}
