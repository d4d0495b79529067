package transport_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func runLocally(t *testing.T, c transport.Command) (int, error) {
	return transport.Local{}.Run(t.Context(), transport.Target{}, c)
}

func TestALimitOnlyEndsTheWaitForAChange(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	change := transport.Script(`cd "$1"; until [ -e release ]; do sleep 0.1; done; seq 50000 && seq 50000 >&2 && touch done`, dir)
	change.RunToEnd = true
	change.Timeout = time.Millisecond
	_, err := runLocally(t, change)
	assert.ErrorIs(t, err, fault.ErrTimeout)
	assert.ErrorIs(t, err, fault.ErrOutcomeUnknown)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "release"), nil, 0o600))
	assert.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "done"))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
}

func TestAChangeKeepsItsStreamsAndStatus(t *testing.T) {
	t.Parallel()
	var stdout, stderr strings.Builder
	change := transport.Script(`cat; echo err >&2; exit 7`)
	change.RunToEnd = true
	change.Stdin = strings.NewReader("in")
	change.StdinSize = 2
	change.Stdout = &stdout
	change.Stderr = &stderr
	exit, err := runLocally(t, change)
	require.NoError(t, err)
	assert.Equal(t, 7, exit)
	assert.Equal(t, "in", stdout.String())
	assert.Equal(t, "err\n", stderr.String())
}

func TestACommandDoesNotStartOnHalfItsInput(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	tee := transport.Command{Argv: []string{"tee", file}, Stdin: strings.NewReader("half"), StdinSize: 8}
	_, err := runLocally(t, tee)
	assert.ErrorIs(t, err, fault.ErrNotSent)
	assert.ErrorContains(t, err, "did not arrive whole")
	assert.NoFileExists(t, file)
}

func TestACommandDoesNotStartWithoutRoomForItsInput(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "head"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	full := transport.Local{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}}
	cat := transport.Command{Argv: []string{"cat"}, Stdin: strings.NewReader("text"), StdinSize: 4, Stdout: io.Discard}
	_, err := full.Run(t.Context(), transport.Target{}, cat)
	assert.ErrorIs(t, err, fault.ErrNotSent)
	assert.ErrorContains(t, err, "no room")
}

func TestALargeInputDoesNotFillADirectoryThatIsTooSmall(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	small := t.TempDir()
	standIns := map[string]string{
		"df":     `echo Available; case $2 in "$TMPDIR") echo tmpfs 1024 0 1024;; *) echo disk 999999 0 999999;; esac`,
		"mktemp": `echo "$1" >>` + bin + `/tried; echo ` + bin + `/store`,
	}
	for name, text := range standIns {
		require.NoError(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+text+"\n"), 0o700))
	}
	host := transport.Local{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + small}}
	const size = 17 << 20
	var stdout strings.Builder
	count := transport.Command{Argv: []string{"wc", "-c"}, Stdout: &stdout}
	count.Stdin = strings.NewReader(strings.Repeat("x", size))
	count.StdinSize = size
	_, err := host.Run(t.Context(), transport.Target{}, count)
	require.NoError(t, err)
	assert.Equal(t, "17825792", strings.TrimSpace(stdout.String()))
	tried, err := os.ReadFile(filepath.Join(bin, "tried"))
	require.NoError(t, err)
	assert.Equal(t, "/var/tmp/clusterctl-stdin.XXXXXX\n", string(tried))
}

func TestBeforeStartDecidesWhetherACommandRuns(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	busy := errors.New("a job has started")
	tee := transport.Command{Argv: []string{"tee", file}, Stdin: strings.NewReader("text\n")}
	tee.BeforeStart = func(context.Context) error { return busy }
	_, err := runLocally(t, tee)
	assert.ErrorIs(t, err, busy)
	assert.ErrorIs(t, err, fault.ErrNotSent)
	assert.NoFileExists(t, file)

	tee.BeforeStart = func(context.Context) error { return nil }
	_, err = runLocally(t, tee)
	require.NoError(t, err)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "text\n", string(text))
}
