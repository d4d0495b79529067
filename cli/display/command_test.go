package display_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	xterm "golang.org/x/term"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

const asCommand = "RUN_AS_CLUSTERCTL"

// TestMain lets the test binary stand in for the command, which needs a process
// of its own to have a controlling terminal.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	if slices.Equal(os.Args[1:], []string{asProgram}) {
		showOwnWork()
		return
	}
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ()}))
}

// A site is a simulated cluster with the program "work". It fails on exe0002
// and exe0005, and on exe0003 it waits until it is released.
type site struct {
	t       testing.TB
	env     []string
	release func()
}

var work = []string{"exec", "-n", "exe[0001-0008]", "-b", "--", "work"}

func newSite(t testing.TB, nodes int) *site {
	cluster, err := clustertest.Start(clustertest.Options{Nodes: nodes})
	require.NoError(t, err)
	released := make(chan struct{})
	s := &site{
		t:       t,
		release: sync.OnceFunc(func() { close(released) }),
		env: []string{
			asCommand + "=1", "HOME=" + t.TempDir(), "CLUSTERCTL_CONFIG=" + cluster.ConfigDir(), "TERM=xterm", "LANG=C.UTF-8",
			"GORACE=atexit_sleep_ms=0",
		},
	}
	t.Cleanup(func() {
		s.release()
		assert.NoError(t, cluster.Close())
	})
	cluster.Install("work", func(_ context.Context, c clustertest.Call) int {
		fmt.Fprintln(c.Stdout, "fetching")
		switch c.Host {
		case "exe0002", "exe0005":
			fmt.Fprintln(c.Stderr, "no space left")
			return 1
		case "exe0003":
			<-released
		}
		return 0
	})
	return s
}

func (s *site) start(tty *os.File, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Env = s.env
	cmd.Stdin = tty
	cmd.Stdout = tty
	cmd.Stderr = tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(s.t, cmd.Start())
	return cmd
}

// inShell runs a script with job control, in which "$@" is the command at work.
func (s *site) inShell(terminal *termtest.Terminal, script string) *exec.Cmd {
	return s.start(terminal.TTY, "/bin/sh", append([]string{"-mc", script, "sh", os.Args[0]}, work...)...)
}

func (s *site) run(env []string, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = cli.Run(s.t.Context(), args, cli.Env{Stdout: &out, Stderr: &errs, Environ: append(env, s.env...)})
	return code, out.String(), errs.String()
}

func exitOf(cmd *exec.Cmd) int {
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

const (
	liveTree = `(?m)^exec  [\dm]+s
. run work  [━─]+  7/8  2 failed  1 running.*
  ✗ exe\[0002,0005\]  exit 1: no space left
  ▸ exe0003  [\dm]+s  fetching
  ✓ exe\[0001,0004,0006-0008\]\z`
	liveCounter = `(?m)^run work 7/8 (2 failed|✗2) ▸1 [\dm]+s\z`
	summary     = `clusterctl: exec: failed in [\d.ms]+: 6 ok, 2 failed$`
	remnant     = `running|[▸✓✗━]`
)

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		columns, rows int
		live          string
	}{{200, 50, liveTree}, {80, 24, liveTree}, {30, 6, liveCounter}} {
		t.Run(fmt.Sprintf("%dx%d", c.columns, c.rows), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 8)
			terminal := termtest.New(t, c.columns, c.rows)
			cmd := s.start(terminal.TTY, os.Args[0], work...)
			terminal.Await(`\A` + c.live)
			s.release()
			assert.Equal(t, 1, exitOf(cmd))
			assert.Regexp(t, summary, strings.TrimSpace(terminal.Raw()))
			assert.NotRegexp(t, remnant, terminal.Screen())
		})
	}
}

// The window only grows here: a frame that is on its way while it narrows would
// wrap. TestResize narrows it between frames.
func TestQuestionResizeAndInterrupt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	terminal := termtest.New(t, 30, 24)
	cmd := s.start(terminal.TTY, os.Args[0], append([]string{"exec", "--confirm"}, work[1:]...)...)
	terminal.Await(`Continue\? \[y/N\]$`)
	terminal.Type("y\n")
	terminal.Await(`\[y/N\] y\n` + liveCounter)
	terminal.Resize(80, 24)
	terminal.Await(`\[y/N\] y\n` + liveTree)
	terminal.Type("\x03")
	assert.Equal(t, 130, exitOf(cmd))
	assert.Regexp(t, `clusterctl: exec: canceled in [\d.ms]+: 5 ok, 2 failed, 1 canceled$`, terminal.Screen())
	assert.NotRegexp(t, remnant, terminal.Screen())
}

func TestAKilledCommandLeavesAWorkingTerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	terminal := termtest.New(t, 80, 24)
	before, err := xterm.GetState(int(terminal.TTY.Fd()))
	require.NoError(t, err)
	cmd := s.start(terminal.TTY, os.Args[0], work...)
	terminal.Await(liveTree)
	require.NoError(t, cmd.Process.Kill())
	exitOf(cmd)
	after, err := xterm.GetState(int(terminal.TTY.Fd()))
	require.NoError(t, err)
	assert.Equal(t, before, after)
	fmt.Fprint(terminal.TTY, "$ next")
	assert.Regexp(t, `\n\$ next$`, terminal.Screen())
	assert.NotContains(t, terminal.Raw(), "\x1b[?")
}

func TestSuspendingKeepsTheShellsLines(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	terminal := termtest.New(t, 80, 24)
	cmd := s.inShell(terminal, `"$@"; echo; echo resume?; read answer; fg >/dev/null`)
	terminal.Await(liveTree)
	terminal.Type("\x1a")
	terminal.Await(`resume\?`)
	time.Sleep(500 * time.Millisecond) // no person is quicker
	terminal.Type("yes\n")
	terminal.Await(`resume\?\nyes\n` + liveTree)
	s.release()
	exitOf(cmd)
}

