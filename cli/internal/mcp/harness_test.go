package mcp_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// patience is how long a test waits for something that must happen.
const patience = 60 * time.Second

const currentProtocol, olderProtocol = "2026-07-28", "2025-11-25"

func onBothProtocols(t *testing.T, test func(t *testing.T, protocol string)) {
	for _, protocol := range []string{currentProtocol, olderProtocol} {
		t.Run(protocol, func(t *testing.T) { test(t, protocol) })
	}
}

// object is arguments or a result.
type object = map[string]any

// setup says how to start a server and its client.
type setup struct {
	nodes      int // 16 if zero
	wantRepair bool
	protocol   string
	flags, env []string
	// cannotAsk is a client without elicitation; byHand one that leaves questions to the test.
	cannotAsk, byHand bool
	// unrecorded keeps no copy of stdout.
	unrecorded bool
}

// An agent is a client of a server.
type agent struct {
	t testing.TB
	*sdk.ClientSession
	cluster *clustertest.Cluster
	home    string
	// person answers a question.
	person func(question *sdk.ElicitParams) *sdk.ElicitResult

	stdout, stderr, progress termtest.Buffer
	interrupt                context.CancelFunc
	hangUp                   func() error
	exitCode                 func() int
}

func typing(answer any) func(*sdk.ElicitParams) *sdk.ElicitResult {
	return func(*sdk.ElicitParams) *sdk.ElicitResult {
		return &sdk.ElicitResult{Action: "accept", Content: object{"answer": answer}}
	}
}

func start(t testing.TB, s setup) *agent {
	t.Helper()
	a := &agent{t: t, home: t.TempDir(), person: typing("yes")}
	if s.nodes == 0 {
		s.nodes = 16
	}
	var err error
	a.cluster, err = clustertest.Start(clustertest.Options{Nodes: s.nodes, WantRepair: s.wantRepair})
	require.NoError(t, err)
	t.Cleanup(func() {
		if a.cluster != nil {
			assert.NoError(t, a.cluster.Close())
		}
	})
	s.env = append(s.env, "HOME="+a.home, "CLUSTERCTL_CONFIG="+a.cluster.ConfigDir())
	a.serve(s, func(ctx context.Context, in io.Reader, out io.Writer) int {
		return cli.Run(ctx, append([]string{"mcp", "serve"}, s.flags...), cli.Env{
			Stdin:   in,
			Stdout:  out,
			Stderr:  &a.stderr,
			Environ: s.env,
		})
	})
	return a
}

// serve connects to a server in this process. When the test ends, all that the
// server wrote must have been protocol.
func (a *agent) serve(s setup, server func(context.Context, io.Reader, io.Writer) int) {
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	ctx, interrupt := context.WithCancel(context.Background())
	code := make(chan int, 1)
	out := io.MultiWriter(&a.stdout, toClient)
	if s.unrecorded {
		out = toClient
	}
	a.interrupt = interrupt
	a.hangUp = toServer.Close
	a.exitCode = sync.OnceValue(func() int { return <-code })
	go func() {
		defer toClient.Close()
		defer requests.Close()
		code <- server(ctx, requests, out)
	}()
	a.t.Cleanup(func() {
		if code := a.exitCode(); ctx.Err() == nil {
			assert.Zero(a.t, code, a.stderr.String())
		}
		for line := range strings.Lines(a.stdout.String()) {
			assert.Equal(a.t, "2.0", decode[object](a.t, line)["jsonrpc"])
		}
	})
	a.connect(s, &sdk.IOTransport{Reader: replies, Writer: toServer})
}

func (a *agent) connect(s setup, transport sdk.Transport) {
	options := &sdk.ClientOptions{
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: s.byHand},
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			_, _ = io.WriteString(&a.progress, r.Params.Message+"\n")
		},
	}
	if !s.cannotAsk {
		options.ElicitationHandler = func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return a.person(r.Params), nil
		}
	}
	var err error
	a.ClientSession, err = sdk.NewClient(&sdk.Implementation{Name: "test"}, options).
		Connect(a.t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: s.protocol})
	require.NoError(a.t, err, a.stderr.String())
	a.t.Cleanup(func() { _ = a.Close() })
	if s.protocol != "" {
		require.Equal(a.t, s.protocol, a.InitializeResult().ProtocolVersion)
	}
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func (a *agent) call(ctx context.Context, tool string, arguments object) (*sdk.CallToolResult, error) {
	params := &sdk.CallToolParams{Name: tool, Arguments: arguments}
	params.SetProgressToken(tool)
	result, err := a.CallTool(ctx, params)
	if err == nil && len(result.Content) > 0 {
		assert.LessOrEqual(a.t, len(textOf(result)), 16<<10, "no result may be larger")
	}
	return result, err
}

// ok makes a call that must succeed, and returns its result.
func (a *agent) ok(tool string, arguments object) object {
	a.t.Helper()
	result, err := a.call(a.t.Context(), tool, arguments)
	require.NoError(a.t, err)
	require.False(a.t, result.IsError, textOf(result))
	value := decode[object](a.t, textOf(result))
	require.Equal(a.t, value, result.StructuredContent)
	return value
}

// failed makes a call that must fail, and returns its text.
func (a *agent) failed(tool string, arguments object) string {
	a.t.Helper()
	result, err := a.call(a.t.Context(), tool, arguments)
	require.NoError(a.t, err)
	require.True(a.t, result.IsError, textOf(result))
	return textOf(result)
}

func command(args ...string) object { return object{"args": args} }

// plan returns the arguments of apply_plan.
func (a *agent) plan(action, nodes string) object {
	a.t.Helper()
	return object{"id": a.ok("plan_change", object{"action": action, "nodes": nodes, "reason": "fan 2 failed"})["id"]}
}

func (a *agent) auditPath() string {
	return filepath.Join(a.home, ".local/state/clusterctl/audit.jsonl")
}

func (a *agent) audit() (records []change.Record) {
	a.t.Helper()
	text, err := os.ReadFile(a.auditPath())
	require.NoError(a.t, err)
	for line := range strings.Lines(string(text)) {
		records = append(records, decode[change.Record](a.t, line))
	}
	return records
}

// edit changes a file of the configuration.
func (a *agent) edit(file, old, replacement string) {
	a.t.Helper()
	path := filepath.Join(a.cluster.ConfigDir(), file)
	text, err := os.ReadFile(path)
	require.NoError(a.t, err)
	require.Contains(a.t, string(text), old)
	require.NoError(a.t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), old, replacement)), 0o600))
}

// override adds settings to the configuration, in place of earlier ones.
func (a *agent) override(settings string) {
	a.t.Helper()
	document := "apiVersion: clusterctl/v1alpha1\nkind: Workstation\nmetadata: {name: desk}\nspec: {overrides: {" + settings + "}}\n"
	require.NoError(a.t, os.WriteFile(filepath.Join(a.cluster.ConfigDir(), "override.yaml"), []byte(document), 0o600))
}

func (a *agent) changes() (lines []string) {
	for _, c := range a.cluster.Changes() {
		lines = append(lines, c.String())
	}
	return lines
}

func (a *agent) awaitProgress(message string) {
	a.t.Helper()
	require.Eventually(a.t, func() bool {
		return strings.Contains(a.progress.String(), message)
	}, patience, time.Millisecond, message)
}
