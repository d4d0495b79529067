package check_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// mountDeadFileSystem mounts a FUSE file system that takes requests and never answers. A
// process that asks it stays in state D even when it is killed, until revive is called.
func mountDeadFileSystem(t *testing.T, dir string) (revive func()) {
	require.NoError(t, os.Mkdir(dir, 0o755))
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skipf("there is no FUSE: %v", err)
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device)
	require.NoError(t, unix.Mount("dead", dir, "fuse", 0, options))

	request := make([]byte, 1<<20)
	_, err = unix.Read(device, request)
	require.NoError(t, err)
	// The first request must be answered: a header with its number, and the protocol's version 7.22.
	reply := make([]byte, 40)
	binary.NativeEndian.PutUint32(reply, uint32(len(reply)))
	copy(reply[8:16], request[8:16])
	binary.NativeEndian.PutUint32(reply[16:], 7)
	binary.NativeEndian.PutUint32(reply[20:], 22)
	_, err = unix.Write(device, reply)
	require.NoError(t, err)
	go func() {
		defer func() { _ = unix.Close(device) }()
		for {
			if _, err := unix.Read(device, request); err == unix.ENODEV {
				return
			}
		}
	}()
	revive = func() { _ = unix.Unmount(dir, unix.MNT_FORCE|unix.MNT_DETACH) } // a second call fails
	t.Cleanup(revive)
	return revive
}

// countProcesses returns how many of the lab's processes have that name and state.
func countProcesses(name, state string) int {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	count := 0
	for _, file := range files {
		if stat, _ := os.ReadFile(file); strings.Contains(string(stat), " ("+name+") "+state+" ") {
			count++
		}
	}
	return count
}

func TestLabChecks(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 12") {
		return
	}
	mountInLab(t, "-t", "tmpfs", "-o", "size=8m,mode=755", "tmpfs", "/usr/local/bin")
	install := func(t *testing.T, name, script string) {
		require.NoError(t, os.WriteFile("/usr/local/bin/"+name, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	}
	// A stand-in tells the hosts apart by the address that was dialled.
	replay := func(t *testing.T, program string, recordings []string) nodeset.Set {
		install(t, program, `set -- $SSH_CONNECTION; cat "$0.$3"`)
		for i, name := range recordings {
			file := fmt.Sprintf("/usr/local/bin/%s.127.1.0.%d", program, i+2)
			require.NoError(t, os.WriteFile(file, []byte(recording(t, name)), 0o644))
		}
		return nodeset.MustParse(fmt.Sprintf("exe[0001-%04d]", len(recordings)))
	}
	open := func(t *testing.T, settings ...string) *check.Client {
		site, err := cluster.Open(t.Context(), cluster.Options{Env: os.Environ(), Set: settings})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, site.Close()) })
		checker, err := site.Checker(cluster.Access{})
		require.NoError(t, err)
		return checker
	}
	first := nodeset.MustParse("exe0001")

	t.Run("recordings of nvidia-smi", func(t *testing.T) {
		names := slices.Sorted(maps.Keys(recordedLogs))
		results, err := open(t).Run(t.Context(), replay(t, "nvidia-smi", names), check.Request{Only: []string{"gpu"}})
		require.NoError(t, err)
		for i, name := range names {
			assert.Equal(t, recordedLogs[name], describe(results[i].Value), name)
		}
	})

	t.Run("recordings of the kernel, over OpenSSH", func(t *testing.T) {
		nodes := replay(t, "dmesg", []string{"xid119.log", "xid79-sxid20034.log", "xid149-154.log", "xid45-hung-task.log"})
		results, err := open(t, "ssh.transport=openssh").Run(t.Context(), nodes, check.Request{Only: []string{"kernel"}})
		require.NoError(t, err)
		for i, cause := range []string{"Xid 119", "Xid 79", "Xid 149", "hung task"} {
			assert.Contains(t, describe(results[i].Value)[0], "failed, reboot: "+cause)
		}
	})

	install(t, "dmesg", "echo Linux version 6")
	t.Run("one login, and nothing is written", func(t *testing.T) {
		require.NoError(t, os.Truncate(lab.Path("sshd.log"), 0))
		// With no room for a file, the first byte that is written to one ends its writer.
		install(t, "nvidia-smi", "cat <<EOF\n"+nvidiaLog(cleanECC)+"EOF")
		install(t, "sh", `ulimit -f 0; exec /bin/sh "$@"`)
		defer func() { assert.NoError(t, os.Remove("/usr/local/bin/sh")) }()
		results, err := open(t).Run(t.Context(), first, check.Request{})
		require.NoError(t, err)
		for _, name := range []string{"gpu", "kernel", "memory", "clock"} {
			assert.True(t, results[0].Value.Of(name).Passed(), "%s: %v", name, results[0].Value)
		}
		log, err := os.ReadFile(lab.Path("sshd.log"))
		require.NoError(t, err)
		assert.Equal(t, 1, strings.Count(string(log), "Accepted publickey"))
		left, err := os.ReadDir(lab.Path("home"))
		require.NoError(t, err)
		assert.Empty(t, left)
	})

	t.Run("probes in state D", func(t *testing.T) {
		dead := lab.Path("dead")
		revive := mountDeadFileSystem(t, dead)
		fstab := fmt.Sprintf("dead %s fuse defaults\nproc /proc proc defaults\na:/a /absent nfs defaults\n", dead)
		require.NoError(t, os.WriteFile(lab.Path("fstab"), []byte(fstab), 0o644))
		mountInLab(t, "--bind", lab.Path("fstab"), "/etc/fstab")
		install(t, "nvidia-smi", "timeout 600 tail -f /dev/null & trap '' TERM HUP INT; exec ls "+dead+"/gpu")
		checker := open(t)
		run := func(timeout time.Duration) check.Report {
			results, err := checker.Run(t.Context(), first, check.Request{Timeout: timeout})
			require.NoError(t, err)
			for _, name := range []string{"kernel", "memory", "clock"} {
				assert.True(t, results[0].Value.Of(name).Passed(), "%s: %v", name, results[0].Value)
			}
			assert.NotContains(t, fmt.Sprint(results[0].Value.Of("disk")), "hung")
			return results[0].Value
		}

		report := run(6 * time.Second)
		assert.Equal(t, []string{"failed, power-cycle: hung: no answer within 6s"}, describe(report.Of("gpu")))
		assert.Equal(t, []string{
			"failed, inspect: hung: " + dead + " does not answer within 6s",
			"failed, reboot: /absent is not mounted",
		}, describe(report.Of("mounts")))
		areStuck := func(n int) func() bool {
			return func() bool { return countProcesses("ls", "D") == n && countProcesses("stat", "D") == n }
		}
		require.Eventually(t, areStuck(1), time.Minute, 10*time.Millisecond)
		assert.Zero(t, countProcesses("tail", "S"), "a child in a group of its own was left")

		for range 3 {
			report = run(time.Minute)
			const stuck = "failed, power-cycle: hung: ls of an earlier run is still stuck in the kernel"
			assert.Equal(t, []string{stuck}, describe(report.Of("gpu")))
			assert.Equal(t, []string{
				"failed, inspect: hung: " + dead + " has not answered since an earlier run",
				"failed, reboot: /absent is not mounted",
			}, describe(report.Of("mounts")))
		}
		facts, err := checker.Facts(t.Context(), first, check.FactRequest{Pattern: "gpu.count"})
		require.NoError(t, err)
		assert.Contains(t, facts[0].Value.Unknown["gpu.count"], "still stuck")
		assert.True(t, areStuck(1)(), "processes have piled up")

		revive()
		require.Eventually(t, areStuck(0), time.Minute, 10*time.Millisecond)
		install(t, "nvidia-smi", "cat <<EOF\n"+nvidiaLog(cleanECC)+"EOF")
		assert.True(t, run(time.Minute).Of("gpu").Passed())
	})
}

