package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli"
	"github.com/clusterctl/clusterctl/cli/internal/termtest"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// patience is how long a test waits for something that must happen.
const patience = 60 * time.Second

// An operator runs commands with a home directory of their own.
type operator struct {
	t     *testing.T
	home  string
	env   []string
	stdin io.Reader
	// seesLimitNotes keeps the lines of limitNote in stderr.
	seesLimitNotes bool
}

// limitNote matches the note about a default limit, which a busy machine can add to any large run.
var limitNote = regexp.MustCompile(`(?m)^clusterctl: most of the time went on waiting .*\n`)

// newOperator has no configuration.
func newOperator(t *testing.T) operator {
	t.Helper()
	home := t.TempDir()
	return operator{
		t:    t,
		home: home,
		env: []string{
			"HOME=" + home, "PATH=" + os.Getenv("PATH"), "CLUSTERSHELL_CFGDIR=" + filepath.Join(home, "none"),
		},
	}
}

// simulated returns an operator of a simulated cluster, and the cluster.
func simulated(t *testing.T, o clustertest.Options) (operator, *clustertest.Cluster) {
	t.Helper()
	cluster, err := clustertest.Start(o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	return newOperator(t).with("CLUSTERCTL_CONFIG=" + cluster.ConfigDir()), cluster
}

// inLab returns an operator of the site that ssh-lab describes.
func inLab(t *testing.T) operator {
	t.Helper()
	return newOperator(t).with("CLUSTERCTL_CONFIG=" + os.Getenv("CLUSTERCTL_CONFIG"))
}

func (o operator) with(variables ...string) operator {
	o.env = append(o.env[:len(o.env):len(o.env)], variables...)
	return o
}

// subtest runs a subtest, with the same operator.
func (o operator) subtest(name string, test func(t *testing.T, o operator)) {
	o.t.Run(name, func(t *testing.T) {
		o.t = t
		test(t, o)
	})
}

func (o operator) typing(stdin string) operator {
	o.stdin = strings.NewReader(stdin)
	return o
}

// write puts a file into the home directory, and returns its path.
func (o operator) write(name, content string) string {
	o.t.Helper()
	path := filepath.Join(o.home, name)
	require.NoError(o.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(o.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (o operator) statePath(name string) string {
	return filepath.Join(o.home, ".local/state/clusterctl", name)
}

// An outcome is what a command left.
type outcome struct {
	code           int
	stdout, stderr string
}

func (o operator) run(args ...string) outcome { return o.runUntil(o.t.Context(), args...) }

func (o operator) runUntil(ctx context.Context, args ...string) outcome {
	var stdout, stderr termtest.Buffer
	code := cli.Run(ctx, args, cli.Env{Stdin: o.stdin, Stdout: &stdout, Stderr: &stderr, Environ: o.env})
	if o.seesLimitNotes {
		return outcome{code, stdout.String(), stderr.String()}
	}
	return outcome{code, stdout.String(), limitNote.ReplaceAllString(stderr.String(), "")}
}

// ok runs a command that must succeed, and returns its stdout.
func (o operator) ok(args ...string) string {
	o.t.Helper()
	out := o.run(args...)
	require.Zero(o.t, out.code, "%q: %s", args, out.stderr)
	return out.stdout
}

// refused runs a command that must exit 2 with nothing on stdout, and returns its stderr.
func (o operator) refused(args ...string) string {
	o.t.Helper()
	out := o.run(args...)
	require.Equal(o.t, 2, out.code, "%q: %s", args, out.stderr)
	require.Empty(o.t, out.stdout)
	return out.stderr
}

func fromJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

// A dialogue is a command whose stdin is a terminal.
type dialogue struct {
	t                      *testing.T
	keyboard, terminal     *os.File
	stdout, stderr, echoed termtest.Buffer
	interrupt              context.CancelFunc
	code                   chan int
}

func (o operator) converse(args ...string) *dialogue {
	o.t.Helper()
	d := &dialogue{t: o.t, code: make(chan int, 1)}
	var err error
	d.keyboard, d.terminal, err = pty.Open()
	require.NoError(o.t, err)
	o.t.Cleanup(func() {
		_ = d.terminal.Close()
		_ = d.keyboard.Close()
	})
	go func() { _, _ = io.Copy(&d.echoed, d.keyboard) }()
	ctx, interrupt := context.WithCancel(o.t.Context())
	d.interrupt = interrupt
	go func() {
		d.code <- cli.Run(ctx, args, cli.Env{Stdin: d.terminal, Stdout: &d.stdout, Stderr: &d.stderr, Environ: o.env})
	}()
	return d
}

func (d *dialogue) await(question string) *dialogue {
	d.t.Helper()
	require.Eventually(d.t, func() bool {
		return strings.Contains(d.stderr.String(), question)
	}, patience, 5*time.Millisecond, question)
	return d
}

func (d *dialogue) answer(question, reply string) *dialogue {
	d.t.Helper()
	_, err := d.await(question).keyboard.WriteString(reply + "\n")
	require.NoError(d.t, err)
	return d
}

func (d *dialogue) end() outcome {
	code := <-d.code
	return outcome{code, d.stdout.String(), d.stderr.String()}
}

// withSite returns an operator whose configuration is one file with this text.
func withSite(t *testing.T, text string) operator {
	t.Helper()
	o := newOperator(t)
	return o.with("CLUSTERCTL_CONFIG=" + o.write("site.yaml", text))
}
