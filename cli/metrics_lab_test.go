package cli_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabPromtoolAcceptsAllCommandsTogether(t *testing.T) {
	t.Parallel()
	lab.Require(t, "promtool")
	o, site := simulated(t, clustertest.Options{Nodes: 13})
	require.NoError(t, site.Host("exe0002").SetFault(clustertest.Down))
	require.NoError(t, site.BMC("exe0002").Unplug())

	// The files of one textfile directory must not share a metric, which promtool refuses within one text.
	var all strings.Builder
	for _, command := range []string{"node status --timeout=1m", "node check", "bmc health", "bmc sensors", "fabric counters"} {
		out := o.run(strings.Fields(command + " exe[1-2,13] -o prometheus --set=ssh.connectionAttempts=1 --set=bmc.order=[redfish]")...)
		for _, node := range []string{"exe0001", "exe0002", "exe0013"} {
			assert.Contains(t, out.stdout, `{node="`+node+`"`, "%s: %s", command, out.stderr)
		}
		all.WriteString(out.stdout)
	}
	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(all.String())
	said, err := promtool.CombinedOutput()
	assert.NoError(t, err, "%s", said)
}
