package cli_test

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// paneArguments makes the test's own binary act as clusterctl, which saves building one.
const paneArguments = "CLUSTERCTL_TEST_PANE"

// A pane is clusterctl in a tmux server of its own.
type pane struct {
	t      *testing.T
	socket string
}

func (p pane) tmux(args ...string) string {
	out, err := exec.Command("tmux", append([]string{"-S", p.socket, "-f", os.DevNull}, args...)...).CombinedOutput()
	require.NoError(p.t, err, "%s", out)
	return string(out)
}

func openPane(o operator, columns, rows, arguments string) pane {
	p := pane{t: o.t, socket: filepath.Join(o.t.TempDir(), "tmux")}
	binary, err := os.Executable()
	require.NoError(o.t, err)
	words := append([]string{"env", "-i", "TERM=tmux", paneArguments + "=" + arguments}, o.env...)
	line := transport.Quote(append(words, binary, "-test.run=^TestLabMapAndWatchInTmux$")...)
	p.tmux("start-server", ";", "set", "-g", "status", "off", ";",
		"new-session", "-d", "-x", columns, "-y", rows, "trap : INT; "+line+`; echo "exit $?"; cat`)
	o.t.Cleanup(func() { p.tmux("kill-server") })
	return p
}

// await returns the screen once it matches the pattern.
func (p pane) await(pattern string) (screen string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(t *assert.CollectT) {
		screen = p.tmux("capture-pane", "-p")
		assert.Regexp(t, pattern, screen)
	}, patience, 50*time.Millisecond)
	return screen
}

func TestLabMapAndWatchInTmux(t *testing.T) {
	if arguments := os.Getenv(paneArguments); arguments != "" {
		ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
		code := cli.Run(ctx, strings.Fields(arguments), cli.Env{Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ()})
		stop()
		os.Exit(code)
	}
	t.Parallel()
	lab.Require(t, "tmux")
	o, site := simulated(t, clustertest.Options{Nodes: 32})

	p := openPane(o, "80", "24", "node status @compute --map --no-checks --timeout=1m --progress=none")
	p.await(`(?m)^   r01 r02\n16 \.   \.\n(.*\n){2}13 H   \.\n(.*\n){13}H hardware-fault \(1\): exe0013\n(.*\n){2}exit 1\n`)
	assert.Regexp(t, `\x1b\[31m(\x1b\[\d+m)*H`, p.tmux("capture-pane", "-p", "-e"))

	p = openPane(o, "200", "50", "node status @compute --map --watch 100ms --no-checks --timeout=1m")
	p.await(`^\S+  31 of 32 healthy.*\n   r01 r02\n(?s:.*)No verdict has changed`)
	site.Link("exe0018").Pull()
	p.await(`(?s)\n 2 \.   L\n.*\nChanges:\n\S+  exe0018: healthy -> fabric link down[^\n]*\n\s*$`)
	p.tmux("resize-window", "-x", "80", "-y", "16")
	p.await(`^\S+  30 of 32 healthy.*\nr01 \.{12}H\.{3}  r02 \.L\.{14}\n(?s:.*)exe0018: healthy -> fabric link down[^\n]*\n\s*$`)
	p.tmux("send-keys", "C-c")
	p.await(`(?s)r02 \.L.*interrupted\nexit 130`)
	assert.Equal(t, 2, site.Host("exe0001").Connections(), "one for each of the two commands")

	p = openPane(o, "80", "24", "node status exe[0013,0018] --watch 100ms --no-checks --timeout=1m")
	p.await(`^\S+  0 of 2 healthy.*\nNODE .* VERDICT\nexe0013 .* Fan 2\nexe0018 .* fabric link down`)
	o.ok("bmc", "power", "off", "exe18", "-y")
	p.await(`\nexe0018 .* powered off\n(?s:.*)\n\S+  exe0018: [a-z-]+ -> powered off\n`)
	p.tmux("resize-window", "-x", "200", "-y", "50")
	screen := p.await(`^\S+  0 of 2 healthy(?s:.*)powered off\n\s*$`)
	assert.Equal(t, 1, strings.Count(screen, "VERDICT"), "nothing of an older frame is left")
}
