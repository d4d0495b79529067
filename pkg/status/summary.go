package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/slurm"
)

// bootingTime is how long after a DHCP request a node may well be starting or installing.
const bootingTime = time.Hour

// whyOff returns the best clue to why a node is off, or nothing.
func (n *Node) whyOff(now time.Time) string {
	if clue := n.hardwareClue(now); clue != "" {
		return clue
	}
	if !n.slurmState().Has(slurm.Drain) {
		return ""
	}
	_, drained := n.judgeSlurm()
	return drained
}

// whyNoSSH returns the best clue to why a node has no ssh, or nothing.
func (n *Node) whyNoSSH(now time.Time) string {
	var request string
	if at := n.DHCP.Value; !at.IsZero() {
		request = "last DHCP request " + ago(at, now)
	}
	switch {
	case n.notInInventory:
		return "not in the inventory"
	case n.Health.Value.Severity == bmc.Critical:
		return n.hardwareClue(now)
	case n.Boot.Value.Dangling:
		return "its boot link leads to no file"
	case request != "" && now.Sub(n.DHCP.Value) < bootingTime:
		return request
	case n.SSH.Value.State == SSHClosed:
		return "sshd is not listening"
	}
	return cmp.Or(n.hardwareClue(now), request)
}

// hardwareClue returns a critical fault that the BMC reports now or has logged lately, or nothing.
func (n *Node) hardwareClue(now time.Time) string {
	switch {
	case n.Health.Value.Severity == bmc.Critical:
		return "hardware fault: " + n.worstParts()
	case n.Critical != nil && now.Sub(n.Critical.Time) < recent:
		return "critical BMC event " + ago(n.Critical.Time, now)
	}
	return ""
}

// worstParts names the components that have the worst severity. Of more than two it names the first.
func (n *Node) worstParts() string {
	var parts []string
	for _, p := range n.Health.Value.Problems {
		if p.Severity != n.Health.Value.Severity || slices.Contains(parts, p.Component) {
			continue
		}
		// The system and the chassis come last, and only sum up the other components.
		isWhole := p.Component == "System" || strings.HasPrefix(p.Component, "Chassis ")
		if !isWhole || len(parts) == 0 {
			parts = append(parts, p.Component)
		}
	}
	if len(parts) > 2 {
		parts = []string{parts[0], fmt.Sprintf("%d more", len(parts)-1)}
	}
	return joinWithAnd(parts)
}

// failedChecks returns the summary of a node on which a check has failed.
func (n *Node) failedChecks() string {
	names := n.checksWith(check.Failed)
	if len(names) == 1 {
		return "check failed: " + names[0]
	}
	return "checks failed: " + joinWithAnd(names)
}

// checksWith names the checks that have a finding of the severity.
func (n *Node) checksWith(severity check.Severity) []string {
	var names []string
	for _, finding := range n.Checks.Value.With(severity) {
		names = append(names, finding.Check)
	}
	return slices.Compact(names)
}

// healthySummary returns the summary of a healthy node. It names the sources that did not apply, and
// the checks that could not tell.
func (n *Node) healthySummary(now time.Time) string {
	var notChecked []string
	if !n.Slurm.Asked {
		notChecked = append(notChecked, "Slurm not asked")
	} else if n.Slurm.Value == nil {
		notChecked = append(notChecked, "not in Slurm")
	}
	if !n.Power.Asked {
		notChecked = append(notChecked, "no BMC address")
	}
	if n.noGUID {
		notChecked = append(notChecked, "no fabric GUID")
	}
	if n.noBootAddress {
		notChecked = append(notChecked, "no boot address")
	}
	if n.noBootStatus {
		notChecked = append(notChecked, "unknown whether armed")
	}
	if n.Checks.Err != nil {
		notChecked = append(notChecked, "checks unknown")
	} else if names := n.checksWith(check.Unknown); len(names) > 0 {
		notChecked = append(notChecked, joinWithAnd(names)+" unknown")
	}
	text := joinClauses("healthy", n.hardwareClue(now))
	if len(notChecked) > 0 {
		text += " (" + joinClauses(notChecked...) + ")"
	}
	return text
}

// joinClauses joins the parts that are not empty with commas.
func joinClauses(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// joinWithAnd writes "a, b and c".
func joinWithAnd(words []string) string {
	if len(words) < 2 {
		return joinClauses(words...)
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// ago writes how long ago something was, in one unit: "4m ago".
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
