package command

import (
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func eachCommand(t *testing.T, check func(t *testing.T, node *kong.Node)) {
	for _, node := range fullTree().Leaves(true) {
		t.Run(strings.Join(pathOf(node), " "), func(t *testing.T) { check(t, node) })
	}
}

// commandLines returns the arguments of each call of clusterctl in a script.
func commandLines(t *testing.T, script string) (lines [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err, script)
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "clusterctl" {
			words, err := expand.Fields(&expand.Config{
				Env: expand.FuncEnviron(func(name string) string {
					return map[string]string{"HOME": "home", "IFS": " "}[name]
				}),
				CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
					_, err := io.WriteString(w, "exe1")
					return err
				},
			}, call.Args[1:]...)
			require.NoError(t, err)
			lines = append(lines, words)
		}
		return true
	})
	return lines
}

func exampleLines(t *testing.T, node *kong.Node) [][]string {
	command, ok := node.Target.Addr().Interface().(documented)
	require.True(t, ok, "it has no example")
	lines := commandLines(t, command.Examples())
	require.NotEmpty(t, lines)
	return lines
}

func TestEveryCommandHasOneShape(t *testing.T) {
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		command := node.Target.Addr().Interface()
		_, reads := command.(reader)
		_, plans := command.(planner)
		_, interacts := command.(interactive)
		assert.Len(t, slices.DeleteFunc([]bool{reads, plans, interacts}, func(is bool) bool { return !is }), 1)
		assert.NotEmpty(t, node.Help)
	})
}

func TestALetterMeansTheSameEverywhere(t *testing.T) {
	meanings := map[rune]string{}
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		for _, flag := range slices.Concat(node.AllFlags(false)...) {
			assert.NotEmpty(t, flag.Help, flag.Name)
			// Both uses of -i are ones that sites have in their scripts.
			if flag.Short != 0 && flag.Name != "interface" {
				if meanings[flag.Short] == "" {
					meanings[flag.Short] = flag.Name
				}
				assert.Equal(t, meanings[flag.Short], flag.Name)
			}
		}
	})
}

// Every example of every command is run: a read as it stands, the rest as a dry run.
func TestReadsAndDryRunsChangeNothing(t *testing.T) {
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		for _, args := range exampleLines(t, node) {
			in, err := parse(args)
			require.NoError(t, err, "%q", args)
			_, reads := in.command().(reader)
			in.Demo = true
			in.Config = nil
			in.Context = nil
			in.Yes = true
			in.DryRun = !reads

			home := t.TempDir()
			stderr := &bytes.Buffer{}
			t.Chdir(home)
			s := newSession(in, Env{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: stderr, Environ: []string{"HOME=" + home}})
			site, err := clustertest.Start(clustertest.Options{})
			require.NoError(t, err)
			s.demo = site
			s.run(t.Context())
			assert.NotContains(t, stderr.String(), "internal error", "%q", args)
			assert.Empty(t, site.Changes(), "%q", args)
			assert.NoError(t, site.Close())
			assert.NoError(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() && !reads {
					t.Errorf("%q wrote %s", args, path)
				}
				return err
			}))
		}
	})
}
