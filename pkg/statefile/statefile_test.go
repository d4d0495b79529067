package statefile_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

func ExampleUpdate() {
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "seen")
	for _, node := range []string{"exe1", "exe2"} {
		err := statefile.Update(context.Background(), path, 0o600, func(old []byte) ([]byte, error) {
			return fmt.Appendln(old, node), nil
		})
		if err != nil {
			log.Panic(err)
		}
	}
	content, _ := os.ReadFile(path)
	fmt.Printf("%q\n", content)
	// Output: "exe1\nexe2\n"
}

func state(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	info, err := os.Stat(path)
	require.NoError(t, err)
	return fmt.Sprintf("%o %s", info.Mode(), content)
}

func TestDirectoryMustBePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a/b")
	require.NoError(t, statefile.CheckDir(dir), "a missing one passes")
	require.NoError(t, statefile.MakeDir(dir))
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm())

	for _, mode := range []fs.FileMode{0o770, 0o702} {
		require.NoError(t, os.Chmod(dir, mode))
		err := statefile.MakeDir(dir)
		assert.ErrorContains(t, err, "chmod 700 "+dir)
		assert.Equal(t, fault.Usage, fault.Of(err))
	}
	if os.Chown(dir, os.Getuid()+1, -1) == nil { // only root can
		assert.ErrorContains(t, statefile.CheckDir(dir), "not to you")
	}
}

func TestReplaceKeepsLinkAndMode(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	target := filepath.Join(dir, "target")
	require.NoError(t, os.Symlink("target", link))
	require.NoError(t, statefile.Replace(link, []byte("old"), 0o664))
	reader, err := os.Open(target)
	require.NoError(t, err)
	defer reader.Close()

	require.NoError(t, statefile.Replace(link, []byte("new"), 0o600))
	assert.Equal(t, "664 new", state(t, target))
	seen, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "old", string(seen), "a reader never gets a mixture")
	entries, _ := os.ReadDir(dir)
	assert.Len(t, entries, 2, "nothing is left lying")
}

func TestOnlyARegularFileIsReplaced(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	require.NoError(t, os.Symlink("loop", dir+"/loop"))
	for _, path := range []string{dir + "/pipe", dir + "/loop", dir} {
		assert.ErrorContains(t, statefile.Replace(path, nil, 0o600), "not a regular file")
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	updated := filepath.Join(t.TempDir(), "f")
	appended := filepath.Join(t.TempDir(), "f")
	var writers sync.WaitGroup
	for range 12 {
		writers.Go(func() {
			assert.NoError(t, statefile.Update(t.Context(), updated, 0o600, func(old []byte) ([]byte, error) {
				return append(old, 'x'), nil
			}))
			assert.NoError(t, statefile.Append(t.Context(), appended, []byte("x")))
		})
	}
	writers.Wait()
	assert.Equal(t, "600 "+strings.Repeat("x", 12), state(t, updated))
	assert.Equal(t, "600 "+strings.Repeat("x\n", 12), state(t, appended))
}

func TestFailedOrCancelledUpdateChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, statefile.Replace(path, []byte("old"), 0o600))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	err := statefile.Update(t.Context(), path, 0o600, func([]byte) ([]byte, error) {
		assert.ErrorIs(t, statefile.Append(cancelled, path, []byte("x")), context.Canceled, "while the lock is held")
		return []byte("half"), io.ErrUnexpectedEOF
	})
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Equal(t, "600 old", state(t, path))
}

func TestAppendAfterAnUnfinishedLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, os.WriteFile(path, []byte("hal"), 0o600))
	require.NoError(t, statefile.Append(t.Context(), path, []byte("whole")))
	assert.Equal(t, "600 hal\nwhole\n", state(t, path))
}
