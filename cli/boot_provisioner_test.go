package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestBootCommandsGoThroughTheProvisioner(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 2})
	site := func(args ...string) []string {
		return append([]string{
			"--set=services.pxesrv.role=", "--set=services.tftp.role=", "--set=services.dhcp.role=", "--set=services.boot.role=mgmt",
			"--set=services.boot.arm=[sh, -c, 'echo $1 >/tmp/armed', sh, $NODES]",
			"--set=services.boot.disarm=[sh, -c, 'rm /tmp/armed', sh, $NODES]",
			"--set=services.boot.status=[sh, -c, 'if [ -e /tmp/armed ]; then cat /tmp/armed; fi']",
		}, args...)
	}
	armed := func() string {
		return o.ok(site("boot", "status", "exe[1-2]", "-o", "jq=.[] | select(.armed) | .node")...)
	}

	o.ok(site("boot", "set", "exe2", "--dry-run")...)
	assert.Empty(t, armed())
	o.ok(site("boot", "set", "exe2", "-y")...)
	assert.Equal(t, "exe0002\n", armed())
	assert.Regexp(t, `exe0002 .*armed to boot`, o.run(site("node", "status", "exe2", "--timeout=1m")...).stdout)
	assert.Contains(t, o.run(site("provision", "rolling", "reboot", "exe[1-2]", "-r", "--dry-run")...).stderr, "exe0002: skipped")
	o.ok(site("boot", "unset", "exe2", "-y")...)
	assert.Empty(t, armed())

	const noStatus = "--set=services.boot.status=[]"
	assert.Contains(t, o.refused(site(noStatus, "boot", "status", "exe2")...), "cannot be known")
	assert.Contains(t, o.ok(site(noStatus, "node", "status", "exe2", "--timeout=1m")...), "unknown whether armed")
}

func TestBootCommandsGoThroughGRUBIfThatIsAll(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{Nodes: 1})
	const onlyGRUB = "--set=services.pxesrv.role="
	target := func() string { return o.ok(onlyGRUB, "boot", "status", "exe1", "-o", "jq=.[].target") }
	o.ok(onlyGRUB, "boot", "set", "exe1", "--boot-path=grub/rescue.cfg", "-y")
	assert.Equal(t, "rescue.cfg\n", target())
	o.ok(onlyGRUB, "boot", "unset", "exe1", "-y")
	assert.Equal(t, "\n", target())
}
