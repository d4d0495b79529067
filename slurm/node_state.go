package slurm

import (
	"slices"
	"strings"
)

// A BaseState is the main part of a node's state. A node has exactly one, and any number of flags.
type BaseState string

// The base states. A later release of Slurm may bring others, which are kept.
const (
	Idle      BaseState = "idle"
	Mixed     BaseState = "mixed" // some of its CPUs are allocated
	Allocated BaseState = "allocated"
	Down      BaseState = "down"
	Future    BaseState = "future"
	Unknown   BaseState = "unknown" // slurmd has not reported since the controller started
)

// A Flag qualifies a base state.
type Flag string

// The flags that matter most. Others are kept under Slurm's name, in lower case.
const (
	Drain           Flag = "drain"
	Completing      Flag = "completing"
	Fail            Flag = "fail"
	NotResponding   Flag = "not_responding"
	InvalidReg      Flag = "invalid_reg"
	Maintenance     Flag = "maintenance"
	Reserved        Flag = "reserved"
	Planned         Flag = "planned"
	RebootRequested Flag = "reboot_requested"
	RebootIssued    Flag = "reboot_issued"
	PoweredDown     Flag = "powered_down"
	PoweringUp      Flag = "powering_up"
	PoweringDown    Flag = "powering_down"
)

var (
	knownBases = []BaseState{Idle, Mixed, Allocated, Down, Future}
	knownFlags = []Flag{
		Drain, Completing, Fail, NotResponding, InvalidReg, Maintenance, Reserved, Planned, RebootRequested, RebootIssued,
		PoweredDown, PoweringUp, PoweringDown,
		"power_down", "power_up", "cloud", "dynamic", "dynamic_norm", "dynamic_future", "perfctrs", "blocked", "external",
	}
	// suffixFlags are the signs that sinfo puts after a state.
	suffixFlags = map[byte]Flag{
		'*': NotResponding, '~': PoweredDown, '#': PoweringUp, '%': PoweringDown, '!': "power_down",
		'$': Maintenance, '@': RebootRequested, '^': RebootIssued, '-': Planned,
	}
	// abbreviations are sinfo's short spellings.
	abbreviations = map[string]string{
		"alloc": "allocated", "mix": "mixed", "futr": "future", "unk": "unknown", "comp": "completing",
		"drng": "draining", "failg": "failing", "maint": "maintenance", "resv": "reserved", "plnd": "planned",
		"boot": "reboot_requested", "reboot": "reboot_requested", "inval": "invalid_reg", "npc": "perfctrs",
		"no_respond": "not_responding", "pow_dn": "power_down", "pow_up": "powering_up", "block": "blocked",
	}
	// compounds are the words in which sinfo merges a base state and a flag.
	compounds = map[string]State{
		"drained":  {Idle, []Flag{Drain}},
		"draining": {Allocated, []Flag{Drain}},
		"failing":  {Allocated, []Flag{Fail}},
	}
)

// A State is a node's state.
type State struct {
	Base  BaseState
	Flags []Flag
}

// ParseState reads a state as any of Slurm's clients prints it: MIXED+DRAIN, drng
// or idle*. It keeps the words that it does not know.
func ParseState(text string) State {
	var s State
	for i, word := range strings.Split(strings.ToLower(text), "+") {
		word, signs := cutSigns(word)
		word = spellOut(word)
		if i == 0 {
			s.setBase(word)
		} else {
			s.add(Flag(word))
		}
		s.add(signs...)
	}
	return s
}

// cutSigns takes signs such as * off the end of a word, and returns the flags that they stand for.
func cutSigns(word string) (bare string, flags []Flag) {
	for len(word) > 1 {
		last := len(word) - 1
		flag, isSign := suffixFlags[word[last]]
		if !isSign {
			break
		}
		flags = append(flags, flag)
		word = word[:last]
	}
	return word, flags
}

// setBase reads the first word of a state, which may also stand for a flag.
func (s *State) setBase(word string) {
	compound, isCompound := compounds[word]
	switch {
	case isCompound:
		s.Base = compound.Base
		s.add(compound.Flags...)
	case slices.Contains(knownFlags, Flag(word)):
		s.Base = Idle // sinfo shows a flag in place of the base state only for an idle node
		s.add(Flag(word))
	default:
		s.Base = BaseState(word)
	}
}

// spellOut returns the full word for one of sinfo's abbreviations, and any other word as it is.
func spellOut(word string) string {
	if long, ok := abbreviations[word]; ok {
		return long
	}
	return word
}

func (s *State) add(flags ...Flag) {
	for _, flag := range flags {
		if flag != "" && !s.Has(flag) {
			s.Flags = append(s.Flags, flag)
		}
	}
}

// String returns the form mixed+drain.
func (s State) String() string {
	var text strings.Builder
	text.WriteString(string(s.Base))
	for _, flag := range s.Flags {
		text.WriteString("+" + string(flag))
	}
	return text.String()
}

// Has reports whether the flag is set.
func (s State) Has(flag Flag) bool { return slices.Contains(s.Flags, flag) }

// RunsJobs reports whether the state shows jobs, also ones that are only ending.
// It does not show suspended jobs: [Status.Busy] knows of those.
func (s State) RunsJobs() bool { return s.Base == Allocated || s.Base == Mixed || s.Has(Completing) }

// OutOfService reports whether the node is drained, failed or down, and so waits
// to be resumed.
func (s State) OutOfService() bool { return s.Base == Down || s.Has(Drain) || s.Has(Fail) }

// Unusable reports whether ordinary jobs cannot start on the node, even once it
// is free. A node that Slurm has powered down is usable, since Slurm wakes it.
func (s State) Unusable() bool {
	isUp := s.Base == Idle || s.Base == Mixed || s.Base == Allocated
	if !isUp || s.OutOfService() {
		return true
	}
	return s.Has(NotResponding) || s.Has(InvalidReg) || s.Has(Maintenance) || s.Has(RebootIssued)
}

// isKnown reports whether this package knows the base state and all flags. Only such a state is
// sure to show a running job.
func (s State) isKnown() bool {
	for _, flag := range s.Flags {
		if !slices.Contains(knownFlags, flag) {
			return false
		}
	}
	return slices.Contains(knownBases, s.Base)
}

// RebootPending reports whether Slurm will reboot the node once it is idle, or is rebooting it.
func (s State) RebootPending() bool { return s.Has(RebootRequested) || s.Has(RebootIssued) }

// PowerDownPending reports whether Slurm will power the node down once it is idle, or is doing so.
func (s State) PowerDownPending() bool { return s.Has("power_down") || s.Has(PoweringDown) }
