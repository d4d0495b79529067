package cluster_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func openWithSlurm(t *testing.T, set ...string) (*cluster.Cluster, clustertest.Host) {
	t.Helper()
	demo, err := clustertest.Start(clustertest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, demo.Close()) })
	c, err := cluster.Open(t.Context(), cluster.Options{Paths: []string{demo.ConfigDir()}, Set: set, LoopbackOnly: true, DryRun: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c, demo.Host("login01")
}

func TestSlurmGroups(t *testing.T) {
	c, login := openWithSlurm(t)
	for _, expr := range []string{"@debug", "@idle", "@state:idel"} {
		_, err := c.Select(t.Context(), expr)
		require.ErrorIs(t, err, nodeset.ErrUnknownGroup, expr)
	}
	assert.Zero(t, login.Connections())

	for expr, want := range map[string]string{
		"@slurm:debug": "exe[0063-0064]", "@slurm:*": "exe[0001-0064]", "@state:drain": "exe0060", "@state:down": "",
		"@rack:r04&@state:idle": "exe[0059,0061-0064]", "@slurm:main!@state:alloc!@state:down": "exe[0001-0048,0059-0064]",
		"@state:idle+drain": "exe0060", "@@slurm": "debug,main",
	} {
		nodes, err := c.Select(t.Context(), expr)
		require.NoError(t, err, expr)
		assert.Equal(t, want, nodes.String(), expr)
	}
	_, err := c.Select(t.Context(), "@compute!@slurm:mian")
	require.ErrorIs(t, err, nodeset.ErrUnknownGroup)
	assert.Equal(t, 1, login.Connections())

	require.NoError(t, login.SetFault(clustertest.Down))
	_, err = c.Select(t.Context(), "@compute!@state:alloc")
	assert.Equal(t, fault.Unreachable, fault.Of(err))
}

func TestConfiguredSourceHidesSlurmGroups(t *testing.T) {
	c, _ := openWithSlurm(t, "groups.sources.state.static.idle=exe0007")
	nodes, err := c.Select(t.Context(), "@state:idle")
	require.NoError(t, err)
	assert.Equal(t, "exe0007", nodes.String())
}

func TestJobCheckFollowsTheConfiguration(t *testing.T) {
	busy := nodeset.MustParse("exe0049")
	c, _ := openWithSlurm(t)
	_, err := c.JobCheck().Check(t.Context(), busy)
	require.ErrorContains(t, err, "exe0049 has jobs")

	c, login := openWithSlurm(t, "safety.slurmAware=false")
	notes, err := c.JobCheck().Check(t.Context(), busy)
	require.NoError(t, err)
	assert.Equal(t, []string{"Slurm was not asked about jobs: safety.slurmAware is off"}, notes)
	assert.Zero(t, login.Connections())
}

func TestSiteWithoutSlurm(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "site.yaml"), []byte(`
{apiVersion: clusterctl/v1alpha1, kind: Config, currentContext: a, contexts: [{name: a, cluster: a}]}
---
{apiVersion: clusterctl/v1alpha1, kind: Site, metadata: {name: a}, spec: {}}
---
{apiVersion: clusterctl/v1alpha1, kind: Cluster, metadata: {name: a}, spec: {site: a}}
`), 0o600))
	c, err := cluster.Open(t.Context(), cluster.Options{Paths: []string{dir}, LoopbackOnly: true, DryRun: true})
	require.NoError(t, err)
	defer c.Close()

	notes, err := c.JobCheck().Check(t.Context(), nodeset.MustParse("exe1"))
	require.NoError(t, err)
	assert.Equal(t, []string{"Slurm was not asked about jobs: slurm.role is not set"}, notes)
	_, err = c.Slurm()
	require.ErrorContains(t, err, "slurm.role is not set")
	_, err = c.Select(t.Context(), "@state:idle")
	require.ErrorIs(t, err, nodeset.ErrUnknownGroup)
}
