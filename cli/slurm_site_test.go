package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestSlurmJobsTakeNodesAsAnArgument(t *testing.T) {
	t.Parallel()
	o, _ := simulated(t, clustertest.Options{})
	for _, command := range []string{"job list", "job summary", "job history"} {
		listing := func(o operator, more ...string) string { return o.ok(slurmLine(command+" -o nodeset", more...)...) }
		assert.Equal(t, listing(o, "-n", "exe58"), listing(o, "exe58"), command)
		assert.NotEqual(t, listing(o), listing(o, "exe58"), command)
		assert.Equal(t, listing(o), listing(o.with("CLUSTERCTL_NODES=exe58")), command)
		assert.Contains(t, o.refused(slurmLine(command, "exe58", "-n", "exe49")...), "given twice")
		assert.Contains(t, o.refused(slurmLine(command, "")...), "empty")
	}
}

func TestDoctorFindsNothingToReportOfAPlainSlurm(t *testing.T) {
	t.Parallel()
	o, cluster := simulated(t, clustertest.Options{Nodes: 2})
	assert.NotContains(t, o.run("doctor").stdout, "22.05")

	report := o.run("doctor", "--remote").stdout
	assert.Regexp(t, `ok +login +Slurm +version 22\.05`, report)
	assert.NotRegexp(t, `Slurm (hooks|private data|power saving|rate limit|node names)`, report)
	assert.Empty(t, cluster.Changes())
}
