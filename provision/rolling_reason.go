package provision

import "strings"

// A node's reason in Slurm may hold several reasons, the latest first, as package slurm writes them:
//
//	fan (before: rolling run k7qm2xfa: reboot)
//
// When a run lets go of such a node it takes out its own reason, and leaves the others.
const earlierOpening = " (before: "

// healthCheckPrefix starts the reasons of NHC, which resumes a node with such a reason as soon as
// the node is healthy. That could be in the middle of the work, so a run does not tag the comment
// of such a node. It puts its own reason in front instead, which pins the drain.
const healthCheckPrefix = "NHC:"

// isNamedIn reports whether the run's reason is anywhere in that of a drained node.
func (h header) isNamedIn(s Standing) bool {
	return s.Drained && strings.Contains(s.Reason, h.drainReason())
}

// sharesReason reports whether a node is drained both for the run's reason and for another.
func (h header) sharesReason(s Standing) bool { return h.isNamedIn(s) && !h.hasDrained(s) }

func (h header) withPin(reason string) string { return h.drainReason() + earlierOpening + reason + ")" }

func (h header) hasPinned(s Standing) bool {
	return s.Drained && strings.Contains(s.Reason, h.drainReason()+earlierOpening)
}

// withoutPin returns the node as it would be had the run not pinned its drain.
func (h header) withoutPin(s Standing) Standing {
	before, after, pinned := strings.Cut(s.Reason, h.drainReason()+earlierOpening)
	if !pinned {
		return s
	}
	if end := strings.LastIndexByte(after, ')'); end >= 0 {
		after = after[:end] + after[end+1:]
	}
	s.Reason = before + after
	return s
}

// reasonAfter returns the shared reason of a node that the run is done with. The run's part of it
// says that the run has failed, if it has or if someone has appended a finding to that part.
func (h header) reasonAfter(n *runNode, s Standing) string {
	if n.state != NodeFailed {
		if h.hasPinned(s) {
			return h.withoutPin(s).Reason
		}
		before, after, found := strings.Cut(s.Reason, earlierOpening+h.drainReason())
		if rest, closed := strings.CutPrefix(aboutAReboot.Replace(after), ")"); found && closed {
			return before + rest
		}
	}
	stage := n.stage
	if stage == "" {
		stage = "drain"
	}
	return strings.Replace(s.Reason, h.drainReason(), h.failReason(stage), 1)
}
