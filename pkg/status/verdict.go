package status

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/slurm"
)

// A Verdict is the kind of thing that is most likely wrong with a node.
type Verdict string

// The verdicts. The first that applies is given, so a cause comes before its effects.
// Armed comes before all, since the usual cure for most faults, a restart, would wipe the node.
const (
	Armed           Verdict = "armed"            // a one-shot boot link or boot override waits for it
	WrongBMC        Verdict = "wrong-bmc"        // the BMC says off, and yet ssh answers
	PowerSaving     Verdict = "power-saving"     // Slurm has powered it down, and will wake it
	PoweredOff      Verdict = "powered-off"      // or on its way on or off
	Unreachable     Verdict = "unreachable"      // neither the node nor its BMC answers
	NoSSH           Verdict = "no-ssh"           // nothing listens, or nothing answers
	HardwareFault   Verdict = "hardware-fault"   // its health is critical
	LinkDown        Verdict = "link-down"        // a port on the fabric is not active
	CheckFailed     Verdict = "check-failed"     // a check on the node finds it unfit for jobs
	Drained         Verdict = "drained"          // or draining, or failed
	NoSlurmd        Verdict = "no-slurmd"        // Slurm gets no answer from it
	OutOfService    Verdict = "out-of-service"   // down, in maintenance or otherwise unusable in Slurm
	LoginFailed     Verdict = "login-failed"     // sshd answers, but its key or our account is refused
	HardwareWarning Verdict = "hardware-warning" // its health is not OK
	Unconfirmed     Verdict = "unconfirmed"      // no fault was found, but a source has not told
	Healthy         Verdict = "healthy"          // by every source that the site has for it
)

// Verdicts returns all verdicts, in the order in which they apply.
func Verdicts() []Verdict {
	return []Verdict{
		Armed, WrongBMC, PowerSaving, PoweredOff, Unreachable, NoSSH, HardwareFault, LinkDown, CheckFailed,
		Drained, NoSlurmd, OutOfService, LoginFailed, HardwareWarning, Unconfirmed, Healthy,
	}
}

// OK reports whether the node needs nobody's attention.
func (v Verdict) OK() bool { return v == Healthy || v == PowerSaving }

// judge returns the verdict on the node, and the summary.
func (n *Node) judge(now time.Time) (Verdict, string) {
	verdict, summary := n.judgeFaults(now)
	armed := n.armedFor()
	switch {
	case armed == "":
		return verdict, summary
	case verdict == Healthy, verdict == Unconfirmed:
		return Armed, armed
	case verdict == LoginFailed && n.SSH.Value.State == SSHUntrusted: // a reinstall forgets the key
		return Armed, armed
	}
	return Armed, armed + "; " + summary
}

// armedFor says what the node would boot at its next start only, or nothing.
func (n *Node) armedFor() string {
	override := n.Override.Value
	switch {
	case n.Boot.Value.Once != "":
		return "armed to boot " + path.Base(n.Boot.Value.Once)
	case !override.DivertsOnce():
		return ""
	case n.Boot.Value.Persistent != "" && override.Source == bmc.BootPXE:
		return "armed to boot " + path.Base(n.Boot.Value.Persistent)
	}
	return fmt.Sprintf("armed to boot from %s once", override.Source)
}

