package mcp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

const binaryVariable = "CLUSTERCTL_TEST_BINARY"

func TestLabBinaryDrainsARealNode(t *testing.T) {
	lab.Require(t, "go")
	if os.Getenv(binaryVariable) == "" { // the lab has another home, and no network
		binary := filepath.Join(t.TempDir(), "clusterctl")
		output, err := exec.Command("go", "build", "-o", binary, "../../clusterctl").CombinedOutput()
		require.NoError(t, err, "%s", output)
		t.Setenv(binaryVariable, binary)
	}
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	onBothProtocols(t, func(t *testing.T, protocol string) {
		sinfo := func() string {
			output, err := exec.Command("sinfo", "-h", "-p", "main", "-n", "exe0002", "-o", "%T %E").CombinedOutput()
			require.NoError(t, err, "%s", output)
			return strings.TrimSpace(string(output))
		}
		a := &agent{t: t, home: t.TempDir()}
		server := exec.Command(os.Getenv(binaryVariable), "mcp", "serve")
		server.Env = []string{"HOME=" + a.home, "PATH=" + os.Getenv("PATH"), "CLUSTERCTL_CONFIG=" + os.Getenv("CLUSTERCTL_CONFIG")}
		server.Stderr = &a.stderr
		a.connect(setup{protocol: protocol}, &sdk.CommandTransport{Command: server, TerminateDuration: patience})

		node := a.ok("describe_nodes", object{"nodes": "exe2"})["nodes"].([]any)[0].(object)
		assert.Equal(t, "exe0002", node["inventory"].(object)["node"])
		assert.Equal(t, "idle", node["slurm"].(object)["baseState"])
		for _, what := range []string{"nodes", "queue", "history", "partitions", "summary"} {
			assert.Contains(t, a.ok("query_slurm", object{"what": what}), what)
		}

		questions := 0
		a.person = func(q *sdk.ElicitParams) *sdk.ElicitResult {
			questions++
			assert.Contains(t, q.Message, "About to drain 1 host: exe0002")
			assert.NotContains(t, sinfo(), "drain")
			return typing([]string{"no", "yes"}[questions-1])(q)
		}
		a.failed("apply_plan", a.plan("drain", "exe2"))
		a.ok("apply_plan", a.plan("drain", "exe2"))
		assert.Equal(t, 2, questions)
		assert.Regexp(t, `^drained\*? fan 2 failed$`, sinfo())

		a.person = typing("yes")
		a.ok("apply_plan", a.plan("resume", "exe2"))
		assert.NotContains(t, sinfo(), "drain")
		require.NoError(t, a.Close(), "it ends by itself when its stdin does")
		assert.Empty(t, a.stderr.String())
	})
}
