package display_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/display"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// asProgram is the argument with which the test binary runs showOwnWork.
const asProgram = "as-program"

// showOwnWork is a program that fails on n2, and waits on n3 for a line or the end of stdin.
func showOwnWork() {
	ctx, shown := display.Show(context.Background(), "nightly")
	defer shown.Close()
	work := func(_ context.Context, node string) (bool, error) {
		switch node {
		case "n2":
			return false, errors.New("too hot")
		case "n3":
			_, _ = fmt.Scanln()
		}
		return true, nil
	}
	results := fanout.Map(ctx, nodeset.MustParse("n[1-4]"), fanout.Options{Name: "measure"}, work)
	fmt.Fprintln(shown.Stdout(), "failed:", results.Failed())
}

func TestStartNeedsNoEnvironment(t *testing.T) {
	var log termtest.Buffer
	shown := display.Start(t.Context(), display.Plain, display.Streams{Stdout: &log, Stderr: &log})
	fail := func(context.Context, string) (bool, error) { return false, errors.New("too hot") }
	fanout.Map(progress.With(t.Context(), shown.Listen), nodeset.MustParse("n1"), fanout.Options{Name: "measure"}, fail)
	shown.Close()
	assert.Contains(t, log.String(), "too hot")
}

func TestShowInAnotherProgram(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	terminal := termtest.New(t, 80, 24)
	cmd := s.start(terminal.TTY, os.Args[0], asProgram)
	terminal.Await(`(?s)nightly.*measure .* 3/4 .*✗ n2  too hot.*▸ n3`)
	terminal.Type("\n")
	assert.Equal(t, 0, exitOf(cmd))
	terminal.Await("failed: n2")
	assert.NotRegexp(t, remnant, terminal.Screen())

	cmd = exec.CommandContext(t.Context(), os.Args[0], asProgram)
	cmd.Env = s.env
	output, err := cmd.CombinedOutput()
	require.NoError(t, err)
	assert.Regexp(t, `(?m)^\[ *\S+\] .*n2.*too hot`, string(output))
	assert.NotContains(t, string(output), "\x1b")
}
