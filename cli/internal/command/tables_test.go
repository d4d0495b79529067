package command

import (
	"bytes"
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// smallCall returns a command's line for two nodes, or else its first example.
func smallCall(t *testing.T, node *kong.Node) []string {
	needsMore := slices.ContainsFunc(node.Positional, func(argument *kong.Positional) bool { return argument.Required })
	if hasArgument(node, "set") && !needsMore {
		return append(pathOf(node), "-n", "exe[1-2]")
	}
	return exampleLines(t, node)[0]
}

// Every read is run with -b, and every change is planned with -o csv.
func TestEveryTableFoldsAndHasCSV(t *testing.T) {
	site, err := clustertest.Start(clustertest.Options{})
	require.NoError(t, err)
	defer site.Close()
	t.Chdir(t.TempDir())
	home := t.TempDir()
	header := regexp.MustCompile(`(?m)^[A-Z]{2,}  +[A-Z][A-Z /()-]+$`)
	changesWithoutTable := []string{"exec", "boot sync", "config ", "slurm account", "slurm user", "slurm reservation"}
	folded := 0

	eachCommand(t, func(t *testing.T, node *kong.Node) {
		in, err := parse(smallCall(t, node))
		if _, interacts := commandOf(node).(interactive); interacts || err != nil {
			return
		}
		_, reads := in.command().(reader)
		in.Demo, in.Config, in.Context, in.Dedup, in.DryRun = true, nil, nil, true, !reads
		s := newSession(in, Env{Environ: []string{"HOME=" + home}}.withStreams())
		s.demo = site
		s.format, _ = render.ParseFormat("csv")
		result, err := s.dispatch(t.Context(), func(render.Result) {})
		if errors.Is(err, render.ErrNoTable) {
			isListed := func(prefix string) bool { return strings.HasPrefix(s.name(), prefix) }
			assert.True(t, slices.ContainsFunc(changesWithoutTable, isListed), "see showsAsTable")
			return
		}

		show := func(output string) (string, error) {
			var stdout, stderr bytes.Buffer
			format, _ := render.ParseFormat(output)
			err := render.New(format, render.Output{Stdout: &stdout, Stderr: &stderr}).Finish(t.Context(), result)
			return stdout.String(), err
		}
		text, _ := show("wide")
		sheet, err := show("csv")
		if header.MatchString(text) {
			require.NoError(t, err, text)
		}
		records, err := csv.NewReader(strings.NewReader(sheet)).ReadAll()
		require.NoError(t, err)
		if len(records) == 0 {
			return
		}
		assert.NotContains(t, records[0], "NODE", "a table of nodes is not folded")
		// A table of nodes under another header would be left out without a sign.
		if list, _ := show("jq=.[0].node?"); strings.HasPrefix(list, "exe") {
			assert.Contains(t, records[0], "NODES")
			folded++
		}
	})
	assert.Greater(t, folded, 20)
	assert.Empty(t, site.Changes())
}

func TestCSVIsRefusedBeforeAChange(t *testing.T) {
	for _, line := range []string{"exec exe1 -o csv -- true", "slurm account add new -y -o csv", "login -o csv", "boot sync -y -o csv"} {
		site, err := clustertest.Start(clustertest.Options{})
		require.NoError(t, err)
		in, err := parse(strings.Fields("--demo " + line))
		require.NoError(t, err)
		var stderr bytes.Buffer
		s := newSession(in, Env{Stderr: &stderr, Environ: []string{"HOME=" + t.TempDir()}}.withStreams())
		s.demo = site
		assert.Equal(t, 2, s.run(t.Context()), line)
		assert.Contains(t, stderr.String(), "-o csv is for tables", line)
		assert.Empty(t, site.Changes(), line)
		require.NoError(t, site.Close())
	}
}
