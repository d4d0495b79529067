package main

import (
	"context"
	"io"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestTheSitesOwnToolsReadAndPlan(t *testing.T) {
	simulated, err := clustertest.Start(clustertest.Options{Nodes: 16})
	require.NoError(t, err)
	defer simulated.Close()
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	served := make(chan error, 1)
	go func() {
		defer toClient.Close()
		served <- serve(t.Context(), simulated.ConfigDir(), requests, toClient)
	}()

	var question string
	agree := func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		question = r.Params.Message
		return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"answer": "yes"}}, nil
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{ElicitationHandler: agree})
	session, err := client.Connect(t.Context(), &sdk.IOTransport{Reader: replies, Writer: toServer}, nil)
	require.NoError(t, err)
	call := func(tool string, arguments map[string]any) map[string]any {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
		require.NoError(t, err)
		output, _ := result.StructuredContent.(map[string]any)
		return output
	}

	assert.Equal(t, []any{map[string]any{"node": "exe0013", "subject": "Fan 2 is ordered"}},
		call("open_tickets", map[string]any{"nodes": "@compute"})["result"])
	assert.Nil(t, call("restart_service", map[string]any{"nodes": "exe1", "service": "sshd"}))
	plan := call("restart_service", map[string]any{"nodes": "exe1", "service": "slurmd"})
	assert.Empty(t, simulated.Changes())

	call("apply_plan", map[string]any{"id": plan["id"]})
	assert.Contains(t, question, "systemctl restart slurmd")
	assert.Equal(t, []clustertest.Change{{Host: "exe0001", Kind: clustertest.ServiceRestarted, Object: "slurmd"}}, simulated.Changes())
	_ = session.Close()
	assert.NoError(t, <-served)
}
