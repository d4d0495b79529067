package provision

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// A run holds a node by its id in the reason of the drain. A node that was drained before
// keeps its reason, and has the id in its comment instead.
var (
	heldReason  = regexp.MustCompile(`^rolling run ([a-z2-7]{8}): `)
	heldComment = regexp.MustCompile(`\[rolling run ([a-z2-7]{8})\]`)
)

// holderOf returns the id of the run that holds a node, or nothing.
func holderOf(s Standing) string {
	match := heldReason.FindStringSubmatch(s.Reason)
	if match == nil {
		match = heldComment.FindStringSubmatch(s.Comment)
	}
	if match == nil || !s.Drained {
		return ""
	}
	return match[1]
}

func (h header) tag() string { return "[rolling run " + h.ID + "]" }

func (h header) hasTagged(s Standing) bool { return strings.Contains(s.Comment, h.tag()) }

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
	} else if h.Options.Task == TaskCustom || h.Options.Task == TaskExec {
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
	rest, ok := strings.CutPrefix(s.Reason, reason)
	return ok && s.Drained && aboutAReboot.Replace(rest) == ""
}

// lost says why a node is no longer the run's to act on, or is nil.
func (h header) lost(n *runNode, s sighting) error {
	reason := h.drainReason()
	if n.borrowed {
		reason = h.DrainedBefore[n.name]
	}
	switch unlisted, holder := h.Unlisted.Contains(n.name), holderOf(s.Standing); {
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
	case unlisted && s.listed:
		return "it has been added to Slurm"
	case unlisted:
		return ""
	case !s.listed:
		return "it is no longer listed in Slurm"
	case holderOf(s.Standing) != "":
		return fmt.Sprintf("run %s holds it", holderOf(s.Standing))
	case s.Drained && (!before || !s.drainedFor(reason)):
		return fmt.Sprintf("someone else has drained it since the run began: %s", s.Reason)
	case s.Down && !s.Drained:
		return fmt.Sprintf("it is down (%s) and not drained, so Slurm could give it a job as soon as it is up", s.Reason)
	case !s.Responding && (h.Options.Task == TaskReboot || h.Options.Task == TaskExec):
		return "it is off, or its slurmd does not respond"
	}
	return ""
}
