package command

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// downtime matches the changes of a simulated cluster that take a node down.
var downtime = regexp.MustCompile(`^\S+ (reboot|reinstall.*|bmc reset \S+ (Force(Off|Restart)|Graceful\w+|PowerCycle)|outlet .* (off|reboot))$`)

// harmfulUses are for the commands that can take a node down, although no example does.
var harmfulUses = map[string][][]string{
	"exec": {{"exec", "exe1", "--root", "--", "reboot"}},
}

// guardedInCase are the commands that have the guard's flags, although they take no simulated node down.
var guardedInCase = []string{"bmc redfish patch", "bmc redfish delete"}

// downtimeOf runs a command for real, on a cluster whose Slurm cannot rule out jobs on any
// node. It returns the changes that took a node down.
func downtimeOf(t *testing.T, args []string) (changes []string) {
	args = slices.Clone(args)
	if i := slices.Index(args, "--stagger"); i >= 0 {
		args[i+1] = "0s"
	}
	in, err := parse(args)
	require.NoError(t, err, "%q", args)
	in.Demo = true
	in.Config = nil
	in.Context = nil
	in.Yes = true
	in.DryRun = false
	in.Set = append(in.Set, "safety.powerOnStagger=0s")

	site, err := clustertest.Start(clustertest.Options{Nodes: 16})
	require.NoError(t, err)
	defer func() { assert.NoError(t, site.Close()) }()
	site.Host("login01").Install("squeue", func(context.Context, clustertest.Call) int { return 1 })

	home := t.TempDir()
	t.Chdir(home)
	s := newSession(in, Env{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard, Environ: []string{"HOME=" + home}})
	s.demo = site
	s.run(t.Context())
	for _, change := range site.Changes() {
		if downtime.MatchString(change.String()) {
			changes = append(changes, change.String())
		}
	}
	return changes
}

// A command that does not ask the guard fails here as soon as its example takes a node down.
func TestEveryCommandThatCanTakeANodeDownIsGuarded(t *testing.T) {
	eachCommand(t, func(t *testing.T, node *kong.Node) {
		path := pathOf(node)
		if !isChange(node) || path[0] == "tunnel" { // a tunnel would outlive the test
			return
		}
		uses := append(harmfulUses[strings.Join(path, " ")], exampleLines(t, node)...)
		for _, args := range uses {
			if !slices.Contains(args, "--lose-jobs") {
				assert.Empty(t, downtimeOf(t, args), "%q", args)
			}
		}

		// The other way round shows that it was the guard which stopped the command.
		hasFlag := slices.ContainsFunc(node.Flags, func(f *kong.Flag) bool { return f.Name == "lose-jobs" })
		if hasFlag && node.Name != "on" && !slices.Contains(guardedInCase, strings.Join(path, " ")) {
			unguarded := slices.Insert(slices.Clone(uses[0]), len(path), "--lose-jobs")
			assert.NotEmpty(t, downtimeOf(t, unguarded), "the first example must take a node down: %q", unguarded)
		}
	})
}
