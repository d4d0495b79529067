package transport_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

type ending struct {
	exit           int
	stdout, stderr string
	err            error
}

func runOn(ctx context.Context, r transport.Runner, t transport.Target, c transport.Command) ending {
	var stdout, stderr strings.Builder
	c.Stdout = &stdout
	c.Stderr = &stderr
	exit, err := r.Run(ctx, t, c)
	return ending{exit, stdout.String(), stderr.String(), err}
}

func runHere(t *testing.T, c transport.Command) ending {
	return runOn(t.Context(), transport.Local{}, transport.Target{}, c)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// A host is this machine behind a login script, and a link that carries one byte at a time.
type host struct{ login string }

func (h host) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	singly := func(w io.Writer) io.Writer {
		return writerFunc(func(p []byte) (int, error) {
			for i := range p {
				_, _ = w.Write(p[i : i+1])
			}
			return len(p), nil
		})
	}
	return transport.LoginShell(func(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		return transport.RunProcess(ctx, exec.CommandContext(ctx, "sh", "-c", h.login+"\n"+line), stdin, singly(stdout), singly(stderr))
	}).Run(ctx, t, c, time.Minute)
}

func FuzzArgumentsArriveByteForByte(f *testing.F) {
	for _, seed := range []string{"", `a 'b' "c" \ \\ $HOME $(id) ! %s \n \c`, "one\ntwo\n\n", "\x1e\x1f\xff\t é", "~/* a=b #"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		c := transport.Command{Argv: []string{"printf", "<%s>", arg, "end"}}
		if c.Check() != nil {
			t.Skip()
		}
		want := "<" + arg + "><end>"
		assert.Equal(t, ending{stdout: want}, runOn(t.Context(), host{}, transport.Target{}, c))
		for _, line := range []string{c.LoginLine(), transport.Quote(c.Argv...)} {
			assert.Equal(t, ending{stdout: want}, runHere(t, transport.Command{Argv: []string{"sh"}, Stdin: strings.NewReader(line)}))
		}
	})
}

func TestEndings(t *testing.T) {
	for script, want := range map[string]ending{
		"echo out; echo err >&2; exit 7": {exit: 7, stdout: "out\n", stderr: "err\n"},
		"exit 255":                       {exit: 254},
		"exit 124":                       {exit: 124},
		`printf 'a\036'`:                 {stdout: "a\x1e"},
		"cat; env | grep CLUSTERCTL_RUN": {exit: 1},
	} {
		c := transport.Script(script)
		c.Timeout = time.Minute
		assert.Equal(t, want, runOn(t.Context(), host{"echo Welcome; echo quota >&2"}, transport.Target{}, c), script)
	}
	assert.Equal(t, ending{exit: 127, stderr: "no-such: command not found\n"}, runHere(t, transport.Command{Argv: []string{"no-such"}}))
	assert.Equal(t, ending{}, runHere(t, transport.Command{Argv: []string{"cd", "/"}}), "a built-in")
}

func TestLoginThatRunsNoCommand(t *testing.T) {
	err := runOn(t.Context(), host{"echo This account is not available; exit 1"}, transport.Target{}, transport.Script("true")).err
	assert.EqualError(t, err, "the login shell did not run the command (exit 1): This account is not available")
	assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
}

func TestCommandThatCannotBeSent(t *testing.T) {
	for cause, argv := range map[string][]string{"empty": nil, "NUL": {"echo", "a\x00"}, "on stdin": {"echo", strings.Repeat("x", 1<<17)}} {
		err := runHere(t, transport.Command{Argv: argv}).err
		assert.ErrorContains(t, err, cause)
		assert.Equal(t, fault.Usage, fault.Of(err))
		assert.Equal(t, fault.ErrNotSent, fault.Delivery(err))
	}
}

