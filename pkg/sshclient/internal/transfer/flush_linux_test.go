package transfer

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// uploadWithSync uploads a tree to a host whose sync takes files, and runs the script for them.
func uploadWithSync(t *testing.T, source, dest, script string) (err error) {
	t.Helper()
	bin := t.TempDir()
	program := "#!/bin/sh\ncase $1 in --help) echo --file-system GNU; exit;; -f) exit;; esac\nshift\n" + script
	require.NoError(t, os.WriteFile(filepath.Join(bin, "sync"), []byte(program), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	synctest.Test(t, func(t *testing.T) {
		sources, readErr := upload.Read(t.Context(), transport.Upload{Sources: []string{source}, Dest: dest, Recursive: true})
		require.NoError(t, readErr)
		send := func(ctx context.Context, h *Host) (transport.Transfer, error) { return Upload(ctx, h, sources) }
		_, err = Do(t.Context(), transport.Target{Name: "exe1"}, farLink{}, 0, send)
	})
	return err
}

func TestManyFilesAreFlushedTogetherBeforeTheyAppear(t *testing.T) {
	source := t.TempDir() + "/tree"
	dest := t.TempDir()
	seen := t.TempDir() + "/seen"
	writeTree(t, source, "x")

	require.NoError(t, uploadWithSync(t, source, dest, `[ -e `+dest+`/tree ] || cat "$@" >>`+seen))
	flushed, err := os.ReadFile(seen)
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("x", 300), string(flushed))
	assert.NoError(t, exec.Command("diff", "-r", source, dest+"/tree").Run())
}

func TestAFailedFlushLeavesNothing(t *testing.T) {
	source := t.TempDir() + "/tree"
	dest := t.TempDir()
	writeTree(t, source, "x")

	err := uploadWithSync(t, source, dest, `echo "sync: error syncing '$1': Input/output error" >&2; exit 1`)
	require.EqualError(t, err, "cannot flush the files to disk: Input/output error")
	left, err := os.ReadDir(dest)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestWhatSyncCannotOpenIsFlushedOverSFTP(t *testing.T) {
	source := t.TempDir() + "/tree"
	dest := t.TempDir()
	writeTree(t, source, "x")
	const complain = `echo "sync: error opening '$1': Permission denied" >&2; exit 1`

	// Only an upload that opens the files again can miss one.
	require.ErrorContains(t, uploadWithSync(t, source, dest, `rm "$1"; `+complain), "no such file")
	require.NoError(t, uploadWithSync(t, source, dest, complain))
	assert.NoError(t, exec.Command("diff", "-r", source, dest+"/tree").Run())
}

func TestOnlyADistantHostGetsWritesFarAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d distance
		d.note(time.Now().Add(-roundTrip))
		assert.EqualValues(t, packetsAtOnce, d.packetsToFill())
		d.note(time.Now().Add(-200 * time.Microsecond))
		d.note(time.Now().Add(-time.Second))
		assert.EqualValues(t, 18, d.packetsToFill())
	})
}
