package command

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/mcp"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// outsider is a simulated host that can be logged in to, and that the inventory lacks.
const outsider = "exe0003"

type agentSite struct {
	*clustertest.Cluster
	env Env
}

func startAgentSite(t *testing.T) agentSite {
	t.Helper()
	demo, err := clustertest.Start(clustertest.Options{Nodes: 3})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, demo.Close()) })
	path := filepath.Join(demo.ConfigDir(), "inventory.yaml")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, regexp.MustCompile(`.*"`+outsider+`".*\n`).ReplaceAll(text, nil), 0o600))
	return agentSite{demo, Env{
		Stdout:  io.Discard,
		Stderr:  io.Discard,
		Environ: []string{"HOME=" + t.TempDir(), "CLUSTERCTL_CONFIG=" + demo.ConfigDir()},
	}}
}

// A commandReply is what read_command returned. Without an ExitCode, Text is an error.
type commandReply struct {
	Text, Output string
	ExitCode     *int
}

// serve returns read_command. The cluster is confined to loopback, so that even a
// guard that fails lets nothing off this machine.
func (site agentSite) serve(t *testing.T, restricted bool) func(args ...string) commandReply {
	t.Helper()
	in, err := parse([]string{"mcp", "serve"})
	require.NoError(t, err)
	s := newSession(in, site.env)
	s.forAgent = true
	options, err := s.options()
	require.NoError(t, err)
	options.LoopbackOnly = true
	options.Restricted = restricted && options.Restricted
	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	served := make(chan error, 1)
	go func() {
		defer toClient.Close()
		served <- mcp.Serve(context.Background(), requests, toClient, mcp.Options{
			Cluster:  options,
			Commands: agentCommands{s},
			Report:   func(err error) { t.Error(err) },
		})
	}()
	client, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{
		Reader: replies,
		Writer: toServer,
	}, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = client.Close()
		assert.NoError(t, <-served)
	})
	return func(args ...string) (reply commandReply) {
		result, err := client.CallTool(t.Context(), &sdk.CallToolParams{Name: "read_command", Arguments: map[string]any{"args": args}})
		require.NoError(t, err, "%q", args)
		reply.Text = result.Content[0].(*sdk.TextContent).Text
		if result.StructuredContent != nil {
			require.NoError(t, json.Unmarshal([]byte(reply.Text), &reply))
		}
		return reply
	}
}

// lineWith returns a command line that gives one input the value, and the others
// that it needs a usual one. With no input it is the plain command.
func lineWith(node *kong.Node, input *kong.Value, value string) []string {
	usual := map[string]string{"SET": "exe1", "NODE": "exe1", "STATE": "idle", "ACCOUNT": "root", "PATH": "Systems", "RACK": "r01"}
	args := pathOf(node)
	before := slices.Index(node.Positional, input)
	takesNodes := slices.ContainsFunc(node.Positional, func(p *kong.Value) bool { return p.Name == "set" })
	switch {
	case input != nil && input.Flag != nil && input.IsBool():
		args = append(args, "--"+input.Name)
	case input != nil && input.Flag != nil:
		args = append(args, "--"+input.Name+"="+value)
	}
	for _, flag := range node.Flags {
		if flag.Required && flag.Value != input && flag.Enum != "" {
			args = append(args, "--"+flag.Name+"="+flag.EnumSlice()[0])
		}
	}
	if takesNodes && (input == nil || input.Name != "set" && input.Name != "nodes") {
		args = append(args, "--nodes=exe1")
	}
	for i, p := range node.Positional {
		if p == input {
			args = append(args, value)
		} else if p.Required || i < before {
			args = append(args, cmp.Or(usual[inputName(p)], "x"))
		}
	}
	return args
}

