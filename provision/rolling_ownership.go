package provision

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/change"
)

// holderOf returns the id of the run that holds a node, or nothing.
func holderOf(s Standing) string {
	if !s.Drained {
		return ""
	}
	return change.HoldingRun(s.Reason, s.Comment)
}

func (h header) tag() string { return "[rolling run " + h.ID + "]" }

// hasTagged reports whether a node that was drained before has the run's id, in its comment or as a pin.
func (h header) hasTagged(s Standing) bool {
	return strings.Contains(s.Comment, h.tag()) || h.hasPinned(s)
}

func (h header) withTag(comment string) string {
	if comment == "" {
		return h.tag()
	}
	return comment + " " + h.tag()
}

func (h header) withoutTag(comment string) string {
	return strings.NewReplacer(" "+h.tag(), "", h.tag(), "").Replace(comment)
}

func (h header) purpose() string {
	if h.Options.Reason != "" {
		return h.Options.Reason
	}
	if h.Options.Task == TaskCustom || h.Options.Task == TaskExec {
		return "maintenance"
	}
	return string(h.Options.Task)
}

func (h header) drainReason() string { return fmt.Sprintf("rolling run %s: %s", h.ID, h.purpose()) }

func (h header) hasDrained(s Standing) bool { return s.drainedFor(h.drainReason()) }

// failReason has no error text, which comes from the node and which every user could read.
func (h header) failReason(stage string) string {
	stage = strings.Map(func(r rune) rune {
		if r == '|' || !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, stage)
	return fmt.Sprintf("rolling run %s failed at %.40s: %s", h.ID, stage, h.purpose())
}

// aboutAReboot is what Slurm appends to the reason of a node that restarts.
var aboutAReboot = strings.NewReplacer(" : Not responding", "", " : Node unexpectedly rebooted", "", " : reboot requested", "", " : reboot issued", "")

// drainedFor takes any other addition for someone's finding, which must not be resumed away.
func (s Standing) drainedFor(reason string) bool {
	rest, ok := strings.CutPrefix(asJournalled(s.Reason), asJournalled(reason))
	return ok && s.Drained && aboutAReboot.Replace(rest) == ""
}

// asJournalled returns text as a journal gives it back, with U+FFFD for each byte that is not UTF-8.
func asJournalled(text string) string { return string([]rune(text)) }

// lost says why a node is no longer the run's to act on, or is nil.
func (h header) lost(n *runNode, s sighting) error {
	reason := h.drainReason()
	if n.borrowed {
		reason = h.DrainedBefore[n.name]
		s.Standing = h.withoutPin(s.Standing)
	}
	switch unlisted, holder := h.Unlisted.Contains(n.name), holderOf(s.Standing); {
	case s.KnownAs != "":
		return fmt.Errorf("it is %s in Slurm, which may start jobs there", s.KnownAs)
	case unlisted && s.listed:
		return errors.New("it has been added to Slurm")
	case unlisted:
		return nil
	case !s.listed:
		return errors.New("it is no longer listed in Slurm")
	case holder != "" && holder != h.ID:
		return fmt.Errorf("run %s has taken it", holder)
	case s.drainedFor(reason):
		return nil
	case s.inService():
		return errors.New("someone else has resumed it")
	}
	return fmt.Errorf("someone else has given it the reason %q", s.Reason)
}

// obstacle says why a pending node cannot be taken, or is empty.
func (h header) obstacle(name string, s sighting) string {
	reason, before := h.DrainedBefore[name]
	switch unlisted := h.Unlisted.Contains(name); {
	case s.KnownAs != "":
		return fmt.Sprintf("it is %s in Slurm, which may start jobs there", s.KnownAs)
	case unlisted && s.listed:
		return "it has been added to Slurm"
	case unlisted:
		return ""
	case !s.listed:
		return "it is no longer listed in Slurm"
	case holderOf(s.Standing) != "":
		return fmt.Sprintf("run %s holds it", holderOf(s.Standing))
	case s.pendingDisruption() != "":
		return s.pendingDisruption()
	case s.Drained && (!before || !s.drainedFor(reason)):
		return fmt.Sprintf("someone else has drained it since the run began: %s", s.Reason)
	case s.Down && !s.Drained:
		return fmt.Sprintf("it is down (%s) and not drained, so Slurm could give it a job as soon as it is up", s.Reason)
	case !s.Responding && (h.Options.Task == TaskReboot || h.Options.Task == TaskExec):
		return "it is off, or its slurmd does not respond"
	}
	return ""
}
