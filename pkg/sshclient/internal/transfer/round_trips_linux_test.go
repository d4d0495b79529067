package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/internal/upload"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestMain(m *testing.M) {
	// The counts must not depend on this process's limit on open files.
	tokens := make(chan struct{}, maxWeight)
	extraCopies = func() chan struct{} { return tokens }
	m.Run()
}

// roundTrip is in the time of synctest, whose clock moves only when everything waits for
// the link. So the time that a transfer takes is a count, whatever the machine's load.
const roundTrip = 40 * time.Millisecond

// A farLink leads to this machine. Each SFTP request takes a round trip, and a program three.
type farLink struct{}

func (farLink) Shell(_ context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	time.Sleep(2 * roundTrip)
	input, err := io.ReadAll(stdin)
	if err != nil {
		return 0, err
	}
	time.Sleep(roundTrip)
	cmd := exec.Command("sh", "-c", line)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	err = cmd.Run()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func (farLink) Subsystem(_ context.Context, _ string, stdin io.Reader, stdout io.Writer) error {
	server, err := sftp.NewServer(streams{delayed(stdin), stdout})
	if err != nil {
		return err
	}
	return server.Serve()
}

type streams struct {
	io.Reader
	io.Writer
}

func (streams) Close() error { return nil }

// delayed returns a reader that gives what r gives, a round trip later.
func delayed(r io.Reader) io.Reader {
	type segment struct {
		data []byte
		due  time.Time
	}
	segments := make(chan segment, 1<<16)
	go func() {
		defer close(segments)
		buffer := make([]byte, 64<<10)
		for {
			n, err := r.Read(buffer)
			if err != nil {
				return
			}
			segments <- segment{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(roundTrip)}
		}
	}()
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for s := range segments {
			time.Sleep(time.Until(s.due))
			_, _ = writer.Write(s.data)
		}
	}()
	return reader
}

// countRoundTrips does the work, and returns how many round trips it took once SFTP had started.
func countRoundTrips(t *testing.T, work Work) (count int) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		counted := func(ctx context.Context, h *Host) (transport.Transfer, error) {
			began := time.Now()
			defer func() { count = int(time.Since(began) / roundTrip) }()
			return work(ctx, h)
		}
		_, err := Do(t.Context(), transport.Target{Name: "exe1"}, farLink{}, 0, counted)
		require.NoError(t, err)
	})
	return count
}

// writeTree writes 300 files with that content into 20 directories.
func writeTree(t *testing.T, root, content string) {
	t.Helper()
	for i := range 300 {
		dir := filepath.Join(root, fmt.Sprint("dir", i%20))
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("file", i)), []byte(content), 0o644))
	}
}

func TestFilesShareTheirRoundTrips(t *testing.T) {
	source := t.TempDir() + "/tree"
	dest := t.TempDir()
	back := t.TempDir()
	send := func(ctx context.Context, h *Host) (transport.Transfer, error) {
		sources, err := upload.Read(ctx, transport.Upload{Sources: []string{source}, Dest: dest, Recursive: true})
		if err != nil {
			return transport.Transfer{}, err
		}
		return Upload(ctx, h, sources)
	}
	fetch := func(ctx context.Context, h *Host) (transport.Transfer, error) {
		return Download(ctx, h, transport.Download{Sources: []string{dest + "/tree"}, Dest: back, Recursive: true})
	}

	writeTree(t, source, "old")
	assert.LessOrEqual(t, countRoundTrips(t, send), 14, "new files")
	assert.LessOrEqual(t, countRoundTrips(t, send), 8, "unchanged files")
	writeTree(t, source, "new")
	assert.LessOrEqual(t, countRoundTrips(t, send), 16, "replaced files")
	assert.LessOrEqual(t, countRoundTrips(t, fetch), 14, "fetched files")
	assert.NoError(t, exec.Command("diff", "-r", source, back+"/tree").Run())
}

func TestAnInterruptedUploadOfManyFilesLeavesNothing(t *testing.T) {
	source := t.TempDir() + "/tree"
	dest := t.TempDir()
	writeTree(t, source, "new")
	synctest.Test(t, func(t *testing.T) {
		sources, err := upload.Read(t.Context(), transport.Upload{Sources: []string{source}, Dest: dest, Recursive: true})
		require.NoError(t, err)
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		onEvent := func(e progress.Event) {
			if e.Bytes > 0 {
				interrupt()
			}
		}
		ctx, _ = progress.Start(progress.With(ctx, onEvent), progress.Info{})
		send := func(ctx context.Context, h *Host) (transport.Transfer, error) { return Upload(ctx, h, sources) }
		_, err = Do(ctx, transport.Target{Name: "exe1"}, farLink{}, 0, send)
		assert.ErrorIs(t, err, context.Canceled)
	})
	left, err := os.ReadDir(dest)
	require.NoError(t, err)
	assert.Empty(t, left)
}
