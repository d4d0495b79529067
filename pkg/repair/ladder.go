package repair

import (
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/pkg/check"
)

// A Rung is one thing that a repair can do to a node.
type Rung string

// The rungs, from the lowest. The checks follow each of them.
const (
	CheckOnly  Rung = "check"
	Reboot     Rung = "reboot"
	PowerCycle Rung = "power-cycle"
	Reinstall  Rung = "reinstall"
)

var ladder = []Rung{CheckOnly, Reboot, PowerCycle, Reinstall}

func (r Rung) isAbove(other Rung) bool {
	return slices.Index(ladder, r) > slices.Index(ladder, other)
}

// A decision is what follows an examination: either a rung, or an outcome.
type decision struct {
	Rung    Rung    `json:"rung,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Why explains an outcome other than [Resumed].
	Why string `json:"why,omitempty"`
}

func leaveDrained(why string) decision {
	return decision{Outcome: LeftDrained, Why: why}
}

// decide returns what is to become of the node after an examination.
func (c chart) decide(e examination, upTo Rung) decision {
	report := check.Report{Findings: e.findings}
	switch {
	case e.isOff:
		return c.leaveAloneIfUntouched("it is powered off")
	case e.armed != "" && c.highestRung() != Reinstall: // some BMCs still report the override that a reinstall has used
		return c.leaveAloneIfUntouched(e.armed)
	case e.hasCriticalPart:
		return leaveDrained("the BMC reports a critical part")
	case c.Repairs >= maxRecentRepairs:
		return leaveDrained(fmt.Sprintf("repeat offender, repaired %d times within three days", c.Repairs))
	case e.accessErr != nil:
		return c.leaveAloneIfUntouched(e.accessErr.Error())
	case c.Setback != nil && c.Setback.Remedy == check.Inspect.String():
		return leaveDrained("the " + c.Setback.Check + " has failed")
	case e.isSilent:
		return c.climbTo(PowerCycle, e, upTo)
	case c.IsStuck && !c.wasRestarted():
		// The checks cannot see the job's processes, and may hang on them.
		return c.climbTo(Reboot, e, upTo)
	case len(e.findings) == 0:
		return leaveDrained("no check applies to it")
	case report.Passed():
		return decision{Outcome: Resumed}
	case hasUnknownCheck(report):
		return leaveDrained("a check is unknown")
	}

	switch report.Remedy() {
	case check.Reboot:
		return c.climbTo(Reboot, e, upTo)
	case check.PowerCycle:
		return c.climbTo(PowerCycle, e, upTo)
	case check.Inspect:
		return leaveDrained("it needs an inspection")
	default:
		return leaveDrained("no restart will help")
	}
}

// leaveAloneIfUntouched is for an obstacle that is not the node's fault. A node that has been
// restarted is left drained even so, or else each repair would restart it again.
func (c chart) leaveAloneIfUntouched(why string) decision {
	if c.wasRestarted() {
		return leaveDrained(why)
	}
	return decision{Outcome: LeftAlone, Why: why}
}

// climbTo decides on the rung that the findings call for. A node never climbs down or repeats a rung.
func (c chart) climbTo(wanted Rung, e examination, upTo Rung) decision {
	highest := c.highestRung()
	switch {
	case wanted.isAbove(upTo):
		return leaveDrained(fmt.Sprintf("a %s is not allowed", wanted))
	case wanted.isAbove(highest):
	case upTo == Reinstall && highest != Reinstall:
		wanted = Reinstall
	default:
		return leaveDrained("the ladder is used up")
	}
	if wanted.isAbove(Reboot) && e.bmcErr != nil {
		return leaveDrained(fmt.Sprintf("a %s needs its BMC", wanted))
	}
	return decision{Rung: wanted}
}

// hasUnknownCheck reports whether a check could not read something, and has found no fault that
// would explain that. A lost GPU, for one, hides its own counters.
func hasUnknownCheck(report check.Report) bool {
	return slices.ContainsFunc(report.With(check.Unknown), func(f check.Finding) bool {
		return report.Of(f.Check).Verdict() != check.Failed
	})
}
