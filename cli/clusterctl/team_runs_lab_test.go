//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// steppingShell is the login shell of the lab's nodes. The first time that a step of a run arrives,
// the shell names it to the test, waits for the test, and drops the step. The second time it does
// the step, keeps the answer back, and then names the step and waits.
const steppingShell = `#!/bin/sh
case $2 in
*the-skip-if*) step=skip-if ;;
*State=DRAIN*) step=drain ;;
*'mkdir -m 700'*) step=prepare ;;
*detach=setsid*) step=command ;;
*state=running*) step=status ;;
*'reboot && exit'*) step=reboot ;;
*boot_id*) step=boot-id ;;
*the-check*) step=check ;;
*State=RESUME*) step=resume ;;
*) exec /bin/sh "$@" ;;
esac
pause() {
	mkdir "/var/tmp/seen/$1" 2>/dev/null || return
	echo "$1" >/var/tmp/paused
	until [ -e "/var/tmp/seen/$1/go-on" ]; do sleep 0.05; done
}
pause "before-$step" && exit 1
[ ! -d "/var/tmp/seen/after-$step" ] || exec /bin/sh "$@"
/bin/sh "$@" >/dev/null 2>&1
pause "after-$step"
`

// A stepper stops processes at the steps of their runs.
type stepper struct {
	paused chan string
}

// newStepper also stands in for a reboot and its boot id. The mounts are in the lab's own namespace.
func newStepper(t *testing.T) stepper {
	for _, dir := range []string{"/usr/local/bin", "/var/tmp"} {
		require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, ""))
	}
	for name, script := range map[string]string{
		"stepping": steppingShell,
		"cat":      "#!/bin/sh\n" + `[ "$1" != /proc/sys/kernel/random/boot_id ] || set -- /var/tmp/boot; exec /bin/cat "$@"`,
		"reboot":   "#!/bin/sh\necho reboot | tee -a /var/tmp/done >>/var/tmp/boot",
	} {
		require.NoError(t, os.WriteFile("/usr/local/bin/"+name, []byte(script), 0o755))
	}
	shell(t, `sed '/^lab:/s|/bin/sh$|/usr/local/bin/stepping|' passwd >edited; cat edited >passwd
		cd /var/tmp; mkdir seen; mkfifo paused; echo old >boot; chown lab seen paused boot`)
	require.Equal(t, "/usr/local/bin/reboot", shell(t, "ssh -F ssh_config -i id exe0002 command -v reboot"))

	pipe, err := os.OpenFile("/var/tmp/paused", os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = pipe.Close() })
	s := stepper{paused: make(chan string, 1)}
	steps := bufio.NewScanner(pipe)
	go func() {
		for steps.Scan() {
			s.paused <- steps.Text()
		}
	}()
	return s
}

// killAtNextStep starts a command, and kills it at the next step at which none was killed yet. Before
// that it calls atStep. The step is empty if the command has ended by itself, which it must do well.
func (s stepper) killAtNextStep(t *testing.T, cmd *exec.Cmd, atStep func(step string)) (step, output string) {
	var all bytes.Buffer
	cmd.Stdout = &all
	cmd.Stderr = &all
	require.NoError(t, cmd.Start())
	exit := make(chan int, 1)
	go func() { exit <- exitOf(cmd) }()
	select {
	case code := <-exit:
		require.Zero(t, code, all.String())
	case step = <-s.paused:
		t.Log("killed at", step)
		atStep(step)
		require.NoError(t, cmd.Process.Kill())
		<-exit
		require.NoError(t, os.WriteFile("/var/tmp/seen/"+step+"/go-on", nil, 0o644))
	}
	return step, all.String()
}

// leaveDrained starts a run, kills it after its drain, and returns its id.
func (s stepper) leaveDrained(t *testing.T, a administrator, flags string) string {
	// Slurm takes a node that was just resumed for silent.
	shell(t, `timeout 120 sh -c 'until [ $(sinfo -h -p main -n exe0002 -o %t) = idle ]; do sleep 0.1; done'`)
	shell(t, "rm -r /var/tmp/seen/after-drain; : >/var/tmp/done")
	step, _ := s.killAtNextStep(t, a.command(t, rollingCommand+flags), func(string) {})
	require.Equal(t, "after-drain", step)
	return lastRun(t, a, ".id", flags)
}

const rollingCommand = "provision rolling exec exe2 -y --script 'echo command >>/var/tmp/done'"

func lastRun(t *testing.T, a administrator, fields, flags string) string {
	code, stdout, stderr := a.run(t, fmt.Sprintf(`provision runs -o 'jq=last | [%s] | join("|")' %s`, fields, flags))
	require.Zero(t, code, stderr)
	return strings.TrimSpace(stdout)
}

