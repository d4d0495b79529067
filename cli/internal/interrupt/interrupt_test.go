package interrupt_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/interrupt"
	"github.com/clusterctl/clusterctl/pkg/cleanup"
)

const holdVariable = "HOLD_FOR"

// TestMain lets the test binary stand in for a command, as signals need a process.
func TestMain(m *testing.M) {
	if limit, err := time.ParseDuration(os.Getenv(holdVariable)); err == nil {
		cleanUpForEver(limit)
	}
	// Under nohup our children would inherit an ignored SIGHUP. They do not inherit a handler.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	os.Exit(m.Run())
}

// cleanUpForEver holds a kill back until stdin ends, and never finishes by itself.
func cleanUpForEver(limit time.Duration) {
	ctx := interrupt.Watch(context.Background(), os.Stdout)
	release := cleanup.Hold(ctx, "switching on", limit)
	cleanup.LastWords(ctx, func() string { return "exe1 stays armed" })
	withdraw := cleanup.LastWords(ctx, func() string { return "exe2 stays armed" })
	withdraw()
	fmt.Println("ready")
	<-ctx.Done()
	fmt.Println("cleaning up")
	_, _ = io.Copy(io.Discard, os.Stdin)
	fmt.Println("switched on")
	release()
	time.Sleep(time.Hour)
}

type process struct {
	*exec.Cmd
	t      *testing.T
	stdin  io.Closer
	output *bufio.Reader
}

// interrupted returns a process that has got its first signal.
func interrupted(t *testing.T, holdFor string, first syscall.Signal) process {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = []string{holdVariable + "=" + holdFor}
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	p := process{cmd, t, stdin, bufio.NewReader(stdout)}
	p.await("ready")
	p.send(first)
	p.await("cleaning up")
	return p
}

func (p process) send(signal syscall.Signal) { require.NoError(p.t, p.Process.Signal(signal)) }

func (p process) await(text string) {
	for {
		line, err := p.output.ReadString('\n')
		require.NoError(p.t, err, "no %q", text)
		if strings.Contains(line, text) {
			return
		}
	}
}

// end returns the rest of the output, and the signal that killed the process.
func (p process) end() (string, syscall.Signal) {
	rest, err := io.ReadAll(p.output)
	require.NoError(p.t, err)
	require.Error(p.t, p.Wait())
	return strings.TrimSpace(string(rest)), p.ProcessState.Sys().(syscall.WaitStatus).Signal()
}

func TestASecondSignalWaitsForHeldWork(t *testing.T) {
	p := interrupted(t, "1h", syscall.SIGINT)
	p.send(syscall.SIGTERM)
	p.await("still switching on")
	require.NoError(t, p.stdin.Close())
	rest, signal := p.end()
	assert.Equal(t, "switched on\n\nclusterctl: exe1 stays armed", rest)
	assert.Equal(t, syscall.SIGTERM, signal)
}

func TestAThirdSignalDoesNotWait(t *testing.T) {
	p := interrupted(t, "1h", syscall.SIGTERM)
	p.send(syscall.SIGTERM)
	p.await("still switching on")
	p.send(syscall.SIGINT)
	rest, _ := p.end()
	assert.Equal(t, "clusterctl: exe1 stays armed", rest)
}

func TestAHoldEndsAtItsLimit(t *testing.T) {
	p := interrupted(t, "10ms", syscall.SIGINT)
	p.send(syscall.SIGINT)
	rest, _ := p.end()
	assert.Contains(t, rest, "exe1 stays armed")
	assert.NotContains(t, rest, "switched on")
}

func TestSeveralHangupsCountAsOne(t *testing.T) {
	p := interrupted(t, "1h", syscall.SIGHUP)
	for range 5 {
		p.send(syscall.SIGHUP)
	}
	require.NoError(t, p.stdin.Close())
	p.await("switched on")
	p.send(syscall.SIGTERM)
	_, signal := p.end()
	assert.Equal(t, syscall.SIGTERM, signal)
}
