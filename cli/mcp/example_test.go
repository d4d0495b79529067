package mcp_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"path/filepath"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clusterctl/clusterctl/cli/mcp"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// A server with a tool of its own. A real program gives Serve os.Stdin and os.Stdout.
func Example() {
	ctx := context.Background()
	demo, err := clustertest.Start(clustertest.Options{Nodes: 20})
	if err != nil {
		log.Panic(err)
	}
	defer demo.Close()
	dir := demo.ConfigDir()
	server, err := mcp.New(mcp.Options{
		Cluster: cluster.Options{Paths: []string{dir}, StateDir: filepath.Join(dir, "state"), LoopbackOnly: true},
	})
	if err != nil {
		log.Panic(err)
	}

	type query struct {
		Node string `json:"node" jsonschema:"A node's name"`
	}
	rackOf := func(_ context.Context, site *cluster.Cluster, in query) (string, error) {
		node, found := site.Node(in.Node)
		if !found {
			return "", fmt.Errorf("there is no node %q", in.Node)
		}
		return node.Rack, nil
	}
	if err := server.AddTools(mcp.Read("rack_of", "The rack that a node is in.", rackOf)); err != nil {
		log.Panic(err)
	}

	session, stop := connect(ctx, server, nil)
	defer stop()
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "rack_of", Arguments: query{Node: "exe0017"}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.StructuredContent.(map[string]any)["result"])
	// Output: r02
}

// connect stands for an agent's client.
func connect(ctx context.Context, server *mcp.Server, options *sdk.ClientOptions) (_ *sdk.ClientSession, stop func()) {
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	served := make(chan error, 1)
	go func() {
		defer toClient.Close()
		defer requests.Close()
		served <- server.Serve(ctx, requests, toClient)
	}()
	client := sdk.NewClient(&sdk.Implementation{Name: "example"}, options)
	session, err := client.Connect(ctx, &sdk.IOTransport{Reader: replies, Writer: toServer}, nil)
	if err != nil {
		log.Panic(err, <-served)
	}
	return session, func() {
		_ = session.Close()
		if err := <-served; err != nil {
			log.Panic(err)
		}
	}
}
