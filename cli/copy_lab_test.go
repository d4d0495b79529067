package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// The lab's nodes are one machine, so they share every directory.
func TestCopyLosesNothingOnRealNodes(t *testing.T) {
	const inOwnProcess = "CLUSTERCTL_TEST_COPY_TO_KILL"
	if os.Getenv(inOwnProcess) != "" {
		inLab(t).ok("copy", "-r", "-n", "exe1", lab.Path("huge"), lab.Path("killed"))
		return
	}
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	op := inLab(t)
	labShell(t, "mkdir -p tree/sub; for i in 1 2 3; do echo $i >tree/sub/$i; done; echo new >new; echo newer >newer")

	for _, way := range []string{"ssh", "slurm"} {
		dir := lab.Path("by-" + way)
		require.NoError(t, os.Mkdir(dir, 0o755))
		upload := func(args ...string) []string { return append([]string{"copy", "-r", "--via", way}, args...) }

		t.Run("hard links by "+way, func(t *testing.T) {
			labShell(t, "cd "+dir+"; echo old >a; ln a b")
			out := op.run(upload("-n", "exe1", lab.Path("new"), dir+"/a")...)
			assert.Equal(t, 1, out.code)
			assert.Regexp(t, "/a is untouched.*hard links.*--in-place", out.stdout)
			assert.Equal(t, "old", labLine(t, "cat "+dir+"/a"))
			op.ok(upload("-n", "exe1", "--in-place", lab.Path("new"), dir+"/a")...)
			assert.Equal(t, "new", labLine(t, "cat "+dir+"/b"))
		})
		t.Run("a shared directory by "+way, func(t *testing.T) {
			op.ok(upload("-n", "exe[1-4]", "-R", lab.Path("tree"), dir+"/")...)
			op.ok(upload("-n", "exe[1-4]", "-R", lab.Path("tree"), dir+"/renamed")...)
			op.ok(upload("-n", "exe[1-4]", lab.Path("newer"), dir+"/tree/sub/1")...)
			assert.Empty(t, labLine(t, "diff -r tree "+dir+"/renamed; cmp newer "+dir+"/tree/sub/1"))
			assert.Empty(t, labLine(t, "find "+dir+" -name '.clusterctl-*'"))
		})
	}

	t.Run("a killed copy's leftovers go with the next, and a running copy's stay", func(t *testing.T) {
		labShell(t, "mkdir killed; truncate -s 4G huge")
		stages := func() []string {
			found, _ := filepath.Glob(lab.Path("killed/.clusterctl-*")) // the pattern is sound
			return found
		}
		first := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCopyLosesNothingOnRealNodes$")
		first.Env = append(os.Environ(), inOwnProcess+"=1", "TMPDIR="+lab.Path())
		require.NoError(t, first.Start())
		require.Eventually(t, func() bool { return len(stages()) == 1 }, patience, time.Millisecond)
		require.NoError(t, first.Process.Signal(syscall.SIGSTOP))
		for _, way := range []string{"ssh", "slurm"} {
			op.ok("copy", "-r", "--via", way, "-n", "exe2", lab.Path("new"), lab.Path("killed"))
			assert.Len(t, stages(), 1, way)
		}
		require.NoError(t, first.Process.Kill())
		require.Error(t, first.Wait())
		leftover := stages()[0]
		for _, way := range []string{"ssh", "slurm"} {
			require.NoError(t, os.MkdirAll(leftover, 0o700))
			op.ok("copy", "-r", "--via", way, "-n", "exe1", lab.Path("new"), lab.Path("killed"))
			assert.Empty(t, stages(), way)
		}
	})

	t.Run("an explicit timeout holds", func(t *testing.T) {
		out := op.run("copy", "-r", "-n", "exe1", "--timeout", "200ms", lab.Path("huge"), lab.Path("killed"))
		assert.NotZero(t, out.code)
		assert.Contains(t, out.stdout, "timed out")
		assert.NoFileExists(t, lab.Path("killed/huge"))
	})

	t.Run("through Slurm a file is flushed first, and a stall ends the copy", func(t *testing.T) {
		// The stand-in for sync, which is only in the lab's own mounts, stands for a disk that hangs.
		sync, err := exec.LookPath("sync")
		require.NoError(t, err)
		labShell(t, `mkdir hangs; printf '#!/bin/sh\nexec sleep 60\n' >sync; chmod +x sync; mount --bind sync `+sync)
		out := op.run("copy", "--via", "slurm", "-n", "exe1", "--set=fanout.commandTimeout=2s", lab.Path("new"), lab.Path("hangs"))
		assert.Equal(t, 3, out.code)
		assert.Contains(t, out.stdout, "stalled")
		assert.NoFileExists(t, lab.Path("hangs/new"))
	})
}
