package cli_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

// askSlurm runs one of Slurm's own clients, as root and not through ssh.
func askSlurm(t *testing.T, words string, more ...string) string {
	t.Helper()
	argv := append(strings.Fields(words), more...)
	output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	require.NoError(t, err, "%q: %s", argv, output)
	return strings.TrimSuffix(string(output), "\n")
}

func awaitSlurm(t *testing.T, want string, get func() string) {
	t.Helper()
	for deadline := time.Now().Add(2 * patience); get() != want; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "wanted %q, and got %q", want, get())
	}
}

// enterSlurmLab returns an operator whose login prints a banner.
func enterSlurmLab(t *testing.T) (operator, bool) {
	t.Parallel()
	if !lab.EnterEachSuite(t, "ssh-lab 4", "slurm-lab") {
		return operator{}, false
	}
	require.NoError(t, os.MkdirAll(lab.Path("home", ".ssh"), 0o755))
	require.NoError(t, os.WriteFile(lab.Path("home", ".ssh", "rc"), []byte("echo 'Welcome|to|the|lab'\n"), 0o644))
	return inLab(t), true
}

func TestLabSlurmNodesAndJobs(t *testing.T) {
	o, inside := enterSlurmLab(t)
	if !inside {
		return
	}
	const hostile = "a|b\n9 running forged \x1b[2J"
	const submit = "sbatch --parsable --output=/dev/null --chdir=/"
	askSlurm(t, submit+" --nodelist=exe0001 --ntasks=2", "--wrap=exec sleep 600", "--job-name="+hostile)
	askSlurm(t, submit+" --nodelist=exe0002 --ntasks=1", "--wrap=exec sleep 600")
	askSlurm(t, submit+" --nodelist=exe0003", "--wrap=exit 3")
	askSlurm(t, submit+" --hold --array=1-5 --wrap=true")
	awaitSlurm(t, "1 R\n2 R\n4_[1-5] PD", func() string { return askSlurm(t, "squeue -h --sort=i -o", "%i %t") })
	reason := func(node string) string { return askSlurm(t, "sinfo -h -p main -O Reason: -n", node) }

	o.subtest("jobs", func(t *testing.T, o operator) {
		table := o.ok(slurmLine("job list")...)
		assert.Equal(t, 4, strings.Count(table, "\n"))
		assert.Contains(t, table, `a|b\n9 running forged \x1b[2J`)
		assert.Equal(t, hostile, fromJSON[[]struct{ Name string }](t, o.ok(slurmLine("job list -n exe1 -o json")...))[0].Name)
		assert.Equal(t, "4_[1-5]\n", o.ok(slurmLine("job list --state pending --user root -o jq=.[].id")...))
		assert.Equal(t,
			"USER  ACCOUNT  PARTITION  RUNNING  PENDING  TOTAL  CPUS\n"+
				"root  root     main       2        5        7      3\n", o.ok(slurmLine("job summary")...))
		awaitSlurm(t, "3 3 exe0003\n", func() string {
			return o.ok(slurmLine("job history --since 10m --state failed -o", `jq=.[] | "\(.id) \(.exitCode) \(.nodes)"`)...)
		})
		assert.Equal(t, "failed\n", o.ok(slurmLine("job history --jobs 3 --user root -o jq=.[].state")...))
	})
	o.subtest("nodes", func(t *testing.T, o operator) {
		const want = `NODE     STATE      PARTITIONS  CPUS
exe0001  allocated  main        2/2
exe0002  mixed      main        1/2
exe0003  idle       debug,main  0/2
exe0004  idle       debug,main  0/2
`
		assert.Equal(t, want, o.ok(slurmLine("node list")...))
		assert.Equal(t, want, o.with("SINFO_PARTITION=debug").ok(slurmLine("node list --set slurm.role=local")...))
		assert.Equal(t, "exe[0001-0002]\n", o.ok(slurmLine("node nodeset alloc")...))
		assert.Equal(t, "exe[0003-0004]\n", o.ok("node", "select", "@slurm:debug&@state:idle"))
		assert.Equal(t,
			"PARTITION  DEFAULT  STATE  MAX-TIME  NODES(A/I/O/T)  NODES\n"+
				"debug      -        up     00:30:00  0/2/0/2         exe[0003-0004]\n",
			o.ok(slurmLine("partition debug")...))
	})
	o.subtest("import", func(t *testing.T, o operator) {
		askSlurm(t, "scontrol update NodeName=exe0002 AvailableFeatures=ib,bigmem")
		type entry struct {
			Nodes      string
			Attributes map[string]string
		}
		assert.ElementsMatch(t, []entry{
			{"exe[0001-0004]", map[string]string{"cpus": "2", "memoryMiB": "1000"}},
			{"exe[0001-0002]", map[string]string{"partitions": "main"}},
			{"exe[0003-0004]", map[string]string{"partitions": "debug,main"}},
			{"exe0002", map[string]string{"features": "ib,bigmem"}},
		}, fromJSON[[]entry](t, o.ok("config", "import", "slurm", "-o", "jq=.spec.nodes")))
	})
	o.subtest("drain and resume", func(t *testing.T, o operator) {
		const text = `"fan" it's $HOME; Lüfter\`
		o.ok(slurmLine("node drain --dry-run", text, "exe[2-3]")...)
		for _, nodes := range []string{"ALL", "pair", "exe2,dead01"} {
			assert.Contains(t, o.refused(slurmLine("node drain -y --force", text, nodes)...), "Slurm lists no node")
		}
		assert.Equal(t, "none", reason("exe[0001-0004]"))

		logins := func() int {
			log, err := os.ReadFile(lab.Path("sshd.log"))
			require.NoError(t, err)
			return strings.Count(string(log), "Accepted publickey")
		}
		before := logins()
		assert.Equal(t, "NODES           RESULT\nexe[0002-0003]  changed\n",
			o.ok(slurmLine("node drain -y", text, "@slurm:main&exe[2-3]")...))
		assert.Equal(t, before+1, logins())
		assert.Equal(t, text, reason("exe[0002-0003]"))
		assert.Equal(t, "R", askSlurm(t, "squeue -h -o %t -w exe0002"))

		askSlurm(t, "scontrol update NodeName=exe0004 State=DOWN", "Reason="+hostile)
		reasons := o.ok(slurmLine("node reasons")...)
		assert.Equal(t, 3, strings.Count(reasons, "\n"))
		assert.Regexp(t, `exe\[0002-0003\] +2 +\dm +lab +"fan"`, reasons)
		assert.NotContains(t, reasons, "\x1b")

		assert.Equal(t, "NODES           RESULT\nexe[0002-0004]  changed\nexe0001         unchanged\n",
			o.ok(slurmLine("node resume exe[1-4] -y")...))
		assert.Equal(t, "none", reason("exe[0001-0004]"))
	})
	o.subtest("someone else's drain", func(t *testing.T, o operator) {
		askSlurm(t, "scontrol update NodeName=exe0001 State=DRAIN", "Reason=DIMM dead")
		o.ok("slurm", "node", "drain", "power work", "exe[1-2]", "-y")
		assert.Equal(t, "power work (before: DIMM dead)", reason("exe0001"))
		assert.Regexp(t, `exe0001 +still drained +DIMM dead\nexe0002 +changed`, o.ok(slurmLine("node resume exe[1-2] -y")...))
		assert.Equal(t, "exe0001 DIMM dead\n", o.drainReasons())
		o.ok(slurmLine("node drain fan exe1 --replace -y")...)
		assert.Equal(t, "fan", reason("exe0001"))
		o.ok(slurmLine("node resume exe1 -y")...)
		assert.Empty(t, o.drainReasons())
	})
	o.subtest("reservations", func(t *testing.T, o operator) {
		start := time.Now().Add(48 * time.Hour).In(time.FixedZone("", 9*3600))
		out := o.run(slurmLine("reservation create m1 exe[1,4] --duration 90m -y --start", start.Format(time.RFC3339))...)
		require.Zero(t, out.code, out.stderr)
		assert.Contains(t, out.stderr, "jobs on exe0001 may still run then")
		assert.Regexp(t, "StartTime="+strconv.FormatInt(start.Unix(), 10)+` .* Duration=01:30:00 Nodes=exe\[0001,0004\] .* Flags=MAINT`,
			askSlurm(t, "env SLURM_TIME_FORMAT=%s scontrol -o show reservation m1"))
		assert.Equal(t, "exe[0001,0004]\n", o.ok(slurmLine("reservation list -o nodeset")...))
		o.ok(slurmLine("reservation delete m1 -y")...)
		assert.Equal(t, "No reservations in the system", askSlurm(t, "scontrol show reservation"))
	})
	o.subtest("a requeued job keeps the run that failed", func(t *testing.T, o operator) {
		askSlurm(t, "scontrol update NodeName=exe0002 State=DOWN Reason=psu")
		awaitSlurm(t, "node_fail exe0002\npending \n", func() string {
			return o.ok(slurmLine("job history --jobs 2 -o", `jq=.[] | "\(.state) \(.nodes)"`)...)
		})
	})
	o.subtest("partitions that are empty, inactive or for large jobs", func(t *testing.T, o operator) {
		askSlurm(t, "scontrol create PartitionName=empty")
		askSlurm(t, "scontrol create PartitionName=Big Nodes=exe0003 MinNodes=1024 MaxNodes=2048 State=INACTIVE")
		assert.Equal(t, "0\n", o.ok("node", "select", "--count", "@slurm:empty"))
		assert.Regexp(t, `Big +- +inactive +unlimited +2048 `, o.ok(slurmLine("partition Big -o wide")...))
	})

	pid, err := os.ReadFile(lab.Path("slurm", "slurmctld.pid"))
	require.NoError(t, err)
	controller, err := strconv.Atoi(strings.TrimSpace(string(pid)))
	require.NoError(t, err)
	conf, err := os.ReadFile("/etc/slurm/slurm.conf")
	require.NoError(t, err)
	// failDuring makes the controller fail while the question is open, and the
	// clients impatient until the subtest ends.
	failDuring := func(t *testing.T, o operator, signal syscall.Signal) outcome {
		d := o.converse(slurmLine("node drain late exe4")...).await("[y/N]")
		require.NoError(t, os.WriteFile("/etc/slurm/slurm.conf", []byte(string(conf)+"MessageTimeout=1\n"), 0o644))
		t.Cleanup(func() { require.NoError(t, os.WriteFile("/etc/slurm/slurm.conf", conf, 0o644)) })
		require.NoError(t, syscall.Kill(controller, signal))
		return d.answer("[y/N]", "y").end()
	}
	o.subtest("a frozen controller", func(t *testing.T, o operator) {
		t.Cleanup(func() { assert.Equal(t, "none", reason("exe0004")) }) // with patient clients again
		out := failDuring(t, o, syscall.SIGSTOP)
		assert.Equal(t, []any{1, "NODES    RESULT\nexe0004  not sent\n"}, []any{out.code, out.stdout}, out.stderr)
		require.NoError(t, syscall.Kill(controller, syscall.SIGCONT))
	})
	o.subtest("a dead controller", func(t *testing.T, o operator) {
		out := failDuring(t, o, syscall.SIGKILL)
		assert.Equal(t, []any{1, "NODES    RESULT\nexe0004  not sent\n"}, []any{out.code, out.stdout}, out.stderr)
		for _, args := range [][]string{slurmLine("node list -o json"), slurmLine("job list -o json"), {"node", "select", "@state:idle"}} {
			out := o.run(args...)
			assert.Equal(t, []any{1, ""}, []any{out.code, out.stdout})
			assert.Regexp(t, `s(info|queue) on exe0001 exited 1: .*Unable to contact slurm controller`, out.stderr)
		}
		assert.Equal(t, "failed\n", o.ok(slurmLine("job history --jobs 3 -o jq=.[].state")...))
	})
}

func TestLabSlurmAccounts(t *testing.T) {
	o, inside := enterSlurmLab(t)
	if !inside {
		return
	}
	o.ok(slurmLine("account add optics --dry-run")...)
	assert.Equal(t, "proj\nroot", askSlurm(t, "sacctmgr -nP show account Format=Account"))
	for _, words := range []string{
		"account add optics --set slurm.organization=campus --description lenses", "user add daemon", "user add daemon optics",
		"user default daemon optics", "account coordinator optics daemon", "account shares optics 40",
	} {
		assert.Regexp(t, "^changed: ", o.ok(slurmLine(words, "-y")...))
	}
	assert.Regexp(t, "^unchanged: ", o.ok(slurmLine("user add daemon optics optics -y")...))
	assert.Contains(t, o.refused(slurmLine("user add nosuch -y")...), "knows no user nosuch")
	assert.Equal(t, "optics|campus|lenses|daemon",
		askSlurm(t, "sacctmgr -nP show account optics WithCoord Format=Account,Org,Descr,Coordinators"))
	assert.Equal(t, "lab||40\nlab|daemon|1", askSlurm(t, "sacctmgr -nP show association Account=optics Format=Cluster,User,Fairshare"))
	assert.Equal(t, "daemon|optics\nlab|proj\nroot|root", askSlurm(t, "sacctmgr -nP show user Format=User,DefaultAccount"))

	askSlurm(t, "sacctmgr -i modify account optics set MaxWall=90 GrpTRES=cpu=8")
	assert.Contains(t, o.ok(slurmLine("account list")...), "optics   root    40      daemon        campus        lenses\n")
	assert.Equal(t, `ACCOUNT  USER    SHARES  GRP-TRES  MAX-JOBS  MAX-WALL  QOS
optics   -       40      cpu=8     -         01:30:00  normal
optics   daemon  1       -         -         01:30:00  normal
`, o.ok(slurmLine("account limits optics")...))
	assert.Equal(t, `USER    ACCOUNT  SHARES  DEFAULT  ADMIN
daemon  optics   1       optics   None
daemon  proj     1       optics   None
`, o.ok(slurmLine("user list daemon")...))
	awaitSlurm(t, "0.952381\n", func() string {
		return o.ok(slurmLine("account shares optics -o jq=.[0].normalizedShares")...)
	})
}
