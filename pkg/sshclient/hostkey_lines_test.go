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

func TestForgottenKeysComeBackFromTheirLines(t *testing.T) {
	const key = " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIBNEuJLsfZpNrXfa7Yuc4Up+kDe0/ks55BXirPcucVP"
	for text, port := range map[string]int{
		"exe1.test,exe1" + key + " rack 4\n": 0,
		"exe1.test" + key + "\n":             0,
		"[exe1.test]:2201" + key + "\n":      2201,
	} {
		path := filepath.Join(t.TempDir(), "known_hosts")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		client, err := sshclient.New(sshclient.Options{KnownHostsFile: path}) // which dials nothing here
		require.NoError(t, err)
		target := transport.Target{Name: "exe1.test", Port: port}
		forgotten, err := client.ForgetKeys(t.Context(), target)
		require.NoError(t, err)
		require.Len(t, forgotten[0].Keys, 1)

		keys, err := client.ParseKeys(t.Context(), target, forgotten[0].Lines()...)
		require.NoError(t, err)
		require.NoError(t, client.RecordKeys(t.Context(), keys))
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, text, string(after))
	}
}