func assertRefused(t *testing.T, a administrator, line, cause string) {
	t.Helper()
	code, _, stderr := a.run(t, line)
	assert.Equal(t, 2, code, line)
	assert.Contains(t, stderr, cause, line)
}

// testTeamRuns is the part of TestLabTeam that is about runs.
func testTeamRuns(t *testing.T, first, second administrator) {
	s := newStepper(t)
	machine := shell(t, "hostname")
	const reason = "sinfo -h -p main -n exe0002 -o %E"

	t.Run("a kill and a take-over at every step", func(t *testing.T) {
		var id string
		atStep := func(step string) {
			switch step {
			case "before-skip-if":
				id = lastRun(t, second, ".id", "")
				listed := second.ok(t, "provision runs")
				assert.Regexp(t, `OWNER +MACHINE +TASK +STATUS +ALIVE.*\n.* first +`+machine+` +exec +running +yes `, listed)
				assertRefused(t, second, "provision resume -y --take-over "+id, "is running in another process, of first on "+machine)
				assertRefused(t, second, "provision abort -y --take-over "+id, "is running in another process")
				assertRefused(t, second, rollingCommand, "run "+id+" of first, which is running")
			case "before-command":
				assertRefused(t, second, "exec exe2 -y -- /usr/local/bin/reboot", "rolling run")
			case "after-reboot":
				shell(t, "kill -9 $(cat slurm/exe0002.pid); slurmd -b -N exe0002 >/dev/null 2>&1")
			}
		}
		line := rollingCommand + " --reboot --skip-if '! : the-skip-if' --check ': the-check' --note 'ticket 3'"
		step, _ := s.killAtNextStep(t, first.command(t, line), atStep)
		assertRefused(t, second, "provision resume -y "+id, "belongs to first on "+machine+"; to go on with it under your account")

		var steps []string
		for step != "" {
			steps = append(steps, step)
			taker := []administrator{first, second}[len(steps)%2]
			var output string
			step, output = s.killAtNextStep(t, taker.command(t, "provision resume -y --take-over "+id), atStep)
			assert.Contains(t, output, "stored command: sh -c 'echo command >>/var/tmp/done'")
			assert.Contains(t, output, "stored check script: ': the-check'")
		}
		assert.Len(t, steps, 2*9, steps)
		assert.Equal(t, "command\nreboot", shell(t, "cat /var/tmp/done"))
		assert.Equal(t, "none", shell(t, reason))
		assert.Equal(t, "finished|exe0002|first|false|ticket 3", lastRun(t, second, ".status, .back, .user, .alive, .note", ""))
		assert.Equal(t, "640 first admins\n640 second admins", shell(t, "stat -c '%a %U %G' team/runs/* | sort -u"))
	})

	t.Run("two at once", func(t *testing.T) {
		id := s.leaveDrained(t, first, "")
		codes := make([]int, 2)
		var both sync.WaitGroup
		for i, a := range []administrator{first, second} {
			both.Go(func() { codes[i], _, _ = a.run(t, "provision abort -y --take-over "+id) })
		}
		both.Wait()
		assert.ElementsMatch(t, []int{0, 2}, codes)
		assert.Equal(t, "none", shell(t, reason))
		assert.Empty(t, shell(t, "cat /var/tmp/done"))
	})

	t.Run("an abort without the directory", func(t *testing.T) {
		id := s.leaveDrained(t, first, "")
		shell(t, "mv team away")
		assertRefused(t, first, "provision resume -y "+id, "out of reach")
		assert.Regexp(t, "(?s)your private copy.*recorded privately", first.ok(t, "provision abort -y "+id))
		assert.Equal(t, "none", shell(t, reason))
		shell(t, "mv away team")
		first.ok(t, "provision abort -y "+id)
		assert.Equal(t, "aborted", lastRun(t, second, ".status", ""))
	})

	t.Run("a full directory", func(t *testing.T) {
		shell(t, "mkdir small; mount -t tmpfs -o size=64k,mode=2770,gid=5000 tmpfs small")
		flags := " --set team.dir=" + lab.Path("small")
		id := s.leaveDrained(t, first, flags)
		shell(t, "head -c 65536 /dev/zero >small/filler || true")
		assert.Contains(t, second.ok(t, "provision resume -y --take-over "+id+flags), "goes on with a private journal")
		assert.Equal(t, "finished|false", lastRun(t, second, ".status, .shared", flags))
		assert.Equal(t, "private|second", lastRun(t, first, ".status, .owner", flags))
		assertRefused(t, first, "provision resume -y --take-over "+id+flags, "second has gone on with run "+id)
		assert.Equal(t, "command", shell(t, "cat /var/tmp/done"))
	})
}
