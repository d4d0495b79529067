//go:build linux

package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// The lab's nodes share one kernel, so each gets a boot id in a file, and a reboot that asks
// the test to restart its slurmd. The mounts are in the lab's own namespace.
func standInForReboots(t *testing.T) {
	for _, dir := range []string{"/usr/local/bin", "/var/tmp"} {
		require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, ""))
	}
	for name, script := range map[string]string{
		"node":   `set -- $SSH_CONNECTION; echo "exe000$((${3##*.} - 1))"`,
		"cat":    `[ "$1" != /proc/sys/kernel/random/boot_id ] || set -- "/var/tmp/$(node).boot"; exec /bin/cat "$@"`,
		"reboot": `echo asked >>"/var/tmp/$(node).reboot"`,
	} {
		require.NoError(t, os.WriteFile("/usr/local/bin/"+name, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	for n := 1; n <= 4; n++ {
		require.NoError(t, os.WriteFile(fmt.Sprintf("/var/tmp/exe000%d.boot", n), []byte("old\n"), 0o644))
	}
}

// rebootInLab brings ssh back well before slurmd, as a real boot may.
func rebootInLab(t *testing.T, node string) {
	assert.Empty(t, askSlurm(t, "squeue -h -w", node), "%s has jobs", node)
	signalDaemon(t, node, syscall.SIGKILL)
	require.NoError(t, os.WriteFile("/var/tmp/"+node+".boot", []byte("new\n"), 0o644))
	time.Sleep(2 * time.Second)
	assert.Contains(t, askSlurm(t, "sinfo -h -p main -O StateComplete: -n", node), "drain", "%s was resumed without its slurmd", node)

	// With -b the node seems to boot as slurmd starts. Slurm works out the boot time anew from each
	// registration, in whole seconds, and takes one after the node's last response for another reboot.
	// So the controller hears of the node only two seconds later, as it would after a real boot.
	signalDaemon(t, "slurmctld", syscall.SIGSTOP)
	defer signalDaemon(t, "slurmctld", syscall.SIGCONT)
	require.NoError(t, exec.Command("slurmd", "-b", "-N", node).Run())
	time.Sleep(2 * time.Second)
}

// signalDaemon signals the lab's slurmctld, or the slurmd of the node with that name.
func signalDaemon(t *testing.T, name string, signal syscall.Signal) {
	pid, err := strconv.Atoi(strings.TrimSpace(labText(t, "slurm", name+".pid")))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, signal))
}

