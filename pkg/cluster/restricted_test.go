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
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func openRestricted(t *testing.T, files ...string) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Open(t.Context(), cluster.Options{Paths: files, LoopbackOnly: true, DryRun: true, Restricted: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func TestRestrictedReachesOnlyTheSite(t *testing.T) {
	const refusal = "only the site's own hosts"
	demo, err := clustertest.Start(clustertest.Options{Nodes: 2})
	require.NoError(t, err)
	defer demo.Close()
	ctx := t.Context()
	command := transport.Command{Argv: []string{"true"}}

	c := openRestricted(t, demo.ConfigDir())
	_, err = c.SelectHosts(ctx, "EXE1,"+c.HostName("exe0002")+",login01")
	require.NoError(t, err)
	_, err = c.Runner().Run(ctx, c.Target("exe0001", cluster.Access{}), command)
	require.NoError(t, err)
	bmcs, err := c.BMC()
	require.NoError(t, err)
	for _, stranger := range []string{"exe0003", "exe0001.elsewhere.test", "127.0.0.9"} {
		_, err = c.SelectHosts(ctx, "exe1,"+stranger)
		assert.ErrorContains(t, err, refusal)
		_, err = c.Runner().Run(ctx, c.Target(stranger, cluster.Access{}), command)
		assert.ErrorContains(t, err, refusal)
		_, err = c.SSH().ScanKeys(ctx, transport.Target{Host: stranger})
		assert.ErrorContains(t, err, refusal)
		assert.ErrorContains(t, bmcs.Power(ctx, nodeset.MustParse(stranger))[0].Err, refusal)
	}

	c = openRestricted(t, filepath.Join(demo.ConfigDir(), "site.yaml"))
	_, err = c.SelectHosts(ctx, "exe0002")
	require.NoError(t, err, "without an inventory, Slurm's nodes can be named")
	_, err = c.SelectHosts(ctx, "exe0003")
	assert.ErrorContains(t, err, refusal)
	_, err = c.Runner().Run(ctx, c.Target("exe0002", cluster.Access{}), command)
	assert.ErrorContains(t, err, refusal)
}

func TestStampFollowsTheFiles(t *testing.T) {
	dir := t.TempDir()
	o := cluster.Options{Paths: []string{dir}}
	file := filepath.Join(dir, "site.yaml")
	last := o.Stamp()
	for _, change := range []func() error{
		func() error { return os.WriteFile(file, []byte("a"), 0o600) },
		func() error { return os.WriteFile(file, []byte("ab"), 0o600) },
		func() error { return os.Chmod(file, 0o666) },
		func() error { return os.Remove(file) },
	} {
		assert.Equal(t, last, o.Stamp())
		require.NoError(t, change())
		assert.NotEqual(t, last, o.Stamp())
		last = o.Stamp()
	}
}
