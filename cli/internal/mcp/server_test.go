package mcp_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/mcp"
	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestTwentyCallsRunTwoAtATime(t *testing.T) {
	t.Parallel()
	onBothProtocols(t, func(t *testing.T, protocol string) {
		a := start(t, setup{protocol: protocol})
		started, letGo := holdSinfo(a)
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				result, err := a.call(t.Context(), "query_slurm", object{"what": "nodes"})
				assert.True(t, err == nil && !result.IsError, err)
			})
		}
		<-started
		<-started
		require.Eventually(t, func() bool {
			return strings.Count(a.progress.String(), "waiting for another tool call") >= 18
		}, patience, time.Millisecond)
		assert.Empty(t, started)
		close(letGo)
		wg.Wait()
		assert.Len(t, started, 18)
		assert.Equal(t, 1, a.cluster.Host("login01").Connections())
	})
}

func TestCancelledCallsGiveTheirTurnsBack(t *testing.T) {
	t.Parallel()
	onBothProtocols(t, func(t *testing.T, protocol string) {
		a := start(t, setup{protocol: protocol})
		started, _ := holdSinfo(a)
		ctx, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		for range 3 {
			wg.Go(func() {
				_, err := a.call(ctx, "query_slurm", object{"what": "nodes"})
				assert.ErrorIs(t, err, context.Canceled)
			})
		}
		<-started
		<-started
		a.awaitProgress("waiting for another tool call")
		cancel()
		wg.Wait()
		a.ok("query_slurm", object{"what": "queue"})
	})
}

func TestWaitingForThePersonHoldsNoTurn(t *testing.T) {
	t.Parallel()
	onBothProtocols(t, func(t *testing.T, protocol string) {
		a := start(t, setup{protocol: protocol})
		var asked, applied sync.WaitGroup
		answer := make(chan struct{})
		a.person = func(q *sdk.ElicitParams) *sdk.ElicitResult {
			asked.Done()
			<-answer
			return typing("yes")(q)
		}
		for _, node := range []string{"exe1", "exe2", "exe3"} {
			id := a.plan("drain", node)
			asked.Add(1)
			applied.Go(func() { _, _ = a.call(t.Context(), "apply_plan", id) })
		}
		asked.Wait()
		a.ok("query_slurm", object{"what": "nodes"})
		close(answer)
		applied.Wait()
		assert.Len(t, a.changes(), 3)
	})
}

func TestProgressCountsNodes(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	a.cluster.BMC("exe0003").SetFault("", clustertest.BMCSilent)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() { _, _ = a.call(ctx, "read_command", command("bmc", "status", "exe[1-3]")) }()
	a.awaitProgress("power state: 2 of 3")
}

func TestAResultDoesNotOvertakeItsProgress(t *testing.T) {
	t.Parallel()
	onBothProtocols(t, func(t *testing.T, protocol string) {
		a := start(t, setup{nodes: 1, protocol: protocol})
		reported := make(chan struct{})
		a.cluster.Host("login01").Install("squeue", func(context.Context, clustertest.Call) int {
			<-reported
			return 1
		})
		var call sync.WaitGroup
		call.Go(func() { _, _ = a.call(t.Context(), "query_slurm", object{"what": "queue"}) })
		a.awaitProgress("running query_slurm")
		close(reported)
		call.Wait()
		sent := a.stdout.String()
		afterProgress := sent[strings.LastIndex(sent, "notifications/progress"):]
		assert.Equal(t, protocol == olderProtocol, strings.Contains(afterProgress, `"method":"ping"`), afterProgress)
	})
}

func TestChangeInFlightIsRecordedWhenTheServerEnds(t *testing.T) {
	t.Parallel()
	for _, interrupted := range []bool{true, false} {
		a := start(t, setup{nodes: 1})
		sent := make(chan struct{})
		a.cluster.Host("login01").Install("scontrol", func(ctx context.Context, _ clustertest.Call) int {
			close(sent)
			<-ctx.Done()
			return 1
		})
		id := a.plan("drain", "exe1")
		go func() { _, _ = a.call(context.WithoutCancel(t.Context()), "apply_plan", id) }()
		<-sent
		if interrupted {
			a.interrupt()
			assert.Equal(t, 130, a.exitCode())
		} else {
			require.NoError(t, a.hangUp())
			assert.Zero(t, a.exitCode())
		}
		last := a.audit()[2]
		assert.Equal(t, "exe0001", last.Outcomes[change.Unknown].String())
	}
}

