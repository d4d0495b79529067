package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// ipmiBackends has the settings for each. The programs run on the login host, over ssh.
var ipmiBackends = map[string]string{
	"native": "{backend: native}", "ipmitool": "{backend: ipmitool, via: login}", "ipmipower": "{via: login}",
}

// A bmcLab runs bmc commands on the BMCs of ipmi-lab.
type bmcLab struct {
	operator
	flags []string
}

func inBMCLab(t *testing.T, ipmi string) bmcLab {
	return bmcLab{operator: inLab(t).with("PASSWORD=" + os.Getenv("LAB_BMC_PASSWORD"))}.set(
		"naming.rules=[{bmc: 'bmc-{name}'}]", "credentials.bmc={username: admin, password: {fromEnv: PASSWORD}}",
		"bmc.credential=bmc", "bmc.ipmi="+ipmi, "bmc.ipmi.timeout=10s")
}

func (l bmcLab) set(settings ...string) bmcLab {
	l.flags = slices.Clip(l.flags)
	for _, setting := range settings {
		l.flags = append(l.flags, "--set", setting)
	}
	return l
}

// at moves the BMCs of nodes, given as pairs of node and address.
func (l bmcLab) at(pairs ...string) bmcLab {
	inventory := bytes.NewBufferString("apiVersion: clusterctl/v1alpha1\nkind: NodeInventory\nmetadata: {name: moved}\nspec:\n  nodes:\n")
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Fprintf(inventory, "    - {nodes: %s, bmcAddress: %q}\n", pair[0], pair[1])
	}
	l.operator = l.with("CLUSTERCTL_CONFIG=" + os.Getenv("CLUSTERCTL_CONFIG") + ":" + l.write("moved.yaml", inventory.String()))
	return l
}

func (l bmcLab) args(command string) []string {
	return append(strings.Fields("bmc "+command), l.flags...)
}

func (l bmcLab) expect(command string, code int, stdout string) outcome {
	l.t.Helper()
	out := l.run(l.args(command)...)
	assert.Equal(l.t, code, out.code, "%s: %s%s", command, out.stdout, out.stderr)
	assert.Regexp(l.t, stdout, out.stdout, command)
	return out
}

func bmcLog(node string) string {
	log, _ := os.ReadFile(lab.Path("bmc", node, "log")) // a missing one fails the comparison
	return string(log)
}

func resetLabBMCs(t *testing.T, power string, nodes ...string) {
	for _, node := range nodes {
		require.NoError(t, os.WriteFile(lab.Path("bmc", node, "power"), []byte(power+"\n"), 0o600))
		require.NoError(t, os.WriteFile(lab.Path("bmc", node, "log"), nil, 0o600))
	}
}

// relayToBMC stands before a node's BMC, and hands hold each reply to a reset.
func relayToBMC(t *testing.T, node string, hold func(deliver func())) string {
	var resets atomic.Int32
	return lab.Relay{OnReply: func(p lab.Packet) {
		if now := int32(strings.Count(bmcLog(node), "reset")); resets.Swap(now) < now {
			hold(p.Deliver)
		} else {
			p.Deliver()
		}
	}}.Start(t, "bmc-"+node+":623")
}

func allCommandLines() (lines []byte) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		line, _ := os.ReadFile(path) // the process may have ended
		lines = append(lines, line...)
	}
	return lines
}

