//go:build linux

package repair_test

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

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/repair"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// The lab's nodes, by what is wrong with each. The first is also the login host.
const (
	personsDrain = "exe0001"
	cured        = "exe0002"
	hung         = "exe0003"
	broken       = "exe0004"
	offender     = "exe0005"
	busy         = "exe0006"
	stuck        = "exe0007"
)

const (
	// operatorVariable has the test binary repair the lab. With the value "dying" it is killed at every step.
	operatorVariable = "CLUSTERCTL_TEST_REPAIR"
	// standInDir has the files through which the stand-ins and the test talk. It is a tmpfs of the lab.
	standInDir = "/var/tmp/"
	patience   = 2 * time.Minute
	// hungAddress is that of the node which hangs.
	hungAddress = "127.1.0.4/32"
)

func TestMain(m *testing.M) {
	mode := os.Getenv(operatorVariable)
	if mode == "" {
		os.Exit(m.Run())
	}
	if err := operate(context.Background(), mode == "dying"); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// operate resumes the lab's repair if one was cut off, and otherwise starts one.
func operate(ctx context.Context, isDying bool) error {
	site, err := cluster.Open(ctx, cluster.Options{Env: os.Environ(), StateDir: standInDir + "run/state", Set: []string{
		"naming.rules=[{bmc: 'bmc-{name}'}]", "credentials.bmc={username: admin, password: {fromEnv: LAB_BMC_PASSWORD}}",
		"bmc.credential=bmc", "bmc.order=[ipmi]", "bmc.ipmi={backend: native}", "bmc.ipmi.timeout=10s",
	}})
	if err != nil {
		return err
	}
	defer site.Close()
	own := check.Check{Name: "own", Script: `! cat "` + standInDir + `run/$(node).fault" 2>/dev/null`, Remedy: check.Reboot}
	r := repair.Repair{Site: site}
	r.Options = repair.Options{Checks: []check.Check{own}, Verify: []string{"own"}, MaxRepairs: 6, WaitTimeout: time.Minute}
	if isDying {
		r.Watch = dieAtEachNewStep
	}

	runs, err := site.Runs().List()
	if err != nil {
		return err
	}
	if len(runs) > 0 && runs[len(runs)-1].Status == provision.RunInterrupted {
		return resume(ctx, r, runs[len(runs)-1])
	}
	plan, err := r.Plan(ctx, nodeset.MustParse("exe[0001-0007]"))
	if err != nil {
		return err
	}
	_, err = plan.Apply(ctx, change.Yes)
	return err
}

func resume(ctx context.Context, r repair.Repair, run provision.Run) error {
	rolling, err := r.Rolling(ctx, run.Options)
	if err != nil {
		return err
	}
	plan, err := rolling.PlanResume(ctx, r.Site.Gate(), run.ID)
	if err != nil {
		return err
	}
	_, err = plan.Apply(ctx, change.Yes)
	return err
}

// dieAtEachNewStep kills the process once a step is in the journal, and before the step is sent.
//
// Nothing is killed while the file "cycling" exists, from just before the power cycle until the BMC has
// it. A kill in between leaves the hung node drained, as TestAPowerCycleInDoubtIsNotSentAgain shows.
func dieAtEachNewStep(n provision.RunNode) {
	if exists("cycling") {
		return
	}
	marker := fmt.Sprintf("%srun/killed %s %s %s", standInDir, n.Name, n.State, n.Stage)
	if err := os.Mkdir(marker, 0o755); err == nil {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	if n.Name == hung && strings.HasPrefix(n.Stage, provision.StageBootID) {
		_ = os.WriteFile(standInDir+"run/cycling", nil, 0o644)
	}
}

func sh(t *testing.T, script string) string {
	t.Helper()
	said, err := exec.Command("sh", "-c", script).CombinedOutput()
	require.NoError(t, err, "%s: %s", script, said)
	return strings.TrimSpace(string(said))
}

func awaitOutput(t *testing.T, script, want string) {
	t.Helper()
	for deadline := time.Now().Add(patience); sh(t, script) != want; time.Sleep(100 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "%s: wanted %q, and got %q", script, want, sh(t, script))
	}
}

func exists(name string) bool {
	_, err := os.Stat(standInDir + "run/" + name)
	return err == nil
}

// installStandIns gives each node a boot id in a file, and a reboot that only asks the test for one.
// After each change, "sent" has the test kill a dying operator before that has its answer.
func installStandIns(t *testing.T) {
	for _, dir := range []string{"/usr/local/bin", standInDir} {
		require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, ""))
	}
	for name, script := range map[string]string{
		"node": `set -- $SSH_CONNECTION; echo "exe000$((${3##*.} - 1))"`,
		"cat": `case $1 in /proc/sys/kernel/random/boot_id) set -- "/var/tmp/run/$(node).boot" ;;
			/proc/uptime) [ ! -e "/var/tmp/run/$(node).booted" ] || exec echo 0 0; esac; exec /bin/cat "$@"`,
		"sent": `cd /var/tmp/run; [ -e dying ] && [ ! -e cycling ] || exit 0
			: >"killed after $1"; : >sent; while [ -e sent ]; do sleep 0.02; done`,
		"reboot": `echo reboot >>"/var/tmp/run/$(node).restarts"; sent reboot`,
		"scontrol": `/usr/bin/scontrol "$@" || exit; [ -n "$SSH_CONNECTION" ] || exit 0
			case $* in *repair:*) sent leaving ;; *rolling*) sent taking ;; *update*) sent resume; esac`,
		"epilog": `while [ -e "/var/tmp/run/$SLURMD_NODENAME.stuck" ]; do /bin/sleep 0.1; done`,
	} {
		require.NoError(t, os.WriteFile("/usr/local/bin/"+name, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	require.Equal(t, "/usr/local/bin/reboot", sh(t, "ssh -F $LAB/ssh_config exe0002 command -v reboot"))
	for n := 1; n <= 7; n++ {
		node := fmt.Sprintf("exe%04d", n)
		hook := fmt.Sprintf(`#!/bin/sh
			case $* in 'power 0') rm -f /var/tmp/run/cycling; /usr/local/bin/sent cycle ;;
			'power 1') echo cycle >>/var/tmp/run/%s.restarts; esac`, node)
		require.NoError(t, os.WriteFile(lab.Path("bmc", node, "hook"), []byte(hook), 0o755))
		require.NoError(t, os.WriteFile(lab.Path("bmc", node, "power"), []byte("1\n"), 0o644))
	}
}

func stopSlurmd(t *testing.T, node string) {
	pid, err := strconv.Atoi(sh(t, "cat $LAB/slurm/"+node+".pid"))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
}

// breakNodes sets the scene, with a new record and no earlier journal. It returns the running job.
func breakNodes(t *testing.T) (job string) {
	sh(t, `cd /var/tmp; rm -rf run; mkdir -m 777 run; for n in 1 2 3 4 5 6 7; do echo old >run/exe000$n.boot; done
		scontrol update nodename=exe[0001-0007] state=resume 2>/dev/null || true`)
	awaitOutput(t, "sinfo -h -p all -o '%D %t'", "7 idle")
	for range 2 {
		sh(t, "scontrol update nodename="+offender+" state=drain reason='Epilog error'")
		require.Empty(t, sh(t, operatorVariable+"=living "+os.Args[0]))
		// Slurm takes a resumed node for silent until its next ping, and a repair would reboot such a node.
		awaitOutput(t, "sinfo -h -p all -o '%D %t'", "7 idle")
	}

	const submit = "sbatch --parsable -p all -o /dev/null -D / --no-requeue -w "
	job = sh(t, submit+busy+" --wrap 'until [ -e /var/tmp/run/go ]; do sleep 0.1; done'")
	sh(t, ": >/var/tmp/run/"+stuck+".stuck; "+submit+stuck+" --wrap true")
	awaitOutput(t, "squeue -h --sort=i -o '%N %t'", busy+" R\n"+stuck+" CG")
	for node, reason := range map[string]string{
		personsDrain: "NHC: fault (before: awaiting part)",
		cured:        "NHC: fault",
		broken:       "NHC: fault",
		offender:     "Epilog error",
		busy:         "Prolog error",
		stuck:        "Kill task failed",
	} {
		sh(t, fmt.Sprintf("scontrol update nodename=%s state=drain reason='%s'", node, reason))
	}
	sh(t, fmt.Sprintf("cd /var/tmp/run; for n in %s %s %s; do echo 'it is broken' >$n.fault; done", cured, broken, busy))
	stopSlurmd(t, hung)
	sh(t, "ip route add table local unreachable "+hungAddress)
	sh(t, "scontrol update nodename="+hung+" state=down reason='Not responding'")
	return job
}

// boot does what a restart would do to a node.
func boot(t *testing.T, node string) {
	assert.Empty(t, sh(t, "squeue -h -t running -w "+node), "%s has a job", node)
	if node == hung {
		sh(t, "ip route del table local unreachable "+hungAddress)
	} else {
		stopSlurmd(t, node)
	}
	if node != broken {
		sh(t, fmt.Sprintf("cd /var/tmp/run; rm -f %s.fault %[1]s.stuck", node))
	}
	sh(t, fmt.Sprintf("echo new >/var/tmp/run/%s.boot; : >/var/tmp/run/%[1]s.booted; slurmd -b -N %[1]s >/dev/null 2>&1", node))
}

// serve plays the hardware and the job's owner for one operator. It returns what the operator said,
// and whether the operator was killed.
func serve(t *testing.T, mode string) (said string, wasKilled bool) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	operator := exec.CommandContext(ctx, os.Args[0])
	operator.Env = append(os.Environ(), operatorVariable+"="+mode)
	var output strings.Builder
	operator.Stdout = &output
	operator.Stderr = &output
	require.NoError(t, operator.Start())
	ended := make(chan error, 1)
	go func() { ended <- operator.Wait() }()

	for len(ended) == 0 {
		if exists("sent") {
			_ = operator.Process.Kill() // it may have died by itself
			require.NoError(t, os.Remove(standInDir+"run/sent"))
		}
		restarted, err := filepath.Glob(standInDir + "run/*.restarts")
		require.NoError(t, err)
		for _, file := range restarted {
			node := strings.TrimSuffix(filepath.Base(file), ".restarts")
			if exists(node + ".booted") {
				continue
			}
			boot(t, node)
		}
		if exists(cured+".booted") && exists(stuck+".booted") && exists(hung+".booted") && !exists("go") {
			sh(t, ": >/var/tmp/run/go")
		}
		time.Sleep(20 * time.Millisecond)
	}
	require.NoError(t, ctx.Err(), "the repair hangs:\n%s", sh(t, "sinfo -p all -N -o '%N %T %E'; squeue"))
	return output.String(), !operator.ProcessState.Exited()
}

func assertRightEnds(t *testing.T, job, said string) {
	const want = `exe0001 NHC: fault (before: awaiting part)
exe0004 repair: the ladder is used up; found own: it is broken; tried check, reboot (before: NHC: fault)
exe0005 repair: repeat offender, repaired 2 times within three days; found nothing; tried check (before: Epilog error)`
	assert.Equal(t, want, sh(t, "sinfo -h -N -p all -t drain,down -o '%N %E'"), said)
	const restarts = "exe0002.restarts:reboot\nexe0003.restarts:cycle\nexe0004.restarts:reboot\n" +
		"exe0006.restarts:reboot\nexe0007.restarts:reboot"
	assert.Equal(t, restarts, sh(t, "cd /var/tmp/run; grep . *.restarts"), "each is restarted once")
	awaitOutput(t, "sacct -a -X -n -P -o state -j "+job, "COMPLETED")
	awaitOutput(t, "sinfo -h -p all -n exe[0002-0003,0006-0007] -o '%D %t'", "4 idle")

	said, _ = serve(t, "living")
	assert.Empty(t, said, "the next repair has nothing to do")
	assert.Equal(t, want, sh(t, "sinfo -h -N -p all -t drain,down -o '%N %E'"))
}

func TestLabRepair(t *testing.T) {
	t.Parallel()
	const slurmLab = "slurm-lab --conf 'NodeName=exe[0005-0007] Port=[17005-17007] CPUs=2 RealMemory=1000' " +
		"--conf 'PartitionName=all Nodes=exe[0001-0007]' --conf Epilog=/usr/local/bin/epilog"
	if !lab.Enter(t, "ssh-lab 7", "ipmi-lab --healthy 7", slurmLab) {
		return
	}
	installStandIns(t)
	sh(t, "for n in 5 6 7; do slurmd -N exe000$n >/dev/null 2>&1; done")

	t.Run("in one go", func(t *testing.T) {
		job := breakNodes(t)
		said, wasKilled := serve(t, "living")
		require.False(t, wasKilled)
		assert.Contains(t, said, "exe[0004-0005]")
		assertRightEnds(t, job, said)
	})

	t.Run("killed at every step", func(t *testing.T) {
		job := breakNodes(t)
		sh(t, ": >/var/tmp/run/dying")
		kills := 0
		said, wasKilled := serve(t, "dying")
		for ; wasKilled; kills++ {
			said, wasKilled = serve(t, "dying")
		}
		t.Logf("killed %d times", kills)
		assert.Greater(t, kills, 40)
		for _, step := range []string{
			"after taking", "after reboot", "after cycle", "after resume", "after leaving",
			busy + " out check", busy + " out reboot", busy + " out wait for boot (reboot)", busy + " out verdict",
			hung + " out read power state (power-cycle)", hung + " out wait for boot (power-cycle)",
		} {
			assert.True(t, exists("killed "+step), step)
		}
		assertRightEnds(t, job, said)
	})
}
