package cli_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func changedHosts(cluster *clustertest.Cluster, kind clustertest.ChangeKind) []string {
	var hosts []string
	for _, c := range cluster.Changes() {
		if c.Kind == kind {
			hosts = append(hosts, c.Host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

func TestRollingRestartsSkipAnArmedNode(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Millisecond})
	o.ok("provision", "reinstall", "exe2", "--no-reset", "--keep-host-keys", "-y")
	lines := []string{"reboot exe[1-2] -r -y", "exec exe[1-2] -r -y --reboot -- true", "exec exe[1-2] -r -y -- reboot"}
	for _, line := range lines {
		out := o.run(rollingLine("rolling " + line)...)
		assert.Equal(t, 1, out.code, out.stderr)
		assert.Contains(t, out.stderr, "exe0002: skipped unless this changes: it is armed")
		assert.Regexp(t, `exe0001 +back\nexe0002 +skipped .* clusterctl boot unset exe0002`, out.stdout)
	}
	assert.Equal(t, []string{"exe0001", "exe0001", "exe0001"}, changedHosts(cluster, clustertest.Rebooted))
	assert.Empty(t, changedHosts(cluster, clustertest.Reinstalled))
	assert.Empty(t, o.drainReasons())
	o.ok(rollingLine("rolling exec exe2 -y -- echo reboot")...)
}

func TestRollingCommandThatRebootsMustRestartItsNode(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2, RebootTime: time.Millisecond})
	o.ok(rollingLine("rolling exec exe1 -r -y --reboot --script", "true && reboot")...)
	assert.Equal(t, []string{"exe0001", "exe0001"}, changedHosts(cluster, clustertest.Rebooted))

	cluster.Host("exe0002").Install("reboot", failingWith("", 0))
	out := o.run(rollingLine("rolling exec exe2 -r -y --wait-timeout 3s -- reboot")...)
	assert.Regexp(t, `exe0002 +failed .* gave up after 3s`, out.stdout)
}

func TestRollingRefusesWhatWouldLoseAFileOrAReason(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 1})
	assert.Contains(t, o.refused(rollingLine("rolling exec exe1 -y -- tee /etc/motd")...), "tee would write its standard input")
	assert.Contains(t, o.refused(rollingLine("rolling exec exe1 -y --script", "cat >/etc/motd")...), "standard input")
	assert.Contains(t, o.refused(rollingLine("rolling reboot exe1 -y --reason", "a (before: b)")...), "earlier reason")
	assert.Empty(t, cluster.Changes())
	o.ok(rollingLine("rolling exec exe1 --dry-run --script", "echo text | tee /etc/motd")...)
}

func TestRollingRebootAsksForRootOnlyWithoutIt(t *testing.T) {
	t.Parallel()
	const hint = "it takes root"
	o, cluster := simulated(t, clustertest.Options{Nodes: 3})
	cluster.Install("reboot", failingWith("operation inhibited", 1))
	assert.Contains(t, o.run(rollingLine("rolling reboot exe1 -y")...).stdout, hint)
	for _, line := range []string{"exe2 -r", "exe3 --sudo"} {
		out := o.run(rollingLine("rolling reboot -y " + line)...)
		assert.Contains(t, out.stdout, "operation inhibited")
		assert.NotContains(t, out.stdout, hint)
	}
}
