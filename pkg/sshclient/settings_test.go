package sshclient_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// clientReading returns a client whose ssh_config files have these texts, and the files' paths.
func clientReading(t *testing.T, texts ...string) (*sshclient.Client, []string) {
	t.Helper()
	var paths []string
	for _, text := range texts {
		path := filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		paths = append(paths, path)
	}
	client, err := sshclient.New(sshclient.Options{Include: paths})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client, paths
}

func TestAConfigurationThatFailedIsReadAgain(t *testing.T) {
	client, paths := clientReading(t, "ProxyCommand false\n", "User \"unclosed\n")
	target := transport.Target{Name: "127.0.0.1"}

	_, _, err := client.TransportFor(target)
	require.ErrorContains(t, err, "a quote is not closed")

	require.NoError(t, os.WriteFile(paths[0], []byte("Port 2201\n"), 0o600))
	require.NoError(t, os.WriteFile(paths[1], []byte("User lab\n"), 0o600))
	chosen, _, err := client.TransportFor(target)
	require.NoError(t, err)
	assert.Equal(t, sshclient.Native, chosen, "nothing is left of the reading that failed")
}

func TestAFileThatTheProgramWouldMisreadIsCheckedAgain(t *testing.T) {
	client, paths := clientReading(t, "\ufeffUser lab\n")
	target := transport.Target{Name: "127.0.0.1"}

	for range 2 {
		_, err := client.Command(target)
		require.ErrorContains(t, err, "has a byte order mark")
	}

	require.NoError(t, os.WriteFile(paths[0], []byte("User lab\n"), 0o600))
	_, err := client.Command(target)
	assert.NoError(t, err)
}
