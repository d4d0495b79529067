package conformance

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

var hostile = []string{
	"", " ", "a b", `'`, `"`, `\`, `\\`, `'\''`, "$HOME", "`id`", "$(id)", "!!", "a!b", "*", "/*", "~", "~/x", "#", ";", "&", "|", "{a,b}",
	"-n", "%s", "=x", `\n`, "line\nbreak", "end\n", "\r\t", "\x01\x1b\x1e\x1f\x7f", "é日本", "\xff\x81",
}

func alive(pidFile string) func() bool {
	return func() bool {
		pid, _ := os.ReadFile(pidFile)
		status, err := os.ReadFile("/proc/" + strings.TrimSpace(string(pid)) + "/status")
		return err == nil && !strings.Contains(string(status), "zombie")
	}
}

func TestLabCommands(t *testing.T) {
	onBoth(t, addAccounts, cases{
		"arguments arrive byte for byte, and the login's noise does not": func(s suite) {
			c := s.client(nil)
			for _, user := range []string{"lab", "bash", "zsh", "tcsh", "fish"} {
				for _, args := range [][]string{hostile, hostile[:26]} { // with and without what needs encoding
					got := run(s.Context(), c, transport.Target{Name: "exe0001", User: user}, argv(append([]string{"printf", "<%s>"}, args...)...))
					assert.Equal(s, answer{stdout: "<" + strings.Join(args, "><") + ">"}, got, user)
				}
			}
		},
		"exit codes": func(s suite) {
			c := s.client(nil)
			for text, exit := range map[string]int{"exit 3": 3, "exit 124": 124, "exit 255": 254, "kill -9 $$": 137} {
				got := run(s.Context(), c, node, script("printf out; printf err >&2; "+text))
				assert.Equal(s, answer{exit: exit, stdout: "out", stderr: "err"}, got)
			}
		},
		"programs and built-ins": func(s suite) {
			c := s.client(nil)
			assert.Regexp(s, `^(\d+|unlimited)\n$`, run(s.Context(), c, node, argv("ulimit", "-l")).stdout)
			assert.Equal(s, `a\nb`+"\n", run(s.Context(), c, node, argv("echo", `a\nb`)).stdout, "the echo of dash would break the line")
			assert.Equal(s, answer{exit: 127, stderr: "uname -r: command not found\n"}, run(s.Context(), c, node, argv("uname -r")))
		},
		"pgrep does not find the wrapper": func(s suite) {
			assert.Equal(s, answer{exit: 1}, run(s.Context(), s.client(nil), node, argv("pgrep", "-u", "lab", "-f", "needle-"+string(s.transport))))
		},
		"globs expand only when asked": func(s suite) {
			s.write("a b.log")
			c := s.client(nil)
			command := argv("printf", "<%s>", s.path("*.log"), s.path("$(id) *.none"), "*", "~/")
			assert.Equal(s, "<"+strings.Join(command.Argv[2:], "><")+">", run(s.Context(), c, node, command).stdout)
			command.Glob = true
			assert.Regexp(s, `^<.*/a b.log><.*/\$\(id\) \*.none><\*></.*/home/>$`, run(s.Context(), c, node, command).stdout)
		},
		"stdin and output of any bytes": func(s suite) {
			payload := bytes.Repeat([]byte("\x00\x1e\xffdata\x1f"), 400_000)
			command := argv("cat")
			command.Stdin = bytes.NewReader(payload)
			got := run(s.Context(), s.client(nil), node, command)
			require.NoError(s, got.err)
			assert.Equal(s, sha256.Sum256(payload), sha256.Sum256([]byte(got.stdout)))
		},
		"a timeout ends the whole process group": func(s suite) {
			dir := s.writable("pids")
			command := script("cd " + dir + `; echo before; (trap '' TERM; exec sleep 600) & echo $! >stubborn; echo $$ >main; exec sleep 600`)
			command.Timeout = 2 * time.Second
			got := run(s.Context(), s.client(nil), node, command)
			assert.Equal(s, fanout.TimedOut, fanout.EndingOf(got.err), got.err)
			assert.Equal(s, fault.Failed, fault.Of(got.err))
			assert.Equal(s, "before\n", got.stdout)
			assert.Empty(s, got.stderr)
			assert.False(s, alive(dir+"/main")())
			s.eventually(func() bool { return !alive(dir + "/stubborn")() }, "the child that ignores TERM is killed")
		},
		"a command that ignores TERM is killed": func(s suite) {
			command := script(`trap '' TERM; sleep 600`)
			command.Timeout = time.Second
			got := run(s.Context(), s.client(nil), node, command)
			assert.Equal(s, fanout.TimedOut, fanout.EndingOf(got.err), got.err)
			assert.Empty(s, got.stderr)
		},
		"a background child neither holds us nor dies": func(s suite) {
			pid := s.writable("pids") + "/child"
			for _, timeout := range []time.Duration{0, time.Hour} {
				command := script("sleep 600 & echo $! >" + pid + "; echo started")
				command.Timeout = timeout
				assert.Equal(s, answer{stdout: "started\n"}, run(s.Context(), s.client(nil), node, command))
				assert.True(s, alive(pid)())
			}
		},
		"an interrupt sends no signal": func(s suite) {
			dir := s.writable("marks")
			ctx, cancel := context.WithCancel(s.Context())
			done := make(chan answer)
			go func() {
				done <- run(ctx, s.client(nil), node, script("cd "+dir+"; touch begun; until [ -e go ]; do sleep 0.05; done; touch survived"))
			}()
			s.eventually(exists(dir+"/begun"), "the command begins")
			cancel()
			err := (<-done).err
			assert.Equal(s, fault.Interrupted, fault.Of(err))
			assert.Equal(s, fault.ErrOutcomeUnknown, fault.Delivery(err))
			s.write("marks/go")
			s.eventually(exists(dir+"/survived"), "the command runs on")
		},
		"a flood fails its own node only": func(s suite) {
			job := fanout.Job{Argv: script(`case $SSH_CONNECTION in *127.1.0.2\ *) yes;; *127.1.0.3\ *) head -c 300000 /dev/zero;; esac`).Argv}
			results := fanout.Exec(s.Context(), s.client(nil), nodeset.MustParse("exe[0001-0003]"), job)
			assert.Equal(s, "exe0001", results.Failed().String())
			assert.ErrorContains(s, results[0].Err, "more than 32 MiB on stdout")
			assert.EqualValues(s, 300000, results[1].Value.Stdout.Len())
		},
		"a login that runs nothing": func(s suite) {
			err := run(s.Context(), s.client(nil), transport.Target{Name: "exe0001", User: "closed"}, argv("true")).err
			assert.ErrorContains(s, err, "did not run the command (exit 1): This account is currently not available")
			assert.Equal(s, fault.Failed, fault.Of(err))
		},
		"variables": func(s suite) {
			c := s.client(func(o *sshclient.Options) {
				o.SendEnv = []string{"LAB_*"}
				o.Env = append(o.Env, "LAB_A=1", "OTHER=2")
			})
			got := run(s.Context(), c, onPort(s.sshd("AcceptEnv *").port), script(`echo "$LAB_A,$OTHER,$CLUSTERCTL_RUN"`))
			assert.Equal(s, answer{stdout: "1,,\n"}, got)
		},
		"sudo that wants no password never gets one": func(s suite) {
			target := node
			command := script("id -un; cat")
			target.Sudo = &transport.Sudo{Ask: func(context.Context) (string, error) { return "", errors.New("asked") }}
			command.Stdin = strings.NewReader("data")
			assert.Equal(s, answer{stdout: "root\ndata"}, run(s.Context(), s.client(nil), target, command))
		},
		"the timeout is inside sudo": func(s suite) {
			target := node
			command := script("echo $$ >" + s.path("pid") + "; exec sleep 600")
			target.Sudo = &transport.Sudo{}
			command.Timeout = 2 * time.Second
			assert.Equal(s, fanout.TimedOut, fanout.EndingOf(run(s.Context(), s.client(nil), target, command).err))
			assert.FileExists(s, s.path("pid"))
			assert.False(s, alive(s.path("pid"))())
		},
		"a sudo password is asked once": func(s suite) {
			for typed, failures := range map[string]int{password: 0, "wrong": 4} {
				var asked atomic.Int32
				sudo := &transport.Sudo{Ask: func(context.Context) (string, error) {
					asked.Add(1)
					return typed, nil
				}}
				results := fanout.Exec(s.Context(), s.client(nil), nodeset.MustParse("exe[0001-0004]"), fanout.Job{
					Argv:  script("id -un; cat").Argv,
					Stdin: []byte("data"),
					Target: func(node string) transport.Target {
						return transport.Target{Name: node, User: "typist", Sudo: sudo}
					},
				})
				assert.EqualValues(s, 1, asked.Load())
				assert.Equal(s, failures, results.Failed().Len(), results.Err())
				for _, r := range results {
					if failures == 0 {
						assert.Equal(s, "root\ndata", r.Value.Stdout.String()+r.Value.Stderr.String())
					} else {
						assert.ErrorIs(s, r.Err, fault.ErrAuth)
					}
				}
			}
		},
		"sudo with nobody to ask, or no rule": func(s suite) {
			c := s.client(nil)
			err := run(s.Context(), c, transport.Target{Name: "exe0001", User: "typist", Sudo: &transport.Sudo{}}, argv("id")).err
			assert.Equal(s, fault.Usage, fault.Of(err), err)
			sudo := &transport.Sudo{Ask: func(context.Context) (string, error) { return password, nil }}
			err = run(s.Context(), c, transport.Target{Name: "exe0001", User: "tcsh", Sudo: sudo}, argv("id")).err
			assert.ErrorContains(s, err, "not in the sudoers file")
			assert.Equal(s, fault.ErrNotSent, fault.Delivery(err))
		},
		"login": func(s suite) {
			var stdout strings.Builder
			for _, user := range []string{"lab", "fish"} {
				login := sshclient.Login{Target: transport.Target{Name: "exe0001", User: user}, Stdout: &stdout}
				login.Argv = append([]string{"sh", "-c", `printf '<%s>' "$@"; exit 7`, "sh"}, hostile...)
				exit, err := s.client(nil).Login(s.Context(), login)
				require.NoError(s, err)
				assert.Equal(s, 7, exit)
			}
			assert.Equal(s, strings.Repeat("<"+strings.Join(hostile, "><")+">", 2), stdout.String())
		},
	})
}
