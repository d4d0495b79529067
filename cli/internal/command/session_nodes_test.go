package command

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// exampleRunner runs the examples of commands as dry runs on one simulated site.
type exampleRunner struct {
	site *clustertest.Cluster
}

func newExampleRunner(t *testing.T) exampleRunner {
	site, err := clustertest.Start(clustertest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Empty(t, site.Changes())
		assert.NoError(t, site.Close())
	})
	return exampleRunner{site: site}
}

// lines returns the examples of a command, without exec -i, which would wait for input.
func (exampleRunner) lines(t *testing.T, node *kong.Node) [][]string {
	return slices.DeleteFunc(exampleLines(t, node), func(args []string) bool {
		return args[0] == "exec" && slices.Contains(args, "-i")
	})
}

// run runs a line with another --exclude and, unless nodes is empty, another -n.
func (r exampleRunner) run(t *testing.T, args []string, exclude, nodes string) (code int, stderr string) {
	in, err := parse(args)
	require.NoError(t, err, "%q", args)
	in.Demo = true
	in.DryRun = true
	in.Config = nil
	in.Context = nil
	in.Exclude = strings.Fields(exclude)
	if nodes != "" {
		in.Nodes = []string{nodes}
	}
	var said bytes.Buffer
	env := Env{Stderr: &said, Environ: []string{"HOME=" + t.TempDir()}}
	s := newSession(in, env.withStreams())
	s.demo = r.site
	s.keepOpen = true // or the session would close the site
	code = s.run(t.Context())
	if s.opened != nil {
		require.NoError(t, s.opened.Close())
	}
	return code, said.String()
}

// Each example is given a group that does not exist. A command that resolves it
// with -n must resolve it with --exclude too, and any other must refuse --exclude.
func TestExcludeWorksWhereverNodesDoAndIsNeverIgnored(t *testing.T) {
	examples := newExampleRunner(t)
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		t.Chdir(t.TempDir())
		const unknown = "unknown group @absent"
		for _, args := range examples.lines(t, node) {
			code, stderr := examples.run(t, args, "@absent", "")
			assert.Equal(t, 2, code, "%q: %s", args, stderr)
			if strings.Contains(stderr, "the nodes to exclude") {
				continue
			}
			_, stderr = examples.run(t, args, "", "@absent")
			if strings.Contains(stderr, unknown) {
				_, stderr = examples.run(t, args, "@absent", "exe1")
				assert.Regexp(t, "the nodes to exclude.*"+unknown, stderr, "%q", args)
			}
		}
	})
}

// A command either resolves -n, and so finds that the group does not exist, or refuses -n.
func TestNoCommandIgnoresNodes(t *testing.T) {
	examples := newExampleRunner(t)
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		t.Chdir(t.TempDir())
		for _, args := range examples.lines(t, node) {
			code, stderr := examples.run(t, args, "", "@absent")
			assert.Equal(t, 2, code, "%q: %s", args, stderr)
		}
	})
	for _, line := range []string{"pdu list -o nodeset", "pdu status r01", "dhcp check", "boot sync", "boot shell"} {
		_, stderr := examples.run(t, strings.Fields(line), "", "exe1")
		assert.Contains(t, stderr, "takes no nodes; leave out -n", line)
	}
}
