package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func commandIn(t *testing.T, home, config string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env = []string{asCommand + "=1", "HOME=" + home, "PATH=" + os.Getenv("PATH"), "TERM=xterm", "CLUSTERCTL_CONFIG=" + config}
	return cmd
}

func TestAClosedTerminalInterruptsAndTheOutcomeIsRecorded(t *testing.T) {
	site, hanging := withHang(t)
	home := t.TempDir()
	cmd := commandIn(t, home, site.ConfigDir(), os.Args[0], "exec", "exe1", "--", "hang")
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	<-hanging
	require.NoError(t, terminal.Close())
	_ = cmd.Process.Signal(syscall.SIGHUP) // a shell sends one more, unless the process has ended
	assert.Equal(t, 130, exitOf(cmd))

	audit, err := os.ReadFile(filepath.Join(home, ".local/state/clusterctl/audit.jsonl"))
	require.NoError(t, err)
	assert.Contains(t, string(audit), "outcome unknown")
}

func TestSIGHUPStaysIgnoredUnderNohup(t *testing.T) {
	site, _ := withHang(t)
	started := make(chan struct{})
	release := make(chan struct{})
	site.Install("work", func(context.Context, clustertest.Call) int {
		started <- struct{}{}
		<-release
		return 0
	})
	cmd := commandIn(t, t.TempDir(), site.ConfigDir(),
		"sh", "-c", `trap '' HUP; exec "$0" exec 'exe[1-2]' --batch 1 -- work`, os.Args[0])
	require.NoError(t, cmd.Start())
	<-started
	require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
	close(release)
	<-started
	assert.Zero(t, exitOf(cmd))
}