func TestLabRolling(t *testing.T) {
	o, inside := enterSlurmLab(t)
	if !inside {
		return
	}
	standInForReboots(t)
	const before = "exe0004 awaiting part\n"
	askSlurm(t, "scontrol update nodename=exe0004 state=drain", "reason=awaiting part")

	o.subtest("a reboot under load", func(t *testing.T, o operator) {
		const jobs = 12
		for range jobs {
			askSlurm(t, "sbatch --output=/dev/null --chdir=/ --no-requeue --ntasks=2", "--wrap=exec sleep 2")
		}
		awaitSlurm(t, "R\nR\nR", func() string { return askSlurm(t, "squeue -h -t running -o %t") })
		done := make(chan outcome, 1)
		go func() { done <- o.run(rollingLine("rolling reboot exe[1-4] -y")...) }()
		rebooted := map[string]bool{}
		for len(done) == 0 {
			held := askSlurm(t, "sinfo -h -N -p main -o", "%N %E")
			assert.LessOrEqual(t, strings.Count(held, "rolling run"), 2, "one out and one draining")
			asked, _ := filepath.Glob("/var/tmp/*.reboot")
			for _, file := range asked {
				if node := strings.TrimSuffix(filepath.Base(file), ".reboot"); !rebooted[node] {
					assert.Len(t, asked, len(rebooted)+1, "two are out")
					for earlier := range rebooted {
						assert.NotContains(t, askSlurm(t, "sinfo -h -p main -o %E -n", earlier), "rolling run", "%s is still out", earlier)
					}
					rebooted[node] = true
					rebootInLab(t, node)
				}
			}
			time.Sleep(50 * time.Millisecond)
		}
		out := <-done
		require.Zero(t, out.code, out.stdout+out.stderr)
		assert.Equal(t, strings.Repeat("asked\n", 4), askSlurm(t, "sh -c", "cat /var/tmp/*.reboot")+"\n")
		awaitSlurm(t, strings.TrimSpace(strings.Repeat("COMPLETED\n", jobs)), func() string {
			return askSlurm(t, "sacct -a -X -n -P -o state")
		})
		awaitSlurm(t, "3 idle", func() string { return askSlurm(t, "sinfo -h -n exe[0001-0003] -p main -o", "%D %t") })
		assert.Equal(t, before, o.drainReasons())
	})

	o.subtest("a command outlives its connection, and a check fails", func(t *testing.T, o operator) {
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			defer interrupt()
			assert.Eventually(t, func() bool {
				_, err := os.Stat("/var/tmp/ran")
				return err == nil
			}, patience, 10*time.Millisecond)
		}()
		out := o.runUntil(ctx, rollingLine("rolling exec exe[1-4] -y --reason bios --check", `[ "$(node)" != exe0002 ]`,
			"--script", "node >>/var/tmp/ran; until [ -e /var/tmp/go ]; do sleep 0.1; done")...)
		require.Equal(t, 130, out.code, out.stderr)
		require.NoError(t, os.WriteFile("/var/tmp/go", nil, 0o644))
		id := o.lastRun()
		out = o.run(rollingLine("resume -y --max-unavailable 2 --max-failures 1 -o jq=[.back,.failed]", id)...)
		assert.Equal(t, 1, out.code, out.stderr)
		assert.Equal(t, `["exe[0001,0003-0004]","exe0002"]`+"\n", out.stdout)
		assert.Equal(t, "exe0001\nexe0002\nexe0003\nexe0004", askSlurm(t, "sort /var/tmp/ran"))
		assert.Equal(t, before+"exe0002 rolling run "+id+" failed at check: bios\n", o.drainReasons())
		askSlurm(t, "scontrol update nodename=exe0002 state=resume")
	})

	o.subtest("a command that is killed", func(t *testing.T, o operator) {
		out := o.run(rollingLine("rolling exec exe4 -y --script", "kill -9 $PPID")...)
		assert.Contains(t, out.stdout, "the command was killed")
		assert.Equal(t, before, o.drainReasons())
	})

	o.subtest("a node that was drained before has the run in its comment", func(t *testing.T, o operator) {
		askSlurm(t, "scontrol update nodename=exe0004", "comment=rack 7")
		const show = "sinfo -h -p main -n exe0004 -O Reason:,User:,TimeStamp:,Comment:"
		was := askSlurm(t, show)
		o.ok(rollingLine("rolling exec exe4 -y --script", show+" >/var/tmp/meanwhile")...)
		assert.Equal(t, was+" [rolling run "+o.lastRun()+"]", askSlurm(t, "cat /var/tmp/meanwhile"))
		assert.Equal(t, was, askSlurm(t, show))
	})

	o.subtest("a full disk", func(t *testing.T, o operator) {
		awaitSlurm(t, "3 idle", func() string { return askSlurm(t, "sinfo -h -n exe[0001-0003] -p main -o", "%D %t") })
		runs := o.statePath("runs")
		require.NoError(t, os.MkdirAll(runs, 0o700))
		require.NoError(t, syscall.Mount("tmpfs", runs, "tmpfs", 0, "nr_blocks=1,mode=700"))
		defer func() { assert.NoError(t, syscall.Unmount(runs, 0)) }()
		padding := strings.Repeat(" ", os.Getpagesize()-2500) // so that the page ends within the second node
		out := o.run(rollingLine("rolling exec exe[1-4] -y --script", "node >>/var/tmp/again;"+padding+"true")...)
		assert.Equal(t, 1, out.code)
		assert.Regexp(t, "nothing more was sent, since the journal cannot be written: .*no space left on device", out.stderr)
		require.NoError(t, syscall.Mount("tmpfs", runs, "tmpfs", syscall.MS_REMOUNT, "nr_blocks=100"))
		o.ok(rollingLine("resume -y", o.lastRun())...)
		assert.Equal(t, "exe0001\nexe0002\nexe0003\nexe0004", askSlurm(t, "sort /var/tmp/again"))
		assert.Equal(t, before, o.drainReasons())
	})
}

func TestLabRollingRebootOfAnEmulatedMachine(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2", "ipmi-lab 2", "pxe-lab exe0002") {
		return
	}
	l := inBMCLab(t, ipmiBackends["native"]).set("bmc.order=[ipmi]", "ssh.connectTimeout=2s")
	run := func(args ...string) outcome { return l.run(append(l.flags[:len(l.flags):len(l.flags)], args...)...) }
	bootID := func() outcome { return run("exec", "exe0002", "-r", "--", "cat", "/proc/sys/kernel/random/boot_id") }
	require.Zero(t, run("bmc", "power", "on", "exe0002", "-y").code)
	require.Eventually(t, func() bool { return bootID().code == 0 }, 3*patience, 500*time.Millisecond)
	old := bootID().stdout

	// What the command leaves is in memory, so only a real reboot passes the check.
	out := run(rollingLine("rolling exec exe0002 -r -y --reboot --wait-timeout 3m --check",
		"! test -e /tmp/before", "--", "touch", "/tmp/before")...)
	require.Zero(t, out.code, out.stdout+out.stderr)
	assert.Contains(t, out.stderr, "no node is drained")
	assert.NotContains(t, []string{old, ""}, bootID().stdout)
	assert.Equal(t, 2, strings.Count(labText(t, "pxe/console.log"), "exe0002 is up"))
	assert.Equal(t, "power 1\n", bmcLog("exe0002"), "the reboot went over ssh")
}
