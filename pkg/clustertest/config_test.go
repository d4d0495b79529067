package clustertest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/inventory"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestTheConfigurationIsValid(t *testing.T) {
	for nodes, compute := range map[int]string{0: "exe[0001-0064]", 1001: "exe[0001-1001]"} {
		store := config.Load(t.Context(), []string{start(t, clustertest.Options{Nodes: nodes}).ConfigDir()},
			func(string) string { return "" }, cache.Dir{})
		problems := store.Problems()
		context, ok := store.Choose("", &problems)
		require.True(t, ok, problems)
		known := inventory.Load(store.Resolve(context, nil, &problems).Inventories, cache.Dir{}, &problems)
		require.Empty(t, problems)
		assert.Equal(t, compute, known.ByAttribute("class")["compute"]().String())
		assert.Equal(t, "exe[0049-0064]", known.ByAttribute("rack")["r04"]().String())
	}
}

func nativeClient(t *testing.T, cluster *clustertest.Cluster) *sshclient.Client {
	t.Helper()
	client, err := sshclient.New(sshclient.Options{
		Transport:          sshclient.Native,
		LoopbackOnly:       true,
		ConnectionAttempts: 1,
		Include:            []string{cluster.SSHConfig()},
		KnownHostsFile:     filepath.Join(cluster.ConfigDir(), "known_hosts"),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

func TestTheNativeTransportReachesTheHosts(t *testing.T) {
	for _, nodes := range []int{2, 1001} {
		client := nativeClient(t, start(t, clustertest.Options{Nodes: nodes}))
		for _, target := range []transport.Target{
			{Name: "exe0002"}, {Name: "exe0002.demo.test", User: "root"}, {Name: "exe0002", Via: []transport.Target{{Name: "login01"}}},
		} {
			out, err := transport.Output(t.Context(), client, target, "hostname", argv("hostname"))
			require.NoError(t, err)
			assert.Equal(t, "exe0002\n", string(out))
		}
		_, err := client.Run(t.Context(), transport.Target{Name: "unknown"}, argv("true"))
		assert.ErrorIs(t, err, fault.ErrNotSent)
		assert.ErrorContains(t, err, "refused")
	}
}

func TestACopyReplacesAFileUnderSudo(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	source := filepath.Join(t.TempDir(), "motd")
	require.NoError(t, os.WriteFile(source, []byte("Maintenance\n"), 0o600))
	upload, err := nativeClient(t, cluster).Uploader(t.Context(), transport.Upload{
		Sources: []string{source},
		Dest:    "/etc",
		Owner:   "demo:demo",
	})
	require.NoError(t, err)
	for _, changed := range []int{1, 0} {
		transfer, err := upload(t.Context(), transport.Target{Name: "exe0001", Sudo: new(transport.Sudo)})
		require.NoError(t, err)
		assert.Equal(t, changed, transfer.Changed)
	}
	assert.Regexp(t, `^-rw-r--r-- 1 demo demo .*\nMaintenance\n$`,
		login(t, cluster, "demo", "exe0001").script(t, "ls -l /etc/motd; cat /etc/motd").stdout)
}