func TestNothingIsDrawn(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"from the background": `"$@" & wait`,
		"beside a pipe":       `"$@" | /bin/cat`,
		"on a dumb terminal":  `TERM=dumb "$@"`,
		"if told not to":      `CLUSTERCTL_PROGRESS=none "$@"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 8)
			terminal := termtest.New(t, 80, 24)
			time.AfterFunc(1500*time.Millisecond, s.release) // long enough for a display to appear
			exitOf(s.inShell(terminal, script))
			assert.Contains(t, terminal.Raw(), "2 of 8 hosts failed")
			assert.NotRegexp(t, "\x1b|failed in", terminal.Raw())
		})
	}
}

func TestAClosedTerminalDoesNotDamageTheWork(t *testing.T) {
	t.Parallel()
	master, tty, err := pty.Open()
	require.NoError(t, err)
	defer tty.Close()
	s := newSite(t, 8)
	code := make(chan int)
	var stdout strings.Builder
	go func() {
		code <- cli.Run(t.Context(), []string{"exec", "-n", "exe0003", "--", "work"}, cli.Env{Stdout: &stdout, Stderr: tty, Environ: s.env})
	}()
	_, err = master.Read(make([]byte, 1)) // the first frame
	require.NoError(t, err)
	require.NoError(t, master.Close())
	s.release()
	assert.Equal(t, 0, <-code)
	assert.Equal(t, "exe0003: fetching\n", stdout.String())
}

func TestFlagsFailAndVariablesDoNot(t *testing.T) {
	s := newSite(t, 1)
	missing := filepath.Join(t.TempDir(), "missing", "log")
	for _, c := range []struct{ flag, variable, value, reason string }{
		{"--progress", "CLUSTERCTL_PROGRESS", "tty", "stderr is not a terminal"},
		{"--progress", "CLUSTERCTL_PROGRESS", "counter", "stderr is not a terminal"},
		{"--progress", "CLUSTERCTL_PROGRESS", "fancy", "auto, tty, counter, plain or none"},
		{"--progress-log", "CLUSTERCTL_PROGRESS_LOG", missing, missing + ": no such file or directory"},
	} {
		code, stdout, stderr := s.run(nil, c.flag, c.value, "exec", "-n", "exe0001", "--", "work")
		assert.Equal(t, 2, code)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, c.reason)

		code, stdout, stderr = s.run([]string{c.variable + "=" + c.value}, "exec", "-n", "exe0001", "--", "work")
		assert.Equal(t, 0, code)
		assert.Equal(t, "exe0001: fetching\n", stdout)
		assert.Regexp(t, `^clusterctl: ignoring `+c.variable+`.*\n$`, stderr)
		assert.Contains(t, stderr, c.reason)
	}
	_, _, stderr := s.run([]string{"CLUSTERCTL_PROGRESS=fancy"}, "--progress", "plain", "exec", "-n", "exe0001", "--", "work")
	assert.Regexp(t, `^\[ +\d+s\] run work: started on 1 host\n`, stderr, "the flag wins")
}

func TestLogAndExport(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	bodies := make(chan []byte, 100)
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer collector.Close()
	s := newSite(t, 8)
	path := filepath.Join(t.TempDir(), "log")
	env := []string{
		"TRACEPARENT=00-" + trace + "-b7ad6b7169203331-01",
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL,
		"CLUSTERCTL_PROGRESS_LOG=" + path,
	}

	code, stdout, stderr := s.run(env, "exec", "-n", "exe[0001-0002]", "--script", "echo hunter2; work")
	assert.Equal(t, 1, code, "the collector's refusal changes nothing")
	assert.Contains(t, stdout, "hunter2")
	assert.Contains(t, stderr, "did not get the whole trace")
	exported := string(<-bodies)
	code, _, stderr = s.run(env, "exec", "-n", "exe0001", "hunter2", "--", "work")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "hunter2")

	log, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.NotRegexp(t, "hunter2|fetching|no space", string(log)+exported)
	assert.Contains(t, exported, "exit 1")
	open := map[string]bool{}
	runs := 0
	for line := range strings.Lines(string(log)) {
		var r struct{ Type, Trace, Span string }
		require.NoError(t, json.Unmarshal([]byte(line), &r))
		assert.Equal(t, trace, r.Trace)
		switch r.Type {
		case "trace":
			runs++
		case "start":
			open[r.Span] = true
		case "end":
			delete(open, r.Span)
		}
	}
	assert.Equal(t, 2, runs)
	assert.Empty(t, open, "every span that starts ends")
}

// BenchmarkCommand gives the command's own CPU time for 10,000 hosts over ssh,
// with and without the tree, in turns.
func BenchmarkCommand(b *testing.B) {
	s := newSite(b, 10_000)
	terminal := termtest.New(b, 200, 50)
	spent := map[string]time.Duration{}
	for b.Loop() {
		for _, mode := range []string{"none", "tty", "tty", "none"} {
			cmd := s.start(terminal.TTY, os.Args[0], "--progress", mode, "exec", "-n", "@compute", "-b", "--", "uname", "-r")
			require.Equal(b, 0, exitOf(cmd), terminal.Screen())
			spent[mode] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
	}
	b.ReportMetric(spent["none"].Seconds()/float64(2*b.N), "cpu-s/none")
	b.ReportMetric(spent["tty"].Seconds()/float64(2*b.N), "cpu-s/tree")
	b.ReportMetric(100*(spent["tty"].Seconds()/spent["none"].Seconds()-1), "%added")
}
