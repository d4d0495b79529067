package cli_test

import (
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// startJob returns the ID of a running job of root's.
func startJob(t *testing.T, options string) string {
	t.Helper()
	id := askSlurm(t, "sbatch --parsable --output=/dev/null --chdir=/ "+options, "--wrap=exec sleep 600")
	awaitSlurm(t, "R", func() string { return askSlurm(t, "squeue -h -o %t -j", id) })
	return id
}

const (
	asMember = "--set=hosts.login.user=member"
	runHooks = "--set=slurm.runHooks=true"
)

func TestLabJobCheckAtAProductionSite(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 5", "ipmi-lab 5", "slurm-lab --production") {
		return
	}
	l := inBMCLab(t, "{backend: native}").set("slurm.role=login")
	resetLabBMCs(t, "1", "exe0002", "exe0005")
	rolling := func(flags ...string) string {
		args := append([]string{"provision", "rolling", "exec", "-y"}, flags...)
		return inLab(t).refused(append(args, "--", "touch", lab.Path("home", "rolled"))...)
	}
	assert.Contains(t, rolling("-n", "exe5", "--not-in-slurm"), "cn5")

	askSlurm(t, "scontrol suspend", startJob(t, "--nodelist=exe0002"))
	refusal := l.expect("power off exe2 -y --not-in-slurm "+asMember, 2, `^$`).stderr
	assert.Contains(t, refusal, "sudo: true")
	assert.Contains(t, refusal, "--lose-jobs")
	assert.Contains(t, l.expect("power off exe2 -y", 2, `^$`).stderr, "exe0002 has jobs")
	assert.Contains(t, rolling("-n", "exe2", asMember), "PrivateData")
	assert.Contains(t, inLab(t).run("slurm", "job", "list", "exe2", asMember).stderr, "PrivateData hides other users' jobs")

	job := startJob(t, "--partition=gpu --gres=gpu:1")
	for _, flags := range []string{"-y", "-y --not-in-slurm"} {
		refusal := l.expect("power off exe5 "+flags, 2, `^$`).stderr
		assert.Contains(t, refusal, "exe0005 (cn5 in Slurm) has jobs")
		assert.NotContains(t, refusal, "--not-in-slurm")
	}
	assert.Contains(t, rolling("-n", "exe5", "--not-in-slurm"), "cn5")
	status := inLab(t).run("node", "status", "exe5", "--timeout", "1m", "-o", "json").stdout
	assert.Regexp(t, `"(mixed|allocated)`, status, "the state is that of cn5")
	assert.NotContains(t, status, "not in Slurm")
	assert.Empty(t, bmcLog("exe0002")+bmcLog("exe0005"))
	assert.NoFileExists(t, lab.Path("home", "rolled"))

	askSlurm(t, "scancel", job)
	awaitSlurm(t, "", func() string { return askSlurm(t, "squeue -h -p gpu") })
	l.expect("power off exe5 -y", 0, `exe0005 +ok`)
	l.expect("power off exe2 -y --lose-jobs "+asMember, 0, `exe0002 +ok`)
}