func TestGlobsExpandOnlyWhenAskedAndOnlyInPaths(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/a $b.log", nil, 0o600))
	c := transport.Command{Argv: []string{"echo", dir + "/[a-c] $b*", "~/*.log", "*", dir + "/none*;id"}}
	local := transport.Local{Env: []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}}
	assert.Equal(t, strings.Join(c.Argv[1:], " ")+"\n", runOn(t.Context(), local, transport.Target{}, c).stdout)
	c.Glob = true
	assert.Equal(t, dir+"/a $b.log "+dir+"/a $b.log * "+dir+"/none*;id\n", runOn(t.Context(), local, transport.Target{}, c).stdout)
	assert.True(t, transport.OnlyReads("/bin/ls"))
	assert.False(t, transport.OnlyReads("find"))
}

func TestTimeout(t *testing.T) {
	runners := []transport.Runner{transport.Local{}}
	if _, err := exec.LookPath("timeout"); err == nil {
		runners = append(runners, host{})
	}
	for _, runner := range runners {
		sleep := transport.Command{Argv: []string{"sleep", "60"}, Timeout: 100 * time.Millisecond}
		err := runOn(t.Context(), runner, transport.Target{}, sleep).err
		assert.EqualError(t, err, "timed out after 100ms")
		assert.ErrorIs(t, err, fault.ErrTimeout)
		assert.Equal(t, fault.Failed, fault.Of(err))
	}
}

func TestInterruptEndsALocalProgramThatIgnoresIt(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	var pid []byte
	c := transport.Script(`trap "" TERM; echo $$; exec sleep 100`)
	c.Stdout = writerFunc(func(p []byte) (int, error) {
		pid = bytes.Clone(bytes.TrimSpace(p))
		interrupt()
		return len(p), nil
	})
	_, err := transport.Local{}.Run(ctx, transport.Target{}, c)
	assert.Equal(t, fault.Interrupted, fault.Of(err))
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(err))
	_, err = strconv.Atoi(string(pid))
	require.NoError(t, err)
	assert.Eventually(t, func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", string(pid)).Output()
		return len(state) == 0 || state[0] == 'Z'
	}, 30*time.Second, 20*time.Millisecond)
}

func TestWritersErrorEndsTheCommand(t *testing.T) {
	full := errors.New("full")
	c := transport.Command{Argv: []string{"yes"}, Stdout: writerFunc(func([]byte) (int, error) { return 0, full })}
	_, err := transport.Local{}.Run(t.Context(), transport.Target{}, c)
	assert.ErrorIs(t, err, full)
}

func TestSudoPasswordIsAskedOnceAndAWrongOneTriedOnce(t *testing.T) {
	const sudo = `#!/bin/sh
prompt=$3; shift 4
while printf %s "$prompt" >&2; read -r guess; do
	echo "$guess" >>"$0.guesses"; [ "$guess" = right ] && exec "$@"
done; exit 1`
	for password, guesses := range map[string]int{"right": 4, "wrong": 1} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "sudo"), []byte(sudo), 0o700))
		var asked atomic.Int32
		target := transport.Target{Sudo: &transport.Sudo{Ask: func(context.Context) (string, error) {
			asked.Add(1)
			return password, nil
		}}}
		var hosts sync.WaitGroup
		for range 4 {
			hosts.Go(func() {
				cat := transport.Command{Argv: []string{"cat"}, Stdin: strings.NewReader("data")}
				got := runOn(t.Context(), host{"PATH=" + transport.Quote(dir) + ":$PATH"}, target, cat)
				if password == "right" {
					assert.Equal(t, ending{stdout: "data"}, got)
				} else {
					assert.ErrorIs(t, got.err, fault.ErrAuth)
					assert.ErrorIs(t, got.err, fault.ErrNotSent)
				}
			})
		}
		hosts.Wait()
		tried, _ := os.ReadFile(filepath.Join(dir, "sudo.guesses"))
		assert.Equal(t, strings.Repeat(password+"\n", guesses), string(tried))
		assert.EqualValues(t, 1, asked.Load())
	}
}