func TestLabChecksAgainstSlurm(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 6", "slurm-lab --production") {
		return
	}
	// Slurm has the host exe0005 as cn5, with two GPUs, and does not have exe0006.
	mountInLab(t, "-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", "/usr/local/bin")
	mountInLab(t, "-t", "tmpfs", "-o", "size=1m,mode=755", "tmpfs", "/sys/bus/pci/devices")
	script := "#!/bin/sh\necho '" + nvidiaLog(cleanECC) + "'\n"
	require.NoError(t, os.WriteFile("/usr/local/bin/nvidia-smi", []byte(script), 0o755))
	require.NoError(t, os.WriteFile(lab.Path("meminfo"), []byte("MemTotal: 512000 kB\n"), 0o644))
	mountInLab(t, "--bind", lab.Path("meminfo"), "/proc/meminfo")

	site, err := cluster.Open(t.Context(), cluster.Options{Env: os.Environ()})
	require.NoError(t, err)
	defer func() { assert.NoError(t, site.Close()) }()
	checker, err := site.Checker(cluster.Access{})
	require.NoError(t, err)
	request := check.Request{Only: []string{"gpu", "memory", "services"}, Timeout: time.Minute}
	results, err := checker.Run(t.Context(), nodeset.MustParse("exe[0004-0006]"), request)
	require.NoError(t, err)

	const tooLittle = "failed, inspect: 500 MiB, and Slurm's RealMemory is 1000"
	const running = "ok: slurmd and munge running"
	assert.Equal(t, []string{"ok: 1 x X", tooLittle, running}, describe(results[0].Value))
	assert.Equal(t, []string{"failed, reboot: 1 GPU, and Slurm's GRES has 2", tooLittle, running}, describe(results[1].Value))
	assert.True(t, results[2].Value.Passed())
}