// judgeFaults returns the first verdict that applies, apart from Armed. The order of the cases is
// that of the verdicts.
func (n *Node) judgeFaults(now time.Time) (Verdict, string) {
	ssh := n.SSH.Value.State
	power := n.Power.Value
	seesOwnLinkFault := n.Checks.Value.Of("fabric").Verdict() == check.Failed
	switch {
	case power == bmc.Off && n.SSH.Known() && !n.hasNoSSH():
		return WrongBMC, "ssh answers, but its BMC says off: wrong BMC?"
	case n.isPowerSaving():
		return PowerSaving, "powered down by Slurm"
	case power == bmc.Off:
		return PoweredOff, joinClauses("powered off", n.whyOff(now))
	case power == bmc.PoweringOn:
		return PoweredOff, "powering on"
	case power == bmc.PoweringOff:
		return PoweredOff, "powering off"
	case n.isUnreachable():
		return Unreachable, "no ssh and no BMC: mains or network?"
	case n.hasNoSSH():
		return NoSSH, joinClauses(strings.ToLower(string(power)), "no ssh", n.whyNoSSH(now))
	case n.Health.Value.Severity == bmc.Critical:
		return HardwareFault, "hardware fault: " + n.worstParts()
	case n.hasLink(fabric.Down) && (!n.guessedGUID() || seesOwnLinkFault):
		return LinkDown, "fabric link down"
	case n.hasLink(fabric.Initialize), n.hasLink(fabric.Armed):
		return LinkDown, "fabric link waits for the subnet manager"
	case n.Checks.Value.Verdict() == check.Failed && !n.lacksOnlySlurmd():
		return CheckFailed, n.failedChecks()
	case n.Slurm.Value != nil && n.Slurm.Value.State.Unusable():
		return n.judgeSlurm()
	case ssh == SSHUntrusted:
		return LoginFailed, "up, but its host key is not trusted"
	case ssh == SSHDenied:
		return LoginFailed, "up, but it refuses our login"
	case n.hasLink(fabric.Down): // the MAC may be just an Ethernet card's, so certain faults come first
		return LinkDown, "fabric link down, or GUID misguessed"
	case n.Health.Value.Severity == bmc.Warning:
		return HardwareWarning, "hardware warning: " + n.worstParts()
	}
	var unknown []string
	for _, gap := range n.Gaps() {
		unknown = append(unknown, string(gap.Source))
	}
	if len(unknown) > 0 {
		return Unconfirmed, "no fault found, " + joinWithAnd(unknown) + " unknown"
	}
	return Healthy, n.healthySummary(now)
}

// judgeSlurm returns the verdict on a node that Slurm lists, and starts no job on.
func (n *Node) judgeSlurm() (Verdict, string) {
	state := n.Slurm.Value.State
	reason := strings.Join(strings.Fields(n.Slurm.Value.Reason.Text), " ")
	if reason != "" {
		reason = ": " + reason
	}
	switch {
	case state.Has(slurm.Drain) && state.RunsJobs():
		return Drained, "draining" + reason
	case state.Has(slurm.Drain):
		return Drained, "drained" + reason
	case state.Has(slurm.Fail):
		return Drained, "marked as failing" + reason
	case state.Has(slurm.NotResponding) && n.SSH.Value.State != "":
		return NoSlurmd, "up, but slurmd does not respond"
	case state.Has(slurm.NotResponding):
		return NoSlurmd, "not responding to Slurm"
	}
	return OutOfService, state.String() + " in Slurm" + reason
}

// slurmState returns the node's state, or the zero state if Slurm has not told.
func (n *Node) slurmState() slurm.State {
	var state slurm.State
	if n.Slurm.Value != nil {
		state = n.Slurm.Value.State
	}
	return state
}

// lacksOnlySlurmd reports whether the only check that fails is that of Slurm's daemons, and Slurm
// has noticed too. The verdict from Slurm then says more.
func (n *Node) lacksOnlySlurmd() bool {
	return n.slurmState().Has(slurm.NotResponding) && slices.Equal(n.checksWith(check.Failed), []string{"services"})
}

// hasNoSSH reports whether no sshd answers on the node.
func (n *Node) hasNoSSH() bool {
	return n.SSH.Value.State == SSHClosed || n.SSH.Value.State == SSHSilent
}

// isPowerSaving reports whether Slurm has powered the node down and will wake it, and the node
// is indeed off. Without a BMC, a node that has no ssh counts as off.
func (n *Node) isPowerSaving() bool {
	state := n.slurmState()
	poweredDown := state.Has(slurm.PoweredDown) || state.Has(slurm.PoweringDown)
	if !poweredDown || state.OutOfService() {
		return false
	}
	bmcSaysOff := n.Power.Value == bmc.Off || n.Power.Value == bmc.PoweringOff
	seemsOff := n.hasNoSSH() && !n.Power.Asked
	return bmcSaysOff || seemsOff
}

// isUnreachable reports whether a node of the site gives no sign of having power.
func (n *Node) isUnreachable() bool {
	return n.SSH.Value.State == SSHSilent && n.bmcIsSilent() && !n.hasLink(fabric.Active) && !n.notInInventory
}

// bmcIsSilent reports whether the BMC did not answer. A refusal is an answer, and the failure of a
// jump host says nothing about the BMC.
func (n *Node) bmcIsSilent() bool {
	err := n.Power.Err
	if fault.Of(err) != fault.Unreachable {
		return false
	}
	refused := errors.Is(err, fault.ErrAuth) || errors.Is(err, fault.ErrTrust)
	return !refused && !errors.Is(err, sshclient.ErrJumpHost)
}

func (n *Node) hasLink(state fabric.LinkState) bool { return anyLinkIs(n.Fabric.Value, state) }
