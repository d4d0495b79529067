package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

const asCommand = "RUN_AS_CLUSTERCTL"

// TestMain lets the test binary stand in for the command, as signals need a process.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	// Under nohup our children would inherit an ignored SIGHUP. They do not inherit a handler.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	os.Exit(m.Run())
}

func onTerminal(t *testing.T, config string, args ...string) (*termtest.Terminal, *exec.Cmd) {
	terminal := termtest.New(t, 100, 60)
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{
		asCommand + "=1",
		"HOME=" + t.TempDir(),
		"PATH=" + os.Getenv("PATH"),
		"CLUSTERCTL_CONFIG=" + config,
		"CLUSTERCTL_PROGRESS=none",
	}
	cmd.Stdin = terminal.TTY
	cmd.Stdout = terminal.TTY
	cmd.Stderr = terminal.TTY
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, cmd.Start())
	return terminal, cmd
}

func exitOf(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// withHang has the program "hang", which says so on the channel.
func withHang(t *testing.T) (*clustertest.Cluster, <-chan string) {
	t.Parallel()
	site, err := clustertest.Start(clustertest.Options{Nodes: 2})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, site.Close()) })
	hanging := make(chan string, 8)
	site.Install("hang", func(ctx context.Context, c clustertest.Call) int {
		hanging <- c.Host
		<-ctx.Done()
		return 1
	})
	return site, hanging
}

func TestASignalInterrupts(t *testing.T) {
	site, hanging := withHang(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		terminal, cmd := onTerminal(t, site.ConfigDir(), "exec", "exe1", "--", "hang")
		<-hanging
		require.NoError(t, cmd.Process.Signal(signal))
		assert.Equal(t, 130, exitOf(cmd))
		assert.Contains(t, terminal.Screen(), "exe0001: interrupted")
	}
}

func TestAClosedStdinIsNotTakenForAnEmptyOne(t *testing.T) {
	site, _ := withHang(t)
	exitWith := func(words string) int {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `exec "$0" exec exe1 `+words, os.Args[0])
		cmd.Env = []string{asCommand + "=1", "HOME=" + t.TempDir(), "CLUSTERCTL_CONFIG=" + site.ConfigDir()}
		require.NoError(t, cmd.Start())
		return exitOf(cmd)
	}
	assert.Equal(t, 2, exitWith("--stdin -- cat <&-"))
	assert.Equal(t, 2, exitWith("-i <&-"))
	assert.Zero(t, site.Host("exe0001").Connections())
	assert.Zero(t, exitWith("--stdin -- cat </dev/null"))
	assert.Zero(t, exitWith("-- cat <&-"))
}

func TestThePrompt(t *testing.T) {
	site, hanging := withHang(t)
	terminal, cmd := onTerminal(t, site.ConfigDir(), "exec", "@compute", "-i", "-b")
	const prompt, ctrlC, up, left = `exe\[0001-0002\]>$`, "\x03", "\x1b[A", "\x1b[D"
	enter := func(keys, answer string) {
		t.Helper()
		terminal.Type(keys)
		terminal.Await(answer + `\n` + prompt)
	}
	terminal.Await(prompt)
	enter("echo ac"+left+"b\r", `\(2\): ok\nabc`)
	enter("rm -r /"+ctrlC, `rm -r /\^C`)
	enter(up+"d\r", `\(2\): ok\nabcd`)
	for range 2 {
		terminal.Type("hang\r")
		<-hanging
		<-hanging
		enter(ctrlC, `2 of 2 hosts interrupted.*`)
		enter("echo on\r", `\non`)
	}
	assert.Equal(t, 1, site.Host("exe0002").Connections())

	require.NoError(t, site.Host("exe0002").SetFault(clustertest.Down))
	require.NoError(t, site.Host("exe0002").SetFault(clustertest.Healthy))
	enter("echo back\r", `\(2\): ok\nback`)
	assert.Equal(t, []int{1, 2}, []int{site.Host("exe0001").Connections(), site.Host("exe0002").Connections()})

	enter("echo "+strings.Repeat("x", 5000)+"\r", `nothing was sent.*`)
	assert.Len(t, site.Host("exe0002").Commands(), 7)
	terminal.Type("\x04")
	assert.Zero(t, exitOf(cmd))
}

func TestSIGTERMEndsThePrompt(t *testing.T) {
	site, _ := withHang(t)
	terminal, cmd := onTerminal(t, site.ConfigDir(), "exec", "exe1", "-i")
	terminal.Await(`exe0001>$`)
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, 130, exitOf(cmd))
	terminal.Type("echoed")
	terminal.Await(`echoed$`)
}

// A rebooted host has forgotten its connections without closing them, and resets
// the first that speaks.
func TestThePromptSurvivesARebootOfRealSSHD(t *testing.T) {
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	const noteServer = `p=$$; until [ "$(cat /proc/$p/comm)" = sshd ]; do p=$(cut -d' ' -f4 /proc/$p/stat); done; echo $p >>servers`
	require.NoError(t, os.WriteFile(lab.Path("home", "server"), []byte(noteServer), 0o644))
	for _, which := range []string{"native", "openssh"} {
		terminal, cmd := onTerminal(t, os.Getenv("CLUSTERCTL_CONFIG"), "exec", "@compute", "-i", "-b", "--set", "ssh.transport="+which)
		for round := range 3 {
			terminal.Await(`\]>$`)
			terminal.Type(fmt.Sprintf(". ./server; echo %d | tee -a %s\r", round, which))
			terminal.Await(fmt.Sprintf(`\(2\): ok\n%d\n.*\]>$`, round))
			output, err := exec.CommandContext(t.Context(), "sh", "-ec", `
				ip route add blackhole 127.0.0.1/32 table 9; ip rule add pref 1 sport 22 table 9; ip rule add pref 2 table local; ip rule del pref 0
				kill -9 $(cat $LAB/home/servers) || true; rm $LAB/home/servers; ss -HK sport = :22 >/dev/null
				ip rule add pref 0 table local; ip rule del pref 1; ip rule del pref 2; ip route flush table 9`).CombinedOutput()
			require.NoError(t, err, "%s", output)
		}
		terminal.Type("exit\r")
		assert.Zero(t, exitOf(cmd))
		ran, err := os.ReadFile(lab.Path("home", which))
		require.NoError(t, err)
		assert.Equal(t, "0\n0\n1\n1\n2\n2\n", string(ran))
	}
	log, err := os.ReadFile(lab.Path("sshd.log"))
	require.NoError(t, err)
	assert.Equal(t, 1+2*2*3, strings.Count(string(log), "Accepted"), "the lab's own login, and one for each host and line")
}
