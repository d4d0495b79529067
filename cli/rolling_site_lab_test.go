//go:build linux

package cli_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// background starts a command, and returns what waits for its end.
func (o operator) background(ctx context.Context, args ...string) func() outcome {
	done := make(chan outcome, 1)
	go func() { done <- o.runUntil(ctx, args...) }()
	return func() outcome { return <-done }
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, err := os.Stat(path)
		return err == nil
	}, 2*patience, 20*time.Millisecond, path)
}

// heldScript returns a script that makes the file NAME.began, and runs until NAME.end exists.
func heldScript(name string) string {
	return "touch " + name + ".began; until [ -e " + name + ".end ]; do sleep 0.1; done"
}

func slurmField(t *testing.T, node, field string) string {
	return askSlurm(t, "sinfo -h -N -p main -O "+field+": -n", node)
}

func awaitIdle(t *testing.T, node string) {
	t.Helper()
	awaitSlurm(t, "idle", func() string { return slurmField(t, node, "StateComplete") })
}

func awaitRunsDrain(t *testing.T, node string) {
	t.Helper()
	awaitSlurm(t, "rolling", func() string { return strings.Fields(slurmField(t, node, "Reason"))[0] })
}

func exemptNodes(t *testing.T) string {
	return askSlurm(t, "sh -c", "scontrol show config | sed -n 's/^SuspendExcNodes *= //p'")
}

func TestLabRollingAtAProductionSite(t *testing.T) {
	t.Parallel()
	if !lab.EnterEachSuite(t, "ssh-lab 5", "slurm-lab --production") {
		return
	}
	o := inLab(t)
	standInForReboots(t)

	if !lab.OnNewerSuite() {
		o.subtest("power saving that scontrol cannot change", func(t *testing.T, o operator) {
			assert.Contains(t, o.refused(rollingLine("rolling exec exe1 -y -- true")...), "may suspend exe0001")
			lab.ConfigureSlurm(t, "SuspendExcNodes=exe[0001-0004]")
			awaitSlurm(t, "idle", func() string { return askSlurm(t, "sinfo -h -p main -o %t") })
		})
	}

	o.subtest("an account that is no operator", func(t *testing.T, o operator) {
		job := startJob(t, "--nodelist=exe0004")
		defer askSlurm(t, "scancel", job)
		line := rollingLine("rolling exec exe4 -y --set=hosts.login.user=member -- touch /var/tmp/unseen")
		assert.Contains(t, o.refused(line...), "sudo: true")
		askSlurm(t, "scontrol suspend", job)
		assert.Contains(t, o.refused(line...), "sudo: true")
		assert.NoFileExists(t, "/var/tmp/unseen")
		assert.Empty(t, o.drainReasons())
	})

	o.subtest("a node that Slurm calls otherwise", func(t *testing.T, o operator) {
		for _, flags := range []string{"", "--not-in-slurm"} {
			refusal := o.refused(rollingLine("rolling reboot exe5 -y " + flags)...)
			assert.Contains(t, refusal, "cn5")
			assert.NotContains(t, refusal, "--not-in-slurm")
		}
	})

	o.subtest("a reboot that Slurm has been asked for", func(t *testing.T, o operator) {
		job := startJob(t, "--nodelist=exe0002")
		defer askSlurm(t, "scancel", job)
		line := rollingLine("rolling exec exe2 -y -- touch /var/tmp/together")
		skipped := func(out outcome) {
			assert.Regexp(t, `exe0002 +skipped .*Slurm has been asked to reboot it`, out.stdout, out.stderr)
			assert.Contains(t, slurmField(t, "exe0002", "StateComplete"), "reboot_requested", "the request stands")
			assert.NotContains(t, slurmField(t, "exe0002", "Reason")+slurmField(t, "exe0002", "Comment"), "rolling run")
			askSlurm(t, "scontrol cancel_reboot exe0002")
		}
		askSlurm(t, "scontrol reboot ASAP nextstate=RESUME exe0002")
		skipped(o.run(line...))

		wait := o.background(t.Context(), line...)
		awaitRunsDrain(t, "exe0002")
		askSlurm(t, "scontrol reboot exe0002")
		skipped(wait())
		assert.NoFileExists(t, "/var/tmp/together")
		assert.Empty(t, o.drainReasons())
	})

	o.subtest("someone drains a node that the run holds", func(t *testing.T, o operator) {
		job := startJob(t, "--nodelist=exe0001")
		defer askSlurm(t, "scancel", job)
		wait := o.background(t.Context(), rollingLine("rolling exec exe1 -y -- true")...)
		awaitRunsDrain(t, "exe0001")
		o.ok(slurmLine("node drain fan exe1 --replace -y")...)
		assert.Contains(t, wait().stdout, "fan (before: rolling run ")
		assert.Equal(t, "exe0001 fan\n", o.drainReasons())
		o.ok(slurmLine("node resume exe1 -y")...)
	})

	o.subtest("a health check that drains and resumes", func(t *testing.T, o operator) {
		sick := []string{lab.Path("slurm", "sick", "exe0003"), lab.Path("slurm", "sick", "exe0002")}
		askSlurm(t, "touch", sick...)
		awaitSlurm(t, "NHC: sick\nNHC: sick", func() string { return slurmField(t, "exe[0002-0003]", "Reason") })
		wait := o.background(t.Context(), rollingLine("rolling exec exe3 -y --check true --script", heldScript("/var/tmp/cure"))...)
		awaitFile(t, "/var/tmp/cure.began")
		// The resume of exe0002 shows that a check has run since both were cured.
		askSlurm(t, "rm", sick...)
		awaitSlurm(t, "none", func() string { return slurmField(t, "exe0002", "Reason") })
		assert.Regexp(t, `^rolling run \w+: maintenance \(before: NHC: sick\)$`, slurmField(t, "exe0003", "Reason"))
		askSlurm(t, "touch /var/tmp/cure.end")
		out := wait()
		assert.Zero(t, out.code, out.stdout+out.stderr)
		awaitIdle(t, "exe0003")
	})

	if !lab.OnNewerSuite() {
		return
	}
	o.subtest("exemptions beside a count, and an abort", func(t *testing.T, o operator) {
		const sites = "exe[0001-0003]:1,exe0004"
		askSlurm(t, "scontrol update SuspendExcNodes="+sites)
		jobs := []string{startJob(t, "--nodelist=exe0001"), startJob(t, "--nodelist=exe0004")}
		defer askSlurm(t, "scancel", jobs...)
		ctx, interrupt := context.WithCancel(t.Context())
		wait := o.background(ctx, rollingLine("rolling exec exe[1,4] -y --max-unavailable 2 -- true")...)
		awaitRunsDrain(t, "exe0001")
		interrupt()
		assert.Equal(t, 130, wait().code)
		assert.Equal(t, sites+",exe0001", exemptNodes(t))
		o.ok(rollingLine("abort -y", o.lastRun())...)
		assert.Equal(t, sites, exemptNodes(t))
		assert.Empty(t, o.drainReasons())
	})

	o.subtest("power saving and a rate limit", func(t *testing.T, o operator) {
		const sites = "cn5,exe[0002-0004]"
		awaitIdle(t, "exe0001")
		job := startJob(t, "--nodelist=exe0001")
		lab.ConfigureSlurm(t, "SuspendTime=1", "SuspendExcNodes="+sites,
			"SlurmctldParameters=rl_enable,rl_refill_rate=8,power_save_interval=1")
		awaitSlurm(t, "mixed", func() string { return slurmField(t, "exe0001", "StateComplete") })
		wait := o.background(t.Context(),
			rollingLine("rolling exec exe1 -y --script", "sleep 4; cat "+lab.Path("slurm", "power.log")+" >/var/tmp/power")...)
		awaitRunsDrain(t, "exe0001")
		assert.Equal(t, "cn5,exe[0001-0004]", exemptNodes(t))
		askSlurm(t, "scancel", job)
		out := wait()
		require.Zero(t, out.code, out.stdout+out.stderr)
		assert.Empty(t, askSlurm(t, "cat /var/tmp/power"), "it was suspended in the middle of the command")
		assert.Equal(t, sites, exemptNodes(t))
		assert.NotContains(t, labText(t, "slurm", "slurmctld.log"), "rate limit exceeded")
		awaitSlurm(t, "suspend exe0001\n", func() string { return labText(t, "slurm", "power.log") })
	})
}

