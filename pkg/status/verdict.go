package status

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/slurm"
)

// A Verdict is the kind of thing that is most likely wrong with a node.
type Verdict string

// The verdicts. The first that applies is given, so a cause comes before what it brings about.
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
	Drained         Verdict = "drained"          // or draining, or failed
	NoSlurmd        Verdict = "no-slurmd"        // Slurm gets no answer from it
	OutOfService    Verdict = "out-of-service"   // down, in maintenance or otherwise unusable in Slurm
	LoginFailed     Verdict = "login-failed"     // sshd answers, but its key or our account is refused
	HardwareWarning Verdict = "hardware-warning" // its health is not OK
	Unconfirmed     Verdict = "unconfirmed"      // no fault was found, but a source has not told
	Healthy         Verdict = "healthy"          // by every source that the site has for it
)

// OK reports whether the node needs nobody's attention.
func (v Verdict) OK() bool { return v == Healthy || v == PowerSaving }

// booting is how long after a DHCP request a node may well be starting or installing.
const booting = time.Hour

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
	case !n.OverriddenOnce():
		return ""
	case n.Boot.Value.Persistent != "" && override.Source == bmc.BootPXE:
		return "armed to boot " + path.Base(n.Boot.Value.Persistent)
	}
	return fmt.Sprintf("armed to boot from %s once", override.Source)
}

// OverriddenOnce reports whether the BMC has the node's next start come from something other than
// its disk.
func (n *Node) OverriddenOnce() bool {
	override := n.Override.Value
	return override.Scope == bmc.Once && !slices.Contains([]bmc.BootSource{"", bmc.BootNone, bmc.BootDisk}, override.Source)
}

func (n *Node) judgeFaults(now time.Time) (Verdict, string) {
	var state slurm.State
	if n.Slurm.Value != nil {
		state = n.Slurm.Value.State
	}
	ssh, power := n.SSH.Value.State, n.Power.Value
	away := ssh == SSHClosed || ssh == SSHSilent
	asleep := (state.Has(slurm.PoweredDown) || state.Has(slurm.PoweringDown)) && !state.OutOfService()
	switch {
	case power == bmc.Off && n.SSH.Known() && !away:
		return WrongBMC, "ssh answers, but its BMC says off: wrong BMC?"
	case asleep && (power == bmc.Off || power == bmc.PoweringOff || away && !n.Power.Asked):
		return PowerSaving, "powered down by Slurm"
	case power == bmc.Off:
		return PoweredOff, clauses("powered off", n.whyOff(state, now))
	case power == bmc.PoweringOn:
		return PoweredOff, "powering on"
	case power == bmc.PoweringOff:
		return PoweredOff, "powering off"
	case ssh == SSHSilent && n.bmcIsSilent() && !n.hasLink(fabric.Active) && !n.stranger:
		return Unreachable, "no ssh and no BMC: mains or network?"
	case away:
		return NoSSH, clauses(strings.ToLower(string(power)), "no ssh", n.whyNoSSH(now))
	case n.Health.Value.Severity == bmc.Critical:
		return HardwareFault, "hardware fault: " + n.worstParts()
	case n.hasLink(fabric.Down) && !n.guessedGUID():
		return LinkDown, "fabric link down"
	case n.hasLink(fabric.Initialize), n.hasLink(fabric.Armed):
		return LinkDown, "fabric link waits for the subnet manager"
	case n.Slurm.Value != nil && state.Unusable():
		return judgeSlurm(n.Slurm.Value, ssh)
	case ssh == SSHUntrusted:
		return LoginFailed, "up, but its host key is not trusted"
	case ssh == SSHDenied:
		return LoginFailed, "up, but it refuses our login"
	case n.hasLink(fabric.Down): // its MAC may be just an Ethernet card's, so what is certain comes first
		return LinkDown, "fabric link down, or GUID misguessed"
	case n.Health.Value.Severity == bmc.Warning:
		return HardwareWarning, "hardware warning: " + n.worstParts()
	}
	var unknown []string
	for _, gap := range n.Gaps() {
		unknown = append(unknown, string(gap.Source))
	}
	if unknown != nil {
		return Unconfirmed, "no fault found, " + listed(unknown) + " unknown"
	}
	return Healthy, n.healthy(now)
}

