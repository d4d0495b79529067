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

// Each example is given a group that does not exist. A command that resolves it
// with -n must resolve it with --exclude too, and any other must refuse --exclude.
func TestExcludeWorksWhereverNodesDoAndIsNeverIgnored(t *testing.T) {
	site, err := clustertest.Start(clustertest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, site.Close()) })
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		home := t.TempDir()
		t.Chdir(home)
		run := func(args []string, exclude string, nodes ...string) (code int, stderr string) {
			in, err := parse(args)
			require.NoError(t, err, "%q", args)
			in.Demo, in.Config, in.Context, in.DryRun = true, nil, nil, true
			in.Exclude = strings.Fields(exclude)
			if len(nodes) > 0 {
				in.Nodes = nodes
			}
			var out, said bytes.Buffer
			s := newSession(in, Env{Stdin: strings.NewReader(""), Stdout: &out, Stderr: &said, Environ: []string{"HOME=" + home}})
			s.demo = site
			s.keepOpen = true // or the session would close the site
			code = s.run(t.Context())
			if s.opened != nil {
				require.NoError(t, s.opened.Close())
			}
			return code, said.String()
		}
		const unknown = "unknown group @absent"
		lines := slices.DeleteFunc(exampleLines(t, node), func(args []string) bool { return slices.Contains(args, "-i") && args[0] == "exec" })
		for _, args := range lines {
			code, stderr := run(args, "@absent")
			assert.Equal(t, 2, code, "%q: %s", args, stderr)
			if strings.Contains(stderr, "the nodes to exclude") {
				continue
			}
			if _, stderr = run(args, "", "@absent"); strings.Contains(stderr, unknown) {
				_, stderr = run(args, "@absent", "exe1")
				assert.Regexp(t, "the nodes to exclude.*"+unknown, stderr, "%q", args)
			}
		}
	})
	assert.Empty(t, site.Changes())
}