func TestLabIPMI(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 8", "ipmi-lab 8") {
		return
	}
	for backend, settings := range ipmiBackends {
		t.Run(backend, func(t *testing.T) {
			l := inBMCLab(t, settings) // Redfish comes first, and is refused
			resetLabBMCs(t, "0", "exe0001", "exe0002")
			l.expect("power on exe[1-2] --dry-run", 0, "redfish, else ipmi")
			l.expect("power on exe1 -y --wait", 0, `exe0001 +ok +Off +on +On\n`)
			l.expect("status exe[1-2] -o wide", 0, `exe0001 +On +ipmi\nexe0002 +Off +ipmi\n`)
			l.expect("power reset exe[1-2] -y", 1, `exe0001 +ok.*\nexe0002 +not sent .*stays off`)
			l.expect("power reset exe[1-2] -y --on-if-off --ipmi", 0, `exe0001 +ok +On +reset\nexe0002 +ok +Off +on\n`)
			l.expect("power soft exe2 -y", 0, `ok`)
			l.expect("power off exe[1-2] -y", 0, `exe0001 +ok.*\nexe0002 +unchanged`)
			l.expect("power off exe[1-2] -y", 0, `exe0001 +unchanged`)
			assert.Equal(t, "power 1\nreset 1\nreset 1\npower 0\n", bmcLog("exe0001"))
			assert.Equal(t, "power 1\nshutdown 1\n", bmcLog("exe0002"))

			resetLabBMCs(t, "1", "exe0001")
			assert.Contains(t, l.expect("boot set pxe exe1 -y", 0, `exe0001 +Pxe`).stderr, "not checked")
			l.expect("boot show exe1", 0, `exe0001 +Pxe`)
			l.expect("boot unset exe1 -y", 0, `exe0001 +None +Disabled`)
			l.expect("identify on exe1 -y", 0, `ok`)
			l.expect("power cycle exe1 -y --wait --wait-timeout 10s", 0, `exe0001 +ok +On +cycle +On\n`)
			assert.Equal(t, "boot pxe\nboot none\nidentify 0 1\npower 0\npower 1\n", bmcLog("exe0001"))

			l.expect("health exe1", 1, `exe0001 +Critical +CPU Temp: 97 C, above the critical limit of 90 C\n`)
			l.expect("sensors exe[1-2]", 0, `exe0002 +Inlet Temp +24 +C +OK +45\n.*\nexe0002 +Fan1 +5400 +RPM +OK +20000\n`)
			l.expect("log exe1 --severity critical", 0,
				`Critical +CPU Temp: Upper Critical.*\n.*Critical +Memory sensor 9: Uncorrectable ECC`)
			resetLabBMCs(t, "1", "exe0001")
			l.set("bmc.ipmi.driver=lan").expect("power reset exe1 -y", 0, `exe0001 +ok +On +reset`)
			assert.Equal(t, "reset 1\n", bmcLog("exe0001"))
			l.set("bmc.ipmi.timeout=2s").expect("status exe2,dead01,gone[1-2]", 3,
				`dead01 .*(refused|no answer).*\nexe0002 +Off\n`+
					`gone1 .*ipmi: bmc-gone1 does not resolve\ngone2 .*ipmi: bmc-gone2 does not resolve`)

			l.operator = l.with("PASSWORD=wrong")
			l.expect("power on exe2 -y", 3, `not sent .*refused the password of admin`)
			assert.Equal(t, "power 1\nshutdown 1\n", bmcLog("exe0002"))
		})
	}

	t.Run("a lost or late reply never repeats a reset", func(t *testing.T) {
		var backends sync.WaitGroup
		next := 3
		for backend, settings := range ipmiBackends {
			lost := fmt.Sprintf("exe%04d", next)
			late := fmt.Sprintf("exe%04d", next+1)
			next += 2
			resetLabBMCs(t, "1", lost, late)
			processes := make(chan []byte, 16)
			l := inBMCLab(t, settings).set("bmc.ipmi.timeout=6s").at(
				lost, relayToBMC(t, lost, func(func()) { processes <- allCommandLines() }),
				late, relayToBMC(t, late, func(deliver func()) { time.AfterFunc(2500*time.Millisecond, deliver) }))
			backends.Go(func() {
				l.expect("power reset -y --ipmi "+lost+","+late, 3, lost+` +outcome unknown .*\n`+late+` +ok `)
				assert.Equal(t, []string{"reset 1\n", "reset 1\n"}, []string{bmcLog(lost), bmcLog(late)}, backend)
				if assert.Len(t, processes, 1) {
					running := <-processes
					assert.False(t, bytes.Contains(running, []byte(os.Getenv("LAB_BMC_PASSWORD"))), "the password shows in a process list")
					assert.True(t, backend == "native" || bytes.Contains(running, []byte(backend+"\x00")))
				}
			})
		}
		backends.Wait()
	})

	t.Run("ping", func(t *testing.T) {
		const silent = "127.4.0.1" // the lab has a network of its own
		require.NoError(t, exec.Command("ip", "route", "add", "blackhole", silent, "table", "local").Run())
		l := inBMCLab(t, "{backend: native}").at("exe0002", silent)
		l.expect("ping exe1", 0, `exe0001 +bmc-exe0001 +yes\n`)
		l.expect("ping exe[1-2]", 1, `exe0002 +127.4.0.1 +no +no answer\n`)
		l.expect("ping exe[1-2],gone1", 3, `gone1 .*does not resolve`)
		l.set("hosts.far={host: dead01}", "bmc.ipmi.via=far", "ssh.connectionAttempts=1").expect("ping exe1", 3, `fping on dead01`)
	})

	t.Run("redfish through ssh", func(t *testing.T) {
		b := startBMC(t, clustertest.BMCOptions{})
		defer b.Close()
		l := inBMCLab(t, "{backend: native}").at("exe0001", b.Addr())
		l.set("hosts.far={host: dead01}", "bmc.redfish.via=far", "ssh.connectionAttempts=1").expect("redfish info exe1", 3, "dead01")
		assert.Zero(t, b.Stats().Connections, "it never goes around the role")
		for _, ssh := range []string{"native", "openssh"} {
			l := l.set("bmc.redfish.via=login", "ssh.transport="+ssh)
			resetLabBMCs(t, "0", "exe0002")
			l.expect("power on exe2 -y -o wide", 0, `exe0002 +ok .* ipmi\n`)
			l.operator = l.with("PASSWORD=" + clustertest.BMCPassword)
			l.expect("power reset exe1 -y -o wide", 0, `exe0001 +ok .* redfish\n`)
		}
		assert.Equal(t, []string{"reset 1 ForceRestart", "reset 1 ForceRestart"}, b.Stats().Changes)
		assert.Eventually(t, func() bool { return b.Stats().Open == 0 }, patience, time.Millisecond)
	})
}