func TestLabRollingRebootMeetsANewHostKey(t *testing.T) {
	t.Parallel()
	if !lab.EnterNewerSuite(t, "ssh-lab 1") {
		return
	}
	o := inLab(t)
	standInForReboots(t)
	trusted := labText(t, "known_hosts")
	// The stand-in for reboot ends its own session, once the server has a new key.
	const reboot = `#!/bin/sh
touch /var/tmp/down; until [ -e /var/tmp/up ]; do sleep 0.1; done
pid=$$; until [ "$(ps -o comm= -p "$pid")" = sshd-session ]; do pid=$(ps -o ppid= -p "$pid" | tr -d ' '); done
kill "$pid"
`
	require.NoError(t, os.WriteFile("/usr/local/bin/reboot", []byte(reboot), 0o755))
	wait := o.background(t.Context(), rollingLine("rolling reboot exe1 -y --wait-timeout 8s")...)
	awaitFile(t, "/var/tmp/down")
	askSlurm(t, "rm", lab.Path("hostkey"))
	askSlurm(t, "ssh-keygen -q -t ed25519 -f "+lab.Path("hostkey")+" -N", "")
	// The lab has a process namespace of its own, whose oldest sshd is the listener.
	askSlurm(t, "kill -HUP", askSlurm(t, "pgrep -o -x sshd"))
	listeners := func() int { return strings.Count(labText(t, "sshd.log"), "Server listening") }
	require.Eventually(t, func() bool { return listeners() == 2 }, patience, 20*time.Millisecond)
	askSlurm(t, "touch /var/tmp/up")

	out := wait()
	assert.Regexp(t, `exe0001 +failed +wait for boot .*run: clusterctl hostkey refresh exe0001`, out.stdout, out.stderr)
	assert.NotContains(t, labText(t, "sshd.log"), "drop connection")
	assert.Equal(t, trusted, labText(t, "known_hosts"))
}
