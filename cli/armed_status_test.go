package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNodeStatusSaysArmedFirst(t *testing.T) {
	o, _ := provisioning(t)
	verdicts := func() string {
		return o.run("node", "status", "exe[1-2]", "--timeout=1m", "-o", `jq=.[] | "\(.verdict): \(.summary)"`).stdout
	}
	o.ok("bmc", "boot", "set", "pxe", "exe1", "-y")
	o.ok("provision", "reinstall", "exe2", "--no-reset", "-y")
	assert.Equal(t, "armed: armed to boot from Pxe once\narmed: armed to boot compute.ipxe\n", verdicts())

	o.ok("bmc", "boot", "unset", "exe1", "-y")
	o.ok("slurm", "node", "drain", "new DIMM", "exe2", "-y")
	assert.Equal(t, "healthy: healthy\narmed: armed to boot compute.ipxe; drained: new DIMM\n", verdicts())
}
