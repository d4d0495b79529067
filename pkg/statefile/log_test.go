package statefile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/statefile"
)

func TestLogHasOneWriterAndNoUnfinishedLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := statefile.CreateLog(path, []byte("one"))
	require.NoError(t, err)
	_, err = statefile.CreateLog(path, []byte("other"))
	assert.ErrorIs(t, err, fs.ErrExist)
	_, _, err = statefile.OpenLog(path)
	assert.ErrorIs(t, err, statefile.ErrHeld)
	_, held, err := statefile.ReadLog(path)
	require.NoError(t, err)
	assert.True(t, held)
	require.NoError(t, log.Close())

	require.NoError(t, os.WriteFile(path, []byte("one\na line that was torn"), 0o600))
	lines, held, err := statefile.ReadLog(path)
	require.NoError(t, err)
	assert.False(t, held)
	assert.Equal(t, [][]byte{[]byte("one")}, lines)

	log, lines, err = statefile.OpenLog(path)
	require.NoError(t, err)
	assert.Len(t, lines, 1)
	require.NoError(t, log.Append([]byte("two"), []byte("three")))
	require.NoError(t, log.Close())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "one\ntwo\nthree\n", string(text))
}
