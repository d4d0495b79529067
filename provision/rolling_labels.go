package provision

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// runLabels are the texts by which a run shows in the scheduler that it holds a node:
//
//   - A node that the run has drained has the run's drain reason.
//   - A node that was drained before has the run's tag at the end of its comment.
//   - A node that a health check had drained has the drain reason in front of the earlier reason,
//     in place of the tag.
//
// A node's reason may hold several reasons, the latest first, as package slurm writes them:
//
//	fan (before: rolling run k7qm2xfa: reboot)
//
// When a run lets go of such a node, it takes out its own reason and leaves the others.
type runLabels struct {
	id string
	// purpose is the operator's reason, or else names the task.
	purpose     string
	drainReason string
	tag         string
}

// earlierReasonOpening comes between a reason and the earlier reason, which ends with ")".
const earlierReasonOpening = " (before: "

func newRunLabels(h *journal.Header) runLabels {
	purpose := purposeOf(h.Options)
	return runLabels{
		id:          h.ID,
		purpose:     purpose,
		drainReason: fmt.Sprintf("rolling run %s: %s", h.ID, purpose),
		tag:         fmt.Sprintf("[rolling run %s]", h.ID),
	}
}

func purposeOf(o journal.Options) string {
	if o.Reason != "" {
		return o.Reason
	}
	if task := Task(o.Task); task == TaskCustom || task == TaskExec {
		return "maintenance"
	}
	return o.Task
}

// failReason returns the reason of a node that has failed at a stage. It leaves out the error, whose
// text comes from the node, since every user can read a reason.
func (l runLabels) failReason(stage string) string {
	printable := strings.Map(func(r rune) rune {
		if r == '|' || !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, stage)
	return fmt.Sprintf("rolling run %s failed at %.40s: %s", l.id, printable, l.purpose)
}

// rebootRemarks removes what Slurm appends to the reason of a node that restarts.
var rebootRemarks = strings.NewReplacer(
	" : Not responding", "",
	" : Node unexpectedly rebooted", "",
	" : reboot requested", "",
	" : reboot issued", "",
)

// isDrainedFor reports whether the node is drained for that reason alone. Slurm's remarks about a
// reboot do not count. Any other addition is someone's finding, which a resume must not wipe out.
func (s polledNode) isDrainedFor(reason string) bool {
	addition, found := strings.CutPrefix(asJournalled(s.Reason), asJournalled(reason))
	return s.Drained && found && rebootRemarks.Replace(addition) == ""
}

// asJournalled returns text as a journal gives it back, with U+FFFD for each byte that is not UTF-8.
func asJournalled(text string) string {
	return string([]rune(text))
}

// isInReason reports whether the run's drain reason is anywhere in the reason of a drained node.
func (l runLabels) isInReason(s polledNode) bool {
	return s.Drained && strings.Contains(s.Reason, l.drainReason)
}

// sharesReason reports whether a node is drained both for the run's reason and for another reason.
func (l runLabels) sharesReason(s polledNode) bool {
	return l.isInReason(s) && !s.isDrainedFor(l.drainReason)
}

// isTagged reports whether a node that was drained before has the run's id, in either place.
func (l runLabels) isTagged(s polledNode) bool {
	return l.isInComment(s) || l.hasReasonInFront(s)
}

func (l runLabels) isInComment(s polledNode) bool {
	return strings.Contains(s.Comment, l.tag)
}

func (l runLabels) withTag(comment string) string {
	if comment == "" {
		return l.tag
	}
	return comment + " " + l.tag
}

func (l runLabels) withoutTag(comment string) string {
	comment = strings.ReplaceAll(comment, " "+l.tag, "")
	return strings.ReplaceAll(comment, l.tag, "")
}

// healthCheckReason matches the reasons by which health checks know their own drains, such as
// "NHC: ...", "[HC] ..." and "healthcheck failed".
var healthCheckReason = regexp.MustCompile(`(?i)\bnhc\b|health.?check|^\[?(hc|health)\b`)

// isFromHealthCheck reports whether a health check seems to have set a reason. Such a check resumes
// the node as soon as it is healthy, which could be in the middle of the work. The check leaves the
// node alone while the run's reason is in front.
//
// Other reasons are not rewritten, since Slurm would forget who set them and when.
func isFromHealthCheck(reason string) bool {
	return healthCheckReason.MatchString(reason)
}

// hasReasonInFront reports whether the run has put its reason in front of the node's earlier reason.
func (l runLabels) hasReasonInFront(s polledNode) bool {
	return s.Drained && strings.Contains(s.Reason, l.drainReason+earlierReasonOpening)
}

func (l runLabels) withReasonInFront(earlier string) string {
	return l.drainReason + earlierReasonOpening + earlier + ")"
}

// withoutReasonInFront is the reverse of withReasonInFront. Any other reason stays as it is.
func (l runLabels) withoutReasonInFront(reason string) string {
	before, after, found := strings.Cut(reason, l.drainReason+earlierReasonOpening)
	if !found {
		return reason
	}
	if closing := strings.LastIndexByte(after, ')'); closing >= 0 {
		after = after[:closing] + after[closing+1:]
	}
	return before + after
}

// sharedReasonAfterRun returns the reason that a node with a shared reason keeps once the run is done
// with it. The run's part is taken out. If the node has failed, or if someone has appended a finding
// to that part, the part stays and says that the run has failed.
func (l runLabels) sharedReasonAfterRun(n *journal.Node, s polledNode) string {
	if !n.HasFailed() {
		if reason, ok := l.withoutOwnPart(s); ok {
			return reason
		}
	}
	stage := n.Stage
	if stage == "" {
		stage = "drain"
	}
	return strings.Replace(s.Reason, l.drainReason, l.failReason(stage), 1)
}

// withoutOwnPart takes the run's reason out of a shared reason. It reports false if someone has
// appended something to the run's part.
func (l runLabels) withoutOwnPart(s polledNode) (string, bool) {
	if l.hasReasonInFront(s) {
		return l.withoutReasonInFront(s.Reason), true
	}
	before, after, found := strings.Cut(s.Reason, earlierReasonOpening+l.drainReason)
	rest, closed := strings.CutPrefix(rebootRemarks.Replace(after), ")")
	return before + rest, found && closed
}
