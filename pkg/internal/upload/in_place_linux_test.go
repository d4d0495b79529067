package upload_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		_, cmd := receiverOf(t, request)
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
