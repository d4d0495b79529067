package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestRollingKeepsAnyReasonOfAHealthCheck(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	// An operator's own reason may be neither this long nor have a "|".
	reason := "NHC: check_cmd_output: dmesg | grep EDAC:" + strings.Repeat(" a corrected error", 12)
	o.ok("exec", "login01", "-r", "-y", "--", "scontrol", "update", "NodeName=exe0001", "State=DRAIN", "Reason="+reason)

	assert.Regexp(t, `exe0001 +back`, o.ok(rollingLine("rolling exec exe1 -y -- true")...))
	assert.Equal(t, "exe0001 "+reason+"\n", o.drainReasons())
}