func judgeSlurm(node *slurm.Node, ssh SSHState) (Verdict, string) {
	state, reason := node.State, strings.Join(strings.Fields(node.Reason.Text), " ")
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
	case state.Has(slurm.NotResponding) && ssh != "":
		return NoSlurmd, "up, but slurmd does not respond"
	case state.Has(slurm.NotResponding):
		return NoSlurmd, "not responding to Slurm"
	}
	return OutOfService, state.String() + " in Slurm" + reason
}

func (n *Node) whyOff(state slurm.State, now time.Time) string {
	if hardware := n.hardwareClue(now); hardware != "" || !state.Has(slurm.Drain) {
		return hardware
	}
	_, drained := judgeSlurm(n.Slurm.Value, "")
	return drained
}

func (n *Node) whyNoSSH(now time.Time) string {
	var request string
	if at := n.DHCP.Value; !at.IsZero() {
		request = "last DHCP request " + ago(at, now)
	}
	switch {
	case n.stranger:
		return "not in the inventory"
	case n.Health.Value.Severity == bmc.Critical:
		return n.hardwareClue(now)
	case n.Boot.Value.Dangling:
		return "its boot link leads to no file"
	case request != "" && now.Sub(n.DHCP.Value) < booting:
		return request
	case n.SSH.Value.State == SSHClosed:
		return "sshd is not listening"
	}
	return cmp.Or(n.hardwareClue(now), request)
}

// hardwareClue is what the BMC has against the node now, or had lately.
func (n *Node) hardwareClue(now time.Time) string {
	switch {
	case n.Health.Value.Severity == bmc.Critical:
		return "hardware fault: " + n.worstParts()
	case n.Critical != nil && now.Sub(n.Critical.Time) < recent:
		return "critical BMC event " + ago(n.Critical.Time, now)
	}
	return ""
}

// worstParts names the first two of the components that are worst off.
func (n *Node) worstParts() string {
	var parts []string
	for _, p := range n.Health.Value.Problems {
		// These only sum up the others, which come first.
		whole := p.Component == "System" || strings.HasPrefix(p.Component, "Chassis ")
		if p.Severity == n.Health.Value.Severity && !slices.Contains(parts, p.Component) && (!whole || parts == nil) {
			parts = append(parts, p.Component)
		}
	}
	if len(parts) > 2 {
		parts = []string{parts[0], fmt.Sprintf("%d more", len(parts)-1)}
	}
	return listed(parts)
}

// healthy says what the word does not cover.
func (n *Node) healthy(now time.Time) string {
	var lacks []string
	for _, l := range []struct {
		applies bool
		text    string
	}{
		{!n.Slurm.Asked, "Slurm not asked"},
		{n.Slurm.Asked && n.Slurm.Value == nil, "not in Slurm"},
		{!n.Power.Asked, "no BMC address"},
		{n.noGUID, "no fabric GUID"},
		{n.noBootAddress, "no boot address"},
	} {
		if l.applies {
			lacks = append(lacks, l.text)
		}
	}
	text := clauses("healthy", n.hardwareClue(now))
	if lacks != nil {
		text += " (" + clauses(lacks...) + ")"
	}
	return text
}

func (n *Node) bmcIsSilent() bool {
	err := n.Power.Err
	return fault.Of(err) == fault.Unreachable && !errors.Is(err, fault.ErrAuth) && !errors.Is(err, fault.ErrTrust) && !errors.Is(err, sshclient.ErrJumpHost)
}

func (n *Node) hasLink(state fabric.LinkState) bool {
	return slices.ContainsFunc(n.Fabric.Value, func(l fabric.Link) bool { return l.State == state })
}

func clauses(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// listed writes "a, b and c".
func listed(words []string) string {
	if len(words) < 2 {
		return clauses(words...)
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

func ago(then, now time.Time) string {
	switch d := max(now.Sub(then), 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds ago", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", d/(24*time.Hour))
	}
}
