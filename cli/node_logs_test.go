package cli_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestNodeLogs(t *testing.T) {
	t.Parallel()
	o, site := simulated(t, clustertest.Options{Nodes: 4})
	now := time.Now()
	site.Host("exe0001").Log(now.Add(-time.Minute), "kernel", "NVRM: Xid (PCI:0000:91:00): 79, pid=1, fallen\x1b[2J")
	site.Host("exe0002").Log(now.Add(-2*time.Minute), "kernel", "NVRM: Xid (PCI:0000:cb:00): 79, pid=2, fallen\x1b[2J")
	require.NoError(t, site.Host("exe0004").SetFault(clustertest.Down))

	assert.Regexp(t, `^\S+ \S+  exe0002  kernel: .*cb:00.*\n\S+ \S+  exe0001  kernel: .*91:00.*fallen\\x1b\[2J\n$`,
		o.ok("node", "logs", "exe[1-3]", "--kernel", "--since", "1h"))
	assert.Equal(t, "exe[0001-0002]\n", o.ok("node", "logs", "exe[1-3]", "--grep", "xid", "-o", "nodeset"))
	groups := fromJSON[[]view.NodeLogGroup](t, o.ok("node", "logs", "exe[1-3]", "--grep", "Xid", "-b", "-o", "json"))
	require.Len(t, groups, 1)
	assert.Equal(t, "NVRM: Xid (PCI:*): 79, pid=*, fallen\x1b[2J", groups[0].Message)

	out := o.run("node", "logs", "exe[3-4]", "--unit=slurmd", "--unit=slurnd", "-o", "jq=.[].node", "--set=ssh.connectionAttempts=1")
	assert.Equal(t, 3, out.code)
	assert.Equal(t, "exe0003\n", out.stdout)
	assert.Contains(t, out.stderr, `exe0003: the log has nothing at all of the unit "slurnd"`)
	assert.Contains(t, out.stderr, "exe0004: connection refused")
	assert.Contains(t, o.refused("node", "logs", "exe1", "--grep", "("), "not a regular expression")
	assert.Empty(t, site.Changes())
}

func TestNodeWait(t *testing.T) {
	t.Parallel()
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	out := o.run("node", "wait", "exe[1-2],mgmt01", "--for", "idle")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `^exe\[0001-0002\]: idle after \w+\n$`, out.stdout)
	assert.Equal(t, "mgmt01: not in Slurm\nclusterctl: 1 of 3 did not get to idle: mgmt01\n", out.stderr)
	assert.Equal(t, "mgmt01\n", o.ok("node", "select", "@last:failed"))

	o.ok("node", "wait", "exe1", "--for", "ssh", "--sudo")
	assert.Equal(t, "root", site.Host("exe0001").Commands()[0].User)
	assert.Contains(t, o.refused("node", "wait", "exe1"), "--for")
}

func TestFormatsThatACommandLacksAreRefusedFirst(t *testing.T) {
	t.Parallel()
	o, site := simulated(t, clustertest.Options{Nodes: 1})
	assert.Contains(t, o.refused("bmc", "power", "off", "exe1", "-y", "-o", "prometheus"), "is for node status")
	assert.Contains(t, o.refused("node", "status", "exe1", "--map", "-o", "json"), "draws for people")
	assert.Contains(t, o.refused("node", "status", "--watch", "exe1", "-o", "json"), "draws for people")
	assert.Contains(t, o.refused("node", "status", "--watch", "5", "exe1"), "has no unit")
	assert.Contains(t, o.refused("node", "status", "exe1", "--watch=0s"), "more than 0")
	assert.Empty(t, site.Changes())
	assert.Zero(t, site.Host("exe0001").Connections())
}