func TestAgentRunsEveryReadAndNothingElse(t *testing.T) {
	t.Parallel()
	site := startAgentSite(t)
	read := site.serve(t, true)
	withheld := []string{}
	for _, node := range commandsOf(fullTree()) {
		name := strings.Join(pathOf(node), " ")
		args := lineWith(node, nil, "")
		reply := read(args...)
		if isRead(node) && agentReads[name].withheld != "" {
			withheld = append(withheld, name)
		}
		if !isRead(node) || agentReads[name].withheld != "" {
			replies := []commandReply{
				reply,
				read(append(args, "-y")...),
				read(append(args, "--help")...),
				read(append(args, "--", "true")...),
			}
			for _, reply := range replies {
				assert.Regexp(t, "^error: refused: "+name+" is not ", reply.Text)
			}
			continue
		}
		var stdout, stderr strings.Builder
		code := Run(t.Context(), args, Env{Stdout: &stdout, Stderr: &stderr, Environ: site.env.Environ})
		if reply.ExitCode == nil { // the site lacks something, and the operator is told the same
			assert.Contains(t, stderr.String(), strings.TrimPrefix(reply.Text, "error: "), name)
		} else {
			assert.Equal(t, code, *reply.ExitCode, "%s: %s", name, reply.Text)
			assert.Equal(t, stdout.Len() > 0, reply.Output != "", "%s: %s", name, reply.Text)
		}
		assert.Contains(t, read(append(pathOf(node), "--help")...).Output, "Usage: clusterctl "+name)
	}
	assert.Subset(t, []string{"help", "completion", "config import ansible", "config import csv", "config import genders", "node wait"}, withheld)
	assert.Empty(t, site.Changes())
}

func TestAgentReachesNoOtherHostAndNoFile(t *testing.T) {
	t.Parallel()
	site := startAgentSite(t)
	dir := t.TempDir()
	const content = "canary17"
	existing := filepath.Join(dir, "nodes")
	missing := filepath.Join(dir, "new")
	require.NoError(t, os.WriteFile(existing, []byte("node\n"+content+"\n"), 0o600))
	host := site.Host(outsider)
	bmc := site.BMC(outsider)
	probes := []string{
		outsider, "exe1," + outsider, "@slurm:main", host.Addr(),
		"https://" + bmc.Addr() + "/redfish/v1", "//" + bmc.Addr(), existing, missing, "-",
	}

	read := site.serve(t, true)
	root := fullTree()
	for _, node := range commandsOf(root) {
		rule, listed := agentReads[strings.Join(pathOf(node), " ")]
		if !listed {
			continue
		}
		// The other global flags mean the same to every command, so one stands for all.
		globals := slices.DeleteFunc(inputsOf(root), func(v *kong.Value) bool {
			return node.Name != "hardware" && v.Name != "nodes"
		})
		for _, input := range slices.Concat(inputsOf(node), globals) {
			values := probes
			if input.IsBool() || input.Name == "output" || !rule.allows(input) {
				values = []string{existing}
			}
			for _, value := range values {
				args := lineWith(node, input, value)
				reply := read(args...)
				assert.NotContains(t, reply.Text, content, "%q", args)
				require.Zero(t, host.Connections()+bmc.Stats().Connections, "%q", args)
				if !rule.allows(input) { // or its value is, which is checked first
					assert.Regexp(t, `^error: (refused: .* not for an agent|--fanout: )`, reply.Text, "%q", args)
				}
			}
		}
	}
	assert.NoFileExists(t, missing)
	assert.Empty(t, site.Changes())

	site.serve(t, false)("node", "hardware", outsider)
	assert.Positive(t, host.Connections(), "without the restriction, the host would have been reached")
}

func TestAgentOnlyShortensTimeouts(t *testing.T) {
	rule := agentRule{allow: "--timeout"}
	for given, allowed := range map[string]bool{"30s": true, "10m": true, "11m": false, "none": false} {
		in, err := parse([]string{"exec", "--timeout", given, "--", "true"})
		require.NoError(t, err)
		assert.Equal(t, allowed, rule.permit(in.given[0], 10*time.Minute) == nil, given)
	}
}