// panicking is a command tree with a bug.
type panicking struct{ mcp.Commands }

func (panicking) Reads() []string { return nil }

func (panicking) Trace(ctx context.Context, _ string) (context.Context, func(error), error) {
	return ctx, func(error) {}, nil
}

func (panicking) Read(_ context.Context, r mcp.Request) (render.Result, render.Format, error) {
	if r.Args[0] == "while reading" {
		panic("a bug")
	}
	format, err := render.ParseFormat("table")
	return render.Result{Text: func(*render.Printer) { panic("a bug") }}, format, err
}

func TestPanicFailsOneCall(t *testing.T) {
	t.Parallel()
	demo, err := clustertest.Start(clustertest.Options{Nodes: 1})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, demo.Close()) })
	a := &agent{t: t}
	reports := make(chan error, 3)
	a.serve(setup{}, func(ctx context.Context, in io.Reader, out io.Writer) int {
		return fault.Of(mcp.Serve(ctx, in, out, mcp.Options{
			Cluster:  cluster.Options{Paths: []string{demo.ConfigDir()}},
			Commands: panicking{},
			Report:   func(err error) { reports <- err },
		})).ExitCode()
	})
	for _, when := range []string{"while reading", "while writing", "while reading"} {
		assert.Contains(t, a.failed("read_command", command(when)), "a bug")
		assert.ErrorContains(t, <-reports, "a bug")
	}
	a.ok("select_nodes", object{"nodes": "exe1"})
}

func TestDemo(t *testing.T) {
	t.Parallel()
	a := &agent{t: t, person: typing("yes")}
	env := []string{"HOME=" + t.TempDir()}
	a.serve(setup{}, func(ctx context.Context, in io.Reader, out io.Writer) int {
		return cli.Run(ctx, []string{"--demo", "mcp", "serve"}, cli.Env{Stdin: in, Stdout: out, Stderr: &a.stderr, Environ: env})
	})
	a.ok("apply_plan", a.plan("drain", "exe1"))
	assert.Equal(t, "exe[0001,0060]", a.ok("select_nodes", object{"nodes": "@state:drain"})["nodes"])
	assert.Contains(t, a.ok("read_command", command("config", "validate"))["output"], "1 context")
}

func TestCallsGoToTheEventLogUnderTheirTrace(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "events.jsonl")
	a := start(t, setup{flags: []string{"--progress-log", path}})
	a.ok("apply_plan", a.plan("drain", "exe1"))
	events, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(events), a.audit()[0].Trace)
	assert.Contains(t, string(events), `"apply_plan"`)
	assert.NotContains(t, string(events), "fan 2")
}

func TestBadStartsAreUsageErrors(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"":                             "needs a configuration",
		"--demo --force":               "neither --force",
		"--config /dev/null":           "cannot be a pipe",
		"--demo -y":                    "neither --force",
		"--demo --plan-ttl 0s":         "more than 0",
		"--demo --confirm never":       "elicit",
		"--demo --set mcp.allow=shell": "power-on",
	} {
		var stdout, stderr strings.Builder
		env := cli.Env{Stdout: &stdout, Stderr: &stderr, Environ: []string{"HOME=" + t.TempDir()}}
		assert.Equal(t, 2, cli.Run(t.Context(), strings.Fields("mcp serve "+flags), env), flags)
		assert.Contains(t, stderr.String(), want)
		assert.Empty(t, stdout.String())
	}
}

// leavingClient closes its end of stdout just before that of stdin.
type leavingClient struct{ stdin io.Closer }

func (c leavingClient) Write([]byte) (int, error) {
	time.AfterFunc(50*time.Millisecond, func() { _ = c.stdin.Close() })
	return 0, syscall.EPIPE
}

func TestAClientThatLeavesBeforeItsReplyIsNoFailure(t *testing.T) {
	t.Parallel()
	stdin, requests := io.Pipe()
	go func() { _, _ = io.WriteString(requests, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n") }()
	var stderr termtest.Buffer
	env := cli.Env{Stdin: stdin, Stdout: leavingClient{requests}, Stderr: &stderr, Environ: []string{"HOME=" + t.TempDir()}}
	assert.Zero(t, cli.Run(t.Context(), []string{"--demo", "mcp", "serve"}, env), stderr.String())
}
