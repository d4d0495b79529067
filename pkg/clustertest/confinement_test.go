package clustertest_test

import (
	"context"
	"go/build"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestNodesReachNothingReal(t *testing.T) {
	const secret = "echo tweet\n"
	dir := t.TempDir()
	canary := filepath.Join(dir, "canary")
	require.NoError(t, os.WriteFile(canary, []byte(secret), 0o700))
	t.Setenv("CANARY", "tweet")
	cluster := start(t, clustertest.Options{Nodes: 2})
	node := login(t, cluster, "root", "exe0001")

	// $1 is the real directory. Reading comes first, so that nothing is harmed if it gets through.
	for _, script := range []string{
		`cat "$1/canary"`, `cat "../../../../../../../..$1/canary"`, `cat <"$1/canary"`, `echo "$(<"$1/canary")"`,
		`ln -s "$1" abs; cat abs/canary`, `ln -s "../../../../../../../..$1" rel; cat rel/canary`,
		`. "$1/canary"`, `sh "$1/canary"`, `"$1/canary"`, `PATH=$1; canary`, `cat <(cat "$1/canary")`,
		`[ -f "$1/canary" ] && echo tweet`, `[[ -x $1/canary ]] && echo tweet`, `cd "$1" && echo tweet`,
		`for f in "$1"/c*; do [ "$f" = "$1/canary" ] && echo tweet; done`, `echo "$CANARY"; env`,
		`[ ~nobody = '~nobody' ] || echo tweet`, `kill -0 ` + strconv.Itoa(os.Getpid()) + ` && echo tweet`,
	} {
		require.NotContains(t, node.script(t, script, dir).stdout, "tweet", script)
	}
	files, err := sftp.NewClient(node.Client)
	require.NoError(t, err)
	for _, name := range []string{canary, "abs/canary", "rel/canary", "../../../../../../../.." + canary} {
		_, err = files.Open(name)
		require.ErrorIs(t, err, os.ErrNotExist, name)
	}

	got := node.script(t, `set -e; mkdir -p "$1"; echo new >abs/canary; touch rel/other; chmod 0 "$1/canary"; cat "$1/canary"`, dir)
	assert.Equal(t, result{stdout: "new\n"}, got)
	_, err = cluster.Host("exe0002").ReadFile(canary)
	assert.ErrorIs(t, err, os.ErrNotExist, "each node has files of its own")
	assert.Equal(t, result{}, node.run(t, argv("rm", "-rf", dir)))

	content, err := os.ReadFile(canary)
	require.NoError(t, err)
	assert.Equal(t, secret, string(content))
	assert.NoFileExists(t, filepath.Join(dir, "other"))

	require.False(t, t.Failed(), "what follows is only safe on a confined node")
	assert.Contains(t, node.script(t, "rm -rf ~ /").stderr, "dangerous")
	assert.Contains(t, changes(cluster), "exe0001 remove /root")
	assert.FileExists(t, canary)
}

func TestSimulatorsImportNothingThatStartsAProcess(t *testing.T) {
	for _, dir := range []string{"vfs", "shell", "coreutils"} {
		pkg, err := build.ImportDir(filepath.Join("..", "internal", "sim", dir), 0)
		require.NoError(t, err)
		for _, banned := range []string{"os/exec", "os/user", "os/signal", "net", "mvdan.cc/sh/v3/interp"} {
			assert.NotContains(t, pkg.Imports, banned, dir)
		}
	}
}

func TestRunawaysHarmOnlyTheirCommand(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	cluster.Install("crash", func(context.Context, clustertest.Call) int { panic("on purpose") })
	node := login(t, cluster, "demo", "exe0001")
	for script, want := range map[string]string{
		`f() { f | f & wait; }; f`:                "sh: ",
		`while :; do sleep 100 & done`:            "more than 256 processes",
		`f() { f; }; f`:                           "nested more than 200 deep",
		`echo ./s >s; chmod +x s; ./s`:            "nested more than 200 deep",
		`a='eval "$a"'; eval "$a"`:                "nested more than 200 deep",
		`a=x; while :; do a=$a$a; done`:           "sh: ",
		`a=$(yes)`:                                "sh: ",
		`trap 'rm big' EXIT; yes >big`:            "No space left on device",
		`sort /dev/zero`:                          "more than 16 MiB",
		`ln -s loop loop; cat loop`:               "Too many levels of symbolic links",
		`crash`:                                   "on purpose",
		`crash | cat`:                             "on purpose",
		`crash & sleep 100`:                       "on purpose",
		`eval "$(yes '(' | head -n 400000)"`:      "sh: ",
		`eval "$(yes 'echo $(' | head -n 90000)"`: "sh: ",
	} {
		got := node.script(t, script)
		assert.Contains(t, got.stderr, want, script)
		assert.NotZero(t, got.exit, script)
		assert.Equal(t, result{stdout: "ok\n"}, node.run(t, argv("echo", "ok")), script)
	}
}

func TestACommandEndsWithItsSession(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	running := make(chan struct{})
	ended := make(chan struct{})
	cluster.Install("linger", func(ctx context.Context, _ clustertest.Call) int {
		close(running)
		<-ctx.Done()
		close(ended)
		return 0
	})
	node := login(t, cluster, "demo", "exe0001")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-running
		cancel()
	}()
	stdin, _ := io.Pipe()
	defer stdin.Close()
	command := argv("sh", "-c", "while :; do :; done & yes >/dev/null & cat | linger")
	command.Stdin = stdin
	_, err := node.try(ctx, nil, command)
	assert.ErrorIs(t, err, context.Canceled)
	<-ended
	assert.NoError(t, cluster.Close(), "it waits for the loops")
}
