package mcp_test

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
)

// startDemo connects to clusterctl --demo mcp serve.
func startDemo(t *testing.T) *agent {
	a := &agent{t: t, home: t.TempDir()}
	a.serve(setup{}, func(ctx context.Context, in io.Reader, out io.Writer) int {
		env := cli.Env{Stdin: in, Stdout: out, Stderr: &a.stderr, Environ: []string{"HOME=" + a.home}}
		return cli.Run(ctx, []string{"--demo", "mcp", "serve"}, env)
	})
	return a
}

// Each question is answered with the commands that the description of read_command names for it.
func TestDemoAnswersInThreeCalls(t *testing.T) {
	t.Parallel()
	a := startDemo(t)
	read := func(args ...string) any { return a.ok("read_command", command(args...))["output"] }

	t.Run("why is this job waiting", func(t *testing.T) {
		var id string
		for _, job := range a.ok("query_slurm", object{"what": "queue", "state": "pending"})["queue"].([]any) {
			if job.(object)["name"] == "ice-sheet" {
				id = job.(object)["id"].(string)
			}
		}
		require.NotEmpty(t, id)
		answer := read("slurm", "job", "show", id)
		assert.Regexp(t, `Why +a node that it needs is drained`, answer)
		assert.Regexp(t, `Unusable +exe0060 \(idle\+drain\): DIMM B2 has ECC errors`, answer)
	})
	t.Run("which nodes run an old kernel", func(t *testing.T) {
		answer := read("node", "facts", "@compute", "kernel")
		assert.Regexp(t, `5\.14\.0-427\S+ +exe\[0001-0041,0043-0064\]\n`, answer)
		assert.Regexp(t, `5\.14\.0-362\S+ +exe0042\n`, answer)
	})
	t.Run("what is wrong with this GPU node", func(t *testing.T) {
		answer := read("node", "status", "exe63", "-r")
		assert.Contains(t, answer, "Xid 79 (fallen off the bus) on GPU 0000:ca:00")
		assert.Contains(t, answer, "remedy: reboot")
	})
	t.Run("who drained this node, and why", func(t *testing.T) {
		assert.Regexp(t, `exe0060 +slurm +drain +still +root +DIMM B2 has ECC errors`, read("node", "history", "exe60"))
	})
}
