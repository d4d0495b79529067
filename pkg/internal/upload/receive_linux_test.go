package upload_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// openDir returns a temporary directory that any account can write.
func openDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(dir, 0o777))
	t.Cleanup(func() { assert.NoError(t, exec.Command("chmod", "-R", "u+w", dir).Run()) })
	return dir
}

// receiverOf returns the sources of a request, and the receiver with their stream as its input.
func receiverOf(t *testing.T, request transport.Upload) (*upload.Sources, *exec.Cmd) {
	t.Helper()
	sources, err := upload.Read(t.Context(), request)
	require.NoError(t, err)
	var stream bytes.Buffer
	require.NoError(t, sources.WriteStream(&stream))

	argv := sources.Receiver(false)
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stdin = &stream
	return sources, cmd
}

// receive runs the receiver on this machine, as an account that modes apply to.
func receive(t *testing.T, request transport.Upload) transport.Transfer {
	t.Helper()
	sources, cmd := receiverOf(t, request)
	cmd.Dir = "/"
	if os.Getuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	done, err := sources.ReadReceipt(string(output))
	require.NoError(t, err)
	return done
}

func TestReceiverFillsDirectoriesThatAreReadOnly(t *testing.T) {
	from := openDir(t)
	to := openDir(t)
	modes := map[string]fs.FileMode{"tree": 0o555, "tree/a b": 0o500}
	require.NoError(t, os.MkdirAll(from+"/tree/a b", 0o700))
	require.NoError(t, os.WriteFile(from+"/tree/a b/file", []byte("content"), 0o444))
	for dir, mode := range modes {
		require.NoError(t, os.Chmod(filepath.Join(from, dir), mode))
	}
	request := transport.Upload{Sources: []string{from + "/tree"}, Dest: to, Recursive: true}

	assert.Equal(t, transport.Transfer{Files: 1, Changed: 3, Bytes: 7}, receive(t, request))

	content, err := os.ReadFile(to + "/tree/a b/file")
	require.NoError(t, err)
	assert.Equal(t, "content", string(content))
	for dir, mode := range modes {
		info, err := os.Stat(filepath.Join(to, dir))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode().Perm(), dir)
	}
	assert.Equal(t, transport.Transfer{Files: 1}, receive(t, request), "a second upload changes nothing")
}