func TestLabBMCJobCheck(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 5", "ipmi-lab 5", "slurm-lab") {
		return
	}
	l := inBMCLab(t, "{backend: native}").set("slurm.role=login")
	resetLabBMCs(t, "1", "exe0002", "exe0003", "exe0005")
	require.NoError(t, exec.Command("sbatch", "-w", "exe0002", "-o", "/dev/null", "-D", "/", "--wrap", "sleep 600").Run())
	require.Eventually(t, func() bool {
		running, _ := exec.Command("squeue", "-h", "-t", "running").Output()
		return len(running) > 0
	}, patience, 50*time.Millisecond)

	for _, flags := range []string{"-y", "-y --force", "-y --not-in-slurm", "--dry-run"} {
		assert.Contains(t, l.expect("power off exe[2-3] "+flags, 2, `^$`).stderr, "exe0002 has jobs")
	}
	assert.Contains(t, l.expect("power off exe5 -y", 2, `^$`).stderr, "--not-in-slurm")
	assert.Empty(t, bmcLog("exe0002")+bmcLog("exe0003")+bmcLog("exe0005"))

	l.expect("power off exe[3,5] -y --not-in-slurm", 0, `exe0003 +ok`)
	assert.Contains(t, l.expect("power off exe2 -y --lose-jobs", 0, `exe0002 +ok`).stderr, "exe0002")
	assert.Equal(t, strings.Repeat("power 0\n", 3), bmcLog("exe0002")+bmcLog("exe0003")+bmcLog("exe0005"))
}

func TestLabBMCConsole(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2", "ipmi-lab 2", "pxe-lab exe0002") {
		return
	}
	inBMCLab(t, "{backend: native}").expect("power on exe2 -y", 0, "ok")
	require.Eventually(t, func() bool {
		console, _ := os.ReadFile(lab.Path("pxe", "console.log"))
		return bytes.Contains(console, []byte("/ #"))
	}, 4*patience, 50*time.Millisecond)

	// Each gets the console only if the one before has freed it.
	for i, backend := range []string{"native", "ipmitool", "native"} {
		l := inBMCLab(t, ipmiBackends[backend])
		log := filepath.Join(l.home, "console.log")
		answer := fmt.Sprint(6 * (70 + i))
		d := l.converse(l.args("console exe2 --log " + log)...).await("Ctrl-] leaves")
		require.Eventually(t, func() bool {
			_, _ = fmt.Fprintf(d.keyboard, "echo $((6*%d))\r", 70+i) // what is typed before it is open is lost
			return strings.Contains(d.stdout.String(), answer)
		}, patience, 500*time.Millisecond, backend)

		for _, other := range []string{"native", "ipmitool"} {
			assert.Contains(t, inBMCLab(t, ipmiBackends[other]).expect("console exe2", 1, `^$`).stderr, "someone else has this console")
		}
		_, err := d.keyboard.WriteString("\x1d")
		require.NoError(t, err)
		out := d.end()
		assert.Zero(t, out.code, out.stderr)
		assert.NotContains(t, out.stdout, "SOL Session")
		logged, err := os.ReadFile(log)
		require.NoError(t, err)
		assert.Equal(t, out.stdout, string(logged))
	}
}
