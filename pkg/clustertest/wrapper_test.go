package clustertest_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestArgumentsArriveByteForByte(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1})
	node := login(t, cluster, "demo", "exe0001")
	pieces := []string{
		"", " ", "'", `"`, `\`, "\n", "\r\n", "\\\n", "\t", "$HOME", "$(id)", "`id`", "*", "~", "{a,b}", "!", "%s", `\c`, `\0101`,
		"#", ";", "-n", "=", "7", "é", "\xff", "\xc3", "\ufffd", "\U0010ff41", "\x1e", "\x1b[0m", "\x7f", "\x01",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		args := pieces
		if round > 0 {
			args = make([]string, 4)
			for range 10 {
				args[random.IntN(len(args))] += pieces[random.IntN(len(pieces))]
			}
		}
		command := argv(append([]string{"printf", `%s\0`}, args...)...)
		command.Timeout = time.Duration(round%2) * time.Hour
		sudo := (*transport.Sudo)(nil)
		user := "demo"
		if round%3 == 0 {
			sudo = new(transport.Sudo)
			user = "root"
		}
		got, err := node.try(t.Context(), sudo, command)
		require.NoError(t, err)
		require.Equal(t, result{stdout: strings.Join(args, "\x00") + "\x00"}, got)
		require.Equal(t, []clustertest.Command{{User: user, Argv: command.Argv}}, cluster.Host("exe0001").Commands()[round:])
	}
	assert.Empty(t, cluster.Changes())
}

func TestWrappedCommands(t *testing.T) {
	node := login(t, start(t, clustertest.Options{Nodes: 1}), "demo", "exe0001")
	for name, test := range map[string]struct {
		command transport.Command
		want    result
	}{
		"both streams": {transport.Script("echo out; echo err >&2; exit 3"), result{"out\n", "err\n", 3}},
		"own exit 124": {transport.Script("exit 124"), result{exit: 124}},
		"not found":    {argv("no such"), result{stderr: "no such: command not found\n", exit: 127}},
		"built-in":     {argv("ulimit", "-l"), result{stdout: "unlimited\n"}},
		"by path":      {argv("/bin/hostname"), result{stdout: "exe0001\n"}},
		"killed":       {transport.Script("kill -9 $$; echo alive"), result{exit: 137}},
		"background":   {transport.Script("sleep 1000 & echo done"), result{stdout: "done\n"}},
		"clean":        {transport.Script(`echo "$CLUSTERCTL_RUN$CLUSTERCTL_GUARD"; true 2>&- >&3`), result{stdout: "\n", exit: 1}},
		"no glob":      {argv("echo", "/var/log/*.log"), result{stdout: "/var/log/*.log\n"}},
		"glob": {transport.Command{Argv: []string{"echo", "/var/log/*.log", "~/x", "/no/*"}, Glob: true},
			result{stdout: "/var/log/boot.log /var/log/slurmd.log /home/demo/x /no/*\n"}},
	} {
		for _, test.command.Timeout = range []time.Duration{0, time.Hour} {
			assert.Equal(t, test.want, node.run(t, test.command), name)
		}
	}
}

func TestTimeoutEndsTheCommand(t *testing.T) {
	node := login(t, start(t, clustertest.Options{Nodes: 1}), "demo", "exe0001")
	for _, script := range []string{"sleep 1000", "while :; do :; done", "sleep 1000 | xargs", "sleep 1000 & wait"} {
		command := transport.Script(script)
		command.Timeout = 20 * time.Millisecond
		_, err := node.try(t.Context(), nil, command)
		assert.ErrorIs(t, err, fault.ErrTimeout, script)
		assert.ErrorContains(t, err, "timed out after 20ms", script)
	}
}

func TestSudoWithAPassword(t *testing.T) {
	cluster := start(t, clustertest.Options{Nodes: 1, SudoPassword: "open sesame"})
	node := login(t, cluster, "demo", "exe0001")
	with := func(password string) (result, error) {
		command := transport.Script("whoami; xargs")
		command.Stdin = strings.NewReader("the input")
		command.Timeout = time.Hour
		return node.try(t.Context(), &transport.Sudo{Ask: func(context.Context) (string, error) { return password, nil }}, command)
	}

	_, err := with("wrong")
	assert.ErrorIs(t, err, fault.ErrAuth)
	assert.Empty(t, cluster.Host("exe0001").Commands())

	got, err := with("open sesame")
	require.NoError(t, err)
	assert.Equal(t, result{stdout: "root\nthe input\n"}, got)
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		cluster, err := clustertest.Start(clustertest.Options{})
		require.NoError(b, err)
		require.NoError(b, cluster.Close())
	}
}

func BenchmarkCommand(b *testing.B) {
	node := login(b, start(b, clustertest.Options{Nodes: 1}), "demo", "exe0001")
	for b.Loop() {
		node.run(b, transport.Command{Argv: []string{"uname", "-r"}, Timeout: time.Hour})
	}
}
