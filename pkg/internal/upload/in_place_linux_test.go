package upload_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestReceiverGivesOneFileOnlyOneContent(t *testing.T) {
	for second, refused := range map[string]bool{"first": false, "second": true} {
		from := t.TempDir()
		to := t.TempDir()
		require.NoError(t, os.WriteFile(from+"/a", []byte("first"), 0o644))
		require.NoError(t, os.WriteFile(from+"/b", []byte(second), 0o644))
		require.NoError(t, os.WriteFile(to+"/a", []byte("old"), 0o644))
		require.NoError(t, os.Link(to+"/a", to+"/b"))
		request := transport.Upload{Sources: []string{from + "/."}, Dest: to, Recursive: true, InPlace: true}
		sources, err := upload.Read(t.Context(), request)
		require.NoError(t, err)
		var stream bytes.Buffer
		require.NoError(t, sources.WriteStream(&stream))

		argv := sources.Receiver(false)
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Stdin = &stream
		output, err := cmd.CombinedOutput()

		if refused {
			assert.Error(t, err)
			assert.Contains(t, string(output), "/b is a hard link of another destination")
		} else {
			assert.NoError(t, err, string(output))
		}
		content, err := os.ReadFile(to + "/b")
		require.NoError(t, err)
		assert.Equal(t, "first", string(content))
	}
}
