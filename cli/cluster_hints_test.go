package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// Package cluster states only the cause. The operator must still read the flag that helps.
func TestErrorsOfTheClusterNameTheFlagThatHelps(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 4})
	const oneRule = "bootPaths=[{nodes: exe1, path: compute.ipxe}]"
	const twoRules = "bootPaths=[{nodes: '@compute', path: compute.ipxe}, {nodes: exe2, path: rescue.ipxe}]"

	said := o.refused("boot", "set", "exe[1-3]", "--set", oneRule, "-y")
	assert.Regexp(t, "exe0002 has no boot path; [^;]*, or give --boot-path; exe0003 has no boot path", said)
	said = o.refused("provision", "reinstall", "exe2", "--set", twoRules, "-y")
	assert.Contains(t, said, "keep them apart, or give --boot-path")
	said = o.refused("exec", "exe1", "--via", "slurm", "-u", "ada", "--", "true")
	assert.Contains(t, said, "not as ada; leave out --via slurm or the account")
	assert.Empty(t, site.Changes())

	said = o.run("config", "init", t.TempDir()).stderr
	assert.Contains(t, said, "is not searched; name it with --config or CLUSTERCTL_CONFIG")
}
