package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/mcp"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

type object = map[string]any

type nodesInput struct {
	Nodes string `json:"nodes"`
}

// A caller calls a tool, and returns its text and its output, which is nil for a plain error.
type caller func(tool string, arguments object) (string, object)

// serve serves a small cluster that has the further node gpu01 in memory. The user types *answer.
func serve(t *testing.T, answer *string, tools ...mcp.Tool) caller {
	t.Helper()
	demo, err := clustertest.Start(clustertest.Options{Nodes: 2})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, demo.Close()) })
	dir := demo.ConfigDir()
	server, err := mcp.New(mcp.Options{Cluster: cluster.Options{
		Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true,
		Inventory: []cluster.Node{{Name: "gpu01"}},
	}})
	require.NoError(t, err)
	require.NoError(t, server.AddTools(tools...))
	session, stop := connect(context.Background(), server, &sdk.ClientOptions{
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: object{"answer": *answer}}, nil
		},
	})
	t.Cleanup(stop)
	return func(tool string, arguments object) (string, object) {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
		require.NoError(t, err)
		output, _ := result.StructuredContent.(object)
		return result.Content[0].(*sdk.TextContent).Text, output
	}
}

func TestOwnPlanIsBehindTheGateAndTheQuestion(t *testing.T) {
	t.Parallel()
	var done, version atomic.Int32
	planWith := func(gate func(*cluster.Cluster) change.Gate) func(context.Context, *cluster.Cluster, nodesInput) (*change.Plan[int32], error) {
		return func(ctx context.Context, site *cluster.Cluster, in nodesInput) (*change.Plan[int32], error) {
			request := change.Request{Verb: "silence", Nodes: nodeset.MustParse(in.Nodes)}
			return change.Prepare(ctx, gate(site), request, func(context.Context, nodeset.Set) (change.Work[int32], error) {
				return change.Work[int32]{
					Actions: []change.Action{{Text: fmt.Sprint("version ", version.Load())}},
					Do:      func(context.Context) (int32, error) { return done.Add(1), nil },
				}, nil
			})
		}
	}
	answer := "no"
	call := serve(t, &answer,
		mcp.Plan("silence", "", planWith((*cluster.Cluster).Gate)),
		mcp.Plan("ungated", "", planWith(func(*cluster.Cluster) change.Gate { return change.Gate{} })))
	text := func(tool string, arguments object) string {
		text, _ := call(tool, arguments)
		return text
	}
	plan := func() object {
		_, output := call("silence", object{"nodes": "exe0001"})
		return object{"id": output["id"]}
	}

	assert.Contains(t, text("silence", object{"nodes": "mgmt01"}), "protected")
	assert.Contains(t, text("ungated", object{"nodes": "mgmt01"}), "the gate of this cluster")
	assert.Contains(t, text("apply_plan", plan()), "did not confirm")
	answer = "yes"
	outdated := plan()
	version.Add(1)
	assert.Contains(t, text("apply_plan", outdated), "no longer those that were shown")
	assert.Zero(t, done.Load())

	id := plan()
	assert.Contains(t, text("apply_plan", id), `{"nodes":"exe0001","outcome":"ok"}`)
	assert.Contains(t, text("apply_plan", id), "has been used")
	assert.EqualValues(t, 1, done.Load())
	assert.Contains(t, text("read_command", object{"args": []string{"history"}}), "silence")
}

func TestErrorsOfAChangeHaveNoCredentials(t *testing.T) {
	t.Parallel()
	leak := errors.New("the node said password=hunter2")
	var planFails atomic.Bool
	fail := func(ctx context.Context, site *cluster.Cluster, in nodesInput) (*change.Plan[int], error) {
		if planFails.Load() {
			return nil, leak
		}
		request := change.Request{Verb: "mount on", Nodes: nodeset.MustParse(in.Nodes)}
		return change.Prepare(ctx, site.Gate(), request, func(context.Context, nodeset.Set) (change.Work[int], error) {
			return change.Work[int]{Do: func(context.Context) (int, error) { return 0, leak }}, nil
		})
	}
	call := serve(t, new("yes"), mcp.Plan("mount", "", fail))
	for _, isRefused := range []bool{false, true} {
		_, plan := call("mount", object{"nodes": "exe0001"})
		planFails.Store(isRefused)
		text, output := call("apply_plan", object{"id": plan["id"]})
		assert.Contains(t, text, "password=[hidden]")
		assert.NotContains(t, text, "hunter2")
		assert.Equal(t, !isRefused, output["quoted"] != nil)
	}
}

func TestOwnReadIsHeldToTheRules(t *testing.T) {
	t.Parallel()
	type none struct{}
	call := serve(t, new(""),
		mcp.Read("login", "", func(context.Context, *cluster.Cluster, none) (map[string]string, error) {
			return map[string]string{"password": "hunter2", "line": "token=hunter2"}, errors.New("half failed with password=hunter2")
		}),
		mcp.Read("many", "", func(context.Context, *cluster.Cluster, none) ([]string, error) {
			return slices.Repeat([]string{"a row"}, 3000), nil
		}),
		mcp.Read("broken", "", func(context.Context, *cluster.Cluster, none) (int, error) { panic("a bug") }),
		mcp.Read("racks", "", func(_ context.Context, site *cluster.Cluster, _ none) (nodeset.Set, error) { return site.Nodes(), nil }))

	text, output := call("login", nil)
	assert.NotContains(t, text, "hunter2")
	assert.Equal(t, object{"password": "[hidden]", "line": "token=[hidden]"}, output["result"])
	assert.Equal(t, []any{"error: half failed with password=[hidden]"}, output["errors"])
	assert.NotEmpty(t, output["quoted"])

	_, first := call("many", nil)
	_, second := call("next_page", object{"cursor": first["cursor"]})
	assert.Len(t, slices.Concat(first["result"].([]any), second["result"].([]any)), 3000)

	text, _ = call("broken", nil)
	assert.Contains(t, text, "a bug")
	text, _ = call("racks", nil)
	assert.Contains(t, text, "gpu01")
	text, _ = call("read_command", object{"args": []string{"node", "list", "-o", "nodeset"}})
	assert.Contains(t, text, "gpu01", "the built-in tools have the inventory from memory")
	_, output = call("read_command", object{"args": []string{"config", "validate"}})
	assert.Equal(t, 0.0, output["exitCode"])
}

func TestMistakesAreRefused(t *testing.T) {
	t.Parallel()
	_, err := mcp.New(mcp.Options{Cluster: cluster.Options{Force: true}})
	require.ErrorContains(t, err, "Force")
	server, err := mcp.New(mcp.Options{})
	require.NoError(t, err)

	read := func(context.Context, *cluster.Cluster, nodesInput) (int, error) { return 0, nil }
	assert.ErrorContains(t, server.AddTools(mcp.Read("apply_plan", "", read)), "already")
	assert.ErrorContains(t, server.AddTools(mcp.Read("a", "", read), mcp.Read("a", "", read)), "already")
	assert.ErrorContains(t, server.AddTools(mcp.Read("a b", "", read)), "no name for a tool")
	assert.ErrorContains(t, server.AddTools(mcp.Tool{}), "no name for a tool")
	assert.ErrorContains(t, server.AddTools(mcp.Read("a", "", func(context.Context, *cluster.Cluster, string) (int, error) {
		return 0, nil
	})), "must be a struct")
	assert.NoError(t, server.AddTools(mcp.Read("a", "", read)), "a refused call has added nothing")
}
