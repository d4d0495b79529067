package status

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision"
	"github.com/clusterctl/clusterctl/slurm"
)

func TestTheCauseComesBeforeItsEffects(t *testing.T) {
	type edit = func(*Node)
	now := time.Now()
	silence := fault.Errorf(fault.Unreachable, "no answer")
	inSlurm := func(state, reason string) edit {
		return func(n *Node) {
			n.Slurm.Value = &slurm.Node{State: slurm.ParseState(state), Reason: slurm.Reason{Text: reason}}
		}
	}
	ssh := func(s SSHState) edit { return func(n *Node) { n.SSH.Value.State = s } }
	link := func(s fabric.LinkState) edit {
		return func(n *Node) { n.Fabric.Value = []fabric.Link{{State: s}} }
	}
	health := func(s bmc.Severity, parts ...string) edit {
		return func(n *Node) {
			n.Health.Value.Severity = s
			for _, part := range parts {
				n.Health.Value.Problems = append(n.Health.Value.Problems, bmc.Problem{Severity: s, Component: part})
			}
		}
	}
	bmcFails := func(err error) edit {
		return func(n *Node) {
			n.Power = reading(bmc.On, err)
			n.Health = reading(bmc.Health{}, err)
		}
	}
	logged := func(age time.Duration) edit { return func(n *Node) { n.Critical = &bmc.LogEntry{Time: now.Add(-age)} } }
	asked := func(age time.Duration) edit { return func(n *Node) { n.DHCP.Value = now.Add(-age) } }
	away := func(n *Node) {
		ssh(SSHSilent)(n)
		link(fabric.Down)(n)
		inSlurm("down*", "Not responding")(n)
	}
	guessed := func(n *Node) { n.identities = []fabric.Identity{{Guessed: true}} }
	linked := func(n *Node) { n.Boot.Value.Once = "/boot/a.ipxe" }
	override := func(source bmc.BootSource, scope bmc.BootScope) edit {
		return func(n *Node) { n.Override = reading(bmc.Boot{Source: source, Scope: scope}, nil) }
	}
	off := func(n *Node) { n.Power.Value = bmc.Off }
	fails := func(name string) edit {
		return func(n *Node) {
			n.Checks.Value.Findings = append(n.Checks.Value.Findings, check.Finding{Check: name, Severity: check.Failed})
		}
	}

	for _, c := range []struct {
		verdict Verdict
		summary string
		edits   []edit
	}{
		{Healthy, "healthy", []edit{logged(30 * time.Hour), func(n *Node) {
			n.DHCP.Err = silence
			n.Log.Err = silence
			n.Boot.Value.Persistent = "/a"
		}}},
		{Healthy, "healthy, critical BMC event 3h ago", []edit{logged(3 * time.Hour)}},
		{Healthy, "healthy (not in Slurm, no BMC address)", []edit{func(n *Node) {
			n.Slurm.Value = nil
			n.Power = Reading[bmc.PowerState]{}
		}}},
		{Unconfirmed, "no fault found, Slurm and BMC unknown", []edit{bmcFails(silence), func(n *Node) {
			n.Slurm = reading(n.Slurm.Value, silence)
		}}},
		{Unconfirmed, "no fault found, health unknown", []edit{func(n *Node) { n.Health.Err = errors.ErrUnsupported }}},
		{PoweredOff, "powered off", []edit{away, off}},
		{PoweredOff, "powered off, drained: new DIMM", []edit{away, off, inSlurm("drained~", "new\nDIMM")}},
		{PoweredOff, "powered off, critical BMC event 5m ago", []edit{away, off, logged(5 * time.Minute)}},
		{PowerSaving, "powered down by Slurm", []edit{away, off, inSlurm("idle~", "")}},
		{WrongBMC, "ssh answers, but its BMC says off: wrong BMC?", []edit{off}},
		{Unreachable, "no ssh and no BMC: mains or network?", []edit{away, bmcFails(silence)}},
		{NoSSH, "no ssh", []edit{away, bmcFails(fault.Mark(silence, fault.ErrAuth))}},
		{NoSSH, "no ssh", []edit{ssh(SSHSilent), bmcFails(silence)}}, // its link shows that it has power
		{NoSSH, "on, no ssh, last DHCP request 4m ago", []edit{away, asked(4 * time.Minute)}},
		{NoSSH, "on, no ssh, sshd is not listening", []edit{ssh(SSHClosed), asked(72 * time.Hour)}},
		{NoSSH, "on, no ssh, hardware fault: CPU1", []edit{away, asked(time.Minute), health(bmc.Critical, "CPU1", "System")}},
		{NoSSH, "on, no ssh, its boot link leads to no file", []edit{away, asked(time.Minute), func(n *Node) {
			n.Boot.Value.Dangling = true
		}}},
		{HardwareFault, "hardware fault: Fan 1 and 2 more", []edit{
			inSlurm("drained", "NHC"), health(bmc.Critical, "Fan 1", "Fan 2", "Fan 3"),
		}},
		{LinkDown, "fabric link down", []edit{inSlurm("drained", "NHC"), link(fabric.Down)}},
		{LinkDown, "fabric link waits for the subnet manager", []edit{link(fabric.Initialize)}},
		{LinkDown, "fabric link down, or GUID misguessed", []edit{link(fabric.Down), guessed}},
		{Drained, "drained: NHC", []edit{inSlurm("drained", "NHC"), link(fabric.Down), guessed}},
		{Drained, "draining: kernel", []edit{inSlurm("mixed+drain", "kernel"), health(bmc.Warning, "PSU 2"), ssh(SSHDenied)}},
		{NoSlurmd, "up, but slurmd does not respond", []edit{inSlurm("down*", "Not responding")}},
		{NoSlurmd, "up, but slurmd does not respond", []edit{inSlurm("idle*", ""), fails("services")}},
		{CheckFailed, "check failed: services", []edit{fails("services")}},
		{CheckFailed, "checks failed: disk and services", []edit{inSlurm("idle*", ""), fails("disk"), fails("services")}},
		{OutOfService, "down in Slurm: Node unexpectedly rebooted", []edit{inSlurm("down", "Node unexpectedly rebooted")}},
		{LoginFailed, "up, but it refuses our login", []edit{ssh(SSHDenied)}},
		{LoginFailed, "up, but its host key is not trusted", []edit{ssh(SSHUntrusted), link(fabric.Down), guessed}},
		{HardwareWarning, "hardware warning: PSU 2", []edit{health(bmc.Warning, "PSU 2")}},
		{Armed, "armed to boot a.ipxe", []edit{linked}},
		{Armed, "armed to boot a.ipxe", []edit{linked, ssh(SSHUntrusted), override(bmc.BootPXE, bmc.Once)}},
		{Armed, "armed to boot a.ipxe; drained: NHC", []edit{linked, inSlurm("drained", "NHC")}},
		{Armed, "armed to boot a.ipxe; powered down by Slurm", []edit{linked, away, off, inSlurm("idle~", "")}},
		{Armed, "armed to boot from Pxe once", []edit{override(bmc.BootPXE, bmc.Once)}},
		{Armed, "armed to boot from Cd once; powered off", []edit{override("Cd", bmc.Once), away, off}},
		{Armed, "armed to boot b.cfg", []edit{override(bmc.BootPXE, bmc.Once), func(n *Node) {
			n.Boot.Value.Persistent = "b.cfg"
		}}},
		{Healthy, "healthy", []edit{override(bmc.BootPXE, bmc.Continuous)}},
		{Healthy, "healthy", []edit{override(bmc.BootPXE, bmc.Disabled)}},
		{Healthy, "healthy", []edit{override(bmc.BootNone, bmc.Once)}},
		{Healthy, "healthy", []edit{override(bmc.BootDisk, bmc.Once)}},
	} {
		n := &Node{
			Slurm:  reading(&slurm.Node{State: slurm.ParseState("mixed")}, nil),
			Power:  reading(bmc.On, nil),
			Health: reading(bmc.Health{Severity: bmc.OK}, nil),
			SSH:    reading(Login{State: SSHWorks}, nil),
			Fabric: reading([]fabric.Link{{State: fabric.Active}}, nil),
			Boot:   reading(provision.BootState{}, nil),
		}
		for _, edit := range c.edits {
			edit(n)
		}
		verdict, summary := n.judge(now)
		assert.Equal(t, c.summary, summary)
		assert.Equal(t, c.verdict, verdict, summary)
	}
}
