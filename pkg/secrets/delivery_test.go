package secrets_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// editingRunner runs commands here, after edit has had its way with them.
type editingRunner struct{ edit func(*transport.Command) }

func (r editingRunner) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	if r.edit != nil {
		r.edit(&c)
	}
	return transport.Local{Env: []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}}.Run(ctx, t, c)
}

func deliveryHere(t *testing.T, edit func(*transport.Command), files ...secrets.File) secrets.Delivery {
	if exec.Command("stat", "-c", "%a", ".").Run() != nil {
		t.Skip("this machine lacks the programs of a Linux node")
	}
	return secrets.Delivery{
		Runner: editingRunner{edit},
		Target: func(node string) transport.Target { return transport.Target{Name: node} },
		Files:  func(string) []secrets.File { return files },
	}
}

func entries(t *testing.T, dir string) (names []string) {
	found, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range found {
		names = append(names, entry.Name())
	}
	return names
}

func assertFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, string(got), path)
	info, err := os.Lstat(path)
	require.NoError(t, err)
	assert.Equal(t, mode, info.Mode(), path)
}

func changed(placed []secrets.Placement) (all []bool) {
	for _, p := range placed {
		all = append(all, p.Changed)
	}
	return all
}

func TestPushPlacesFilesAndLeavesThoseThatAreRight(t *testing.T) {
	dir := t.TempDir()
	files := []secrets.File{
		{Content: secrets.New(strings.Repeat("\x00\xff\n=changed\n", 30_000)), Path: dir + "/new/dir/large", Mode: 0o400},
		{Content: secrets.New(""), Path: dir + "/empty", Mode: 0o600},
		{Content: secrets.New("no newline"), Path: dir + `/it's $(a) \ -name*`, Mode: 0o640},
	}
	d := deliveryHere(t, func(c *transport.Command) {
		assert.NotContains(t, strings.Join(c.Argv, " "), "no newline")
	}, files...)

	placed, err := d.Compare(t.Context(), "n1")
	require.NoError(t, err)
	assert.Equal(t, []bool{true, true, true}, changed(placed))
	assert.Empty(t, entries(t, dir))

	placed, err = d.Push(t.Context(), "n1")
	require.NoError(t, err)
	assert.Equal(t, []bool{true, true, true}, changed(placed))
	for _, file := range files {
		assertFile(t, file.Path, file.Content.Reveal(), os.FileMode(file.Mode))
	}

	require.NoError(t, os.Chmod(files[2].Path, 0o644))
	placed, err = d.Push(t.Context(), "n1")
	require.NoError(t, err)
	assert.Equal(t, []bool{false, false, true}, changed(placed))
	assertFile(t, files[2].Path, "no newline", 0o640)
}

func TestPushGoesOnAfterAFileThatFails(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(dir+"/directory", 0o755))
	require.NoError(t, os.WriteFile(dir+"/old", []byte("old"), 0o600))
	require.NoError(t, os.Symlink("old", dir+"/link"))
	file := func(name, owner string) secrets.File {
		return secrets.File{Content: secrets.New("for " + name), Path: filepath.Join(dir, name), Mode: 0o600, Owner: owner}
	}
	delivery := deliveryHere(t, nil,
		file("directory", ""), file("old", "no-such-account"), file("old/below", ""), file("link", ""))
	placed, err := delivery.Push(t.Context(), "n1")
	assert.Equal(t, fault.Failed, fault.Of(err))
	assert.ErrorContains(t, placed[0].Err, "not a regular file")
	assert.ErrorContains(t, placed[1].Err, "no-such-account")
	assert.ErrorContains(t, placed[2].Err, "mkdir")
	assertFile(t, dir+"/link", "for link", 0o600)
	assertFile(t, dir+"/old", "old", 0o600)
	assert.Equal(t, []string{"directory", "link", "old"}, entries(t, dir))
}

func TestPushThatIsCutShortKeepsTheOldFile(t *testing.T) {
	const header = len("4 \n") + 64
	for _, arrives := range []int{header + 4, header + 4 + 20, 2*header + 4 + 3, 2*header + 4 + 3 + 4095} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/second", []byte("old"), 0o600))
		placed, err := deliveryHere(t, func(c *transport.Command) { c.Stdin = io.LimitReader(c.Stdin, int64(arrives)) },
			secrets.File{Content: secrets.New("good"), Path: dir + "/first", Mode: 0o600},
			secrets.File{Content: secrets.New(strings.Repeat("x", 4096)), Path: dir + "/second", Mode: 0o600},
		).Push(t.Context(), "n1")
		assert.ErrorContains(t, err, "cut short")
		assert.Equal(t, []bool{true, false}, changed(placed))
		assert.Error(t, placed[1].Err)
		assertFile(t, dir+"/second", "old", 0o600)
		assert.Equal(t, []string{"first", "second"}, entries(t, dir))
	}
}