func TestLabViaSlurmAtAProductionSite(t *testing.T) {
	t.Parallel()
	const srunHooks = "--conf SrunProlog=$LAB/slurm/hooks/SrunProlog --conf SrunEpilog=$LAB/slurm/hooks/SrunEpilog"
	const jobHooks = "--conf PrologSlurmctld=$LAB/slurm/hooks/PrologSlurmctld --conf SlurmctldParameters=rl_enable"
	if !lab.EnterEachSuite(t, "ssh-lab 5", "slurm-lab --production "+srunHooks+" "+jobHooks) {
		return
	}
	subtest := func(name string, test func(t *testing.T, o operator)) {
		t.Run(name, func(t *testing.T) {
			labShell(t, ": >slurm/hooks.log")
			test(t, inLab(t).with("CLUSTERCTL_NODES=exe[1-2]"))
		})
	}
	hooksLog := func(t *testing.T) string { return labShell(t, "cat slurm/hooks.log") }
	stepHooks := []string{"SrunProlog", "Prolog", "TaskProlog", "TaskEpilog", "SrunEpilog"}
	marker := lab.Path("ran")
	refusesAll := func(t *testing.T, o operator, hooks ...string) {
		for _, line := range []string{
			"exec --via slurm -y -- touch " + marker,
			"exec --via slurm --dry-run -- touch " + marker,
			"copy --via slurm -y /etc/hosts " + marker,
			"copy --via slurm --dry-run /etc/hosts " + marker,
		} {
			refusal := o.refused(strings.Fields(line)...)
			assert.Contains(t, refusal, "slurm.runHooks", line)
			for _, hook := range hooks {
				assert.Contains(t, refusal, " "+hook+" "+lab.Path("slurm", "hooks", hook), line)
			}
		}
		assert.Empty(t, hooksLog(t))
		assert.NoFileExists(t, marker)
	}

	subtest("doctor reports the settings", func(t *testing.T, o operator) {
		report := o.run("doctor", "--remote", asMember).stdout
		for _, finding := range []string{
			`warning +login +Slurm hooks +exec or copy via Slurm is refused.*TaskEpilog`,
			`warning +login +Slurm private data +PrivateData=jobs,usage: .*job check`,
			`Slurm power saving .*10m.*rolling run`,
			`warning +login +Slurm node names +NodeHostname puts cn5 on exe0005`,
		} {
			assert.Regexp(t, finding, report)
		}
		assert.Equal(t, lab.OnNewerSuite(), strings.Contains(report, "rl_enable gives an account 30 requests"))
		assert.Regexp(t, `ok +login +Slurm private data`, o.run("doctor", "--remote").stdout)
		assert.Empty(t, hooksLog(t))
	})
	subtest("hooks are not set off unasked", func(t *testing.T, o operator) { refusesAll(t, o, stepHooks...) })
	subtest("hooks that may run see no real job", func(t *testing.T, o operator) {
		cpus := strconv.Itoa(runtime.NumCPU())
		assert.Equal(t, "exe0001: "+cpus+"\nexe0002: "+cpus+"\n", o.ok("exec", "--via", "slurm", runHooks, "--", "nproc"))
		awaitSlurm(t, "2", func() string { return strconv.Itoa(strings.Count(hooksLog(t), "TaskEpilog")) })
		for line := range strings.Lines(hooksLog(t)) {
			match := regexp.MustCompile(`^(\w+) \w* job=(-?\d+)\n`).FindStringSubmatch(line)
			require.NotNil(t, match, line)
			assert.Contains(t, stepHooks, match[1])
			// Slurm 26.05 gives SrunProlog the ID as a signed number.
			id, err := strconv.ParseInt(match[2], 10, 64)
			require.NoError(t, err)
			assert.GreaterOrEqual(t, uint32(id), uint32(4294901760), line)
		}
		assert.Empty(t, askSlurm(t, "sinfo -h -R"))
	})
	subtest("hooks of jobs alone do not stand in the way", func(t *testing.T, o operator) {
		lab.ConfigureSlurm(t, "SrunProlog=", "Prolog=", "TaskProlog=", "TaskEpilog=", "SrunEpilog=")
		labShell(t, ": >slurm/hooks.log")
		assert.Equal(t, "exe0001: hi\nexe0002: hi\n", o.ok("exec", "--via", "slurm", "--", "echo", "hi"))
		assert.Empty(t, hooksLog(t))
	})
	subtest("a controller that is down", func(t *testing.T, o operator) {
		labShell(t, `kill -9 $(cat slurm/slurmctld.pid); touch /etc/slurm/hooks.conf
			printf 'MessageTimeout=2\nInclude hooks.conf\n' >>/etc/slurm/slurm.conf`)
		assert.Equal(t, "exe0001: hi\nexe0002: hi\n", o.ok("exec", "--via", "slurm", "--", "echo", "hi"))

		labShell(t, `echo "taskepilog = $PWD/slurm/hooks/TaskEpilog" >/etc/slurm/hooks.conf`)
		assert.Contains(t, o.refused("exec", "--via", "slurm", "--", "touch", marker), "TaskEpilog")
		labShell(t, "echo nonsense >/etc/slurm/slurm.conf")
		assert.Contains(t, o.refused("exec", "--via", "slurm", "--", "touch", marker), "slurm.conf cannot be read")
		assert.NoFileExists(t, marker)
	})
}
