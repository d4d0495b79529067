package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// A pausedReinstall is a process that has reset exe[1-2], and waits to reset exe[3-4].
type pausedReinstall struct {
	t       *testing.T
	site    *clustertest.Cluster
	home    string
	oldKeys string
	cmd     *exec.Cmd
	output  bytes.Buffer
}

func pauseReinstall(t *testing.T) *pausedReinstall {
	t.Parallel()
	site, err := clustertest.Start(clustertest.Options{Nodes: 4, RebootTime: time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, site.Close()) })
	p := &pausedReinstall{t: t, site: site, home: t.TempDir()}
	p.oldKeys = p.keys()
	p.cmd = p.command("provision", "reinstall", "exe[1-4]", "-y", "--set=safety.powerOnBatch=2", "--set=safety.powerOnStagger=1h")
	p.cmd.Stdout = &p.output
	p.cmd.Stderr = &p.output
	require.NoError(t, p.cmd.Start())
	p.await(func() bool { return strings.Count(p.journal(), `"commit"`) == 2 })
	return p
}

func (p *pausedReinstall) await(condition func() bool) {
	require.Eventually(p.t, condition, time.Minute, 20*time.Millisecond)
}

func (p *pausedReinstall) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), os.Args[0], args...)
	cmd.Env = []string{asCommand + "=1", "HOME=" + p.home, "CLUSTERCTL_CONFIG=" + p.site.ConfigDir()}
	return cmd
}

func (p *pausedReinstall) run(args ...string) string {
	output, err := p.command(args...).Output()
	require.NoError(p.t, err, args)
	return strings.TrimSpace(string(output))
}

func (p *pausedReinstall) journal() string {
	paths, _ := filepath.Glob(p.home + "/.local/state/clusterctl/runs/*") // the pattern is valid
	if len(paths) == 0 {
		return ""
	}
	text, _ := os.ReadFile(paths[0]) // the caller tries again
	return string(text)
}

// keys returns the host key lines of the nodes that are not reset.
func (p *pausedReinstall) keys() string {
	text, err := os.ReadFile(filepath.Join(p.site.ConfigDir(), "known_hosts"))
	require.NoError(p.t, err)
	var lines []string
	for _, node := range []string{"exe0003.", "exe0004."} {
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, node) {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines, "")
}

func (p *pausedReinstall) links() string {
	return p.run("boot", "status", "exe[3-4]", "-o", `jq=[.[] | select(.once != "") | .node] | join(",")`)
}

func (p *pausedReinstall) assertDisarmed() {
	assert.Empty(p.t, p.links())
	assert.Equal(p.t, p.oldKeys, p.keys())
	assert.Equal(p.t, "healthy\nhealthy", p.run("node", "status", "exe[3-4]", "--timeout=1m", "-o", "jq=.[].verdict"))
	for _, node := range []string{"exe0003", "exe0004"} {
		assert.NotContains(p.t, strings.Join(p.site.BMC(node).Stats().Changes, "\n"), "reset")
	}
}

func (p *pausedReinstall) assertAbortDisarms() {
	assert.Equal(p.t, "exe0003,exe0004", p.links())
	id, status, _ := strings.Cut(p.run("provision", "runs", "-o", `jq=.[] | "\(.id) \(.task) \(.status)"`), " ")
	assert.Equal(p.t, "reinstall interrupted", status)
	assert.Contains(p.t, p.run("provision", "abort", id, "--dry-run"), "exe[0003-0004]")
	assert.Equal(p.t, "exe0003,exe0004", p.links(), "a dry run changes nothing")
	assert.Regexp(p.t, `exe\[0003-0004\] +skipped`, p.run("provision", "abort", id, "-y"))
	p.assertDisarmed()
}

func TestAHangupDisarmsTheNodesOfAReinstall(t *testing.T) {
	p := pauseReinstall(t)
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGHUP))
	assert.Equal(t, 130, exitOf(p.cmd), &p.output)
	p.assertDisarmed()
}

func TestASecondInterruptNamesTheArmedNodes(t *testing.T) {
	p := pauseReinstall(t)
	p.site.BMC("exe0003").SetFault("", clustertest.BMCSilent) // which holds up the undo
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGINT))
	p.await(func() bool { return p.keys() != "" })
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGINT))
	exitOf(p.cmd)
	assert.Regexp(t, `exe\[0003-0004\] may still be armed .* clusterctl provision abort \w{8}`, p.output.String())
	p.site.BMC("exe0003").SetFault("", clustertest.BMCHealthy)
	p.assertAbortDisarms()
}

func TestAKilledReinstallIsAborted(t *testing.T) {
	p := pauseReinstall(t)
	require.NoError(t, p.cmd.Process.Kill())
	exitOf(p.cmd)
	assert.Empty(t, p.keys())
	p.assertAbortDisarms()
}
