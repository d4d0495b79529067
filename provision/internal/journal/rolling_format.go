package journal

import (
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// Version is the version of the format that a new rolling run writes. Version 2 added the events
// that exempt a node from power saving. Version 3 added repairs, the machine and the note.
const Version = 3

// A Header is the first line of a rolling run's journal. It says what the operator agreed to.
type Header struct {
	Version  int         `json:"v"`
	ID       string      `json:"id"`
	Time     time.Time   `json:"time"`
	Cluster  string      `json:"cluster"`
	Operator string      `json:"operator"`
	Machine  string      `json:"machine,omitempty"`
	Note     string      `json:"note,omitempty"`
	Nodes    nodeset.Set `json:"nodes"`
	Options  Options     `json:"options"`
	// Stages are the names of all stages, in order.
	Stages []string `json:"stages"`
	// Irreversible are the names of the stages that cannot be taken back.
	Irreversible []string `json:"irreversible,omitempty"`
	// Parts are the names of the stages that begin a part with its own point of no return.
	Parts []string `json:"parts,omitempty"`
	// Facts are those with which each node starts.
	Facts map[string]map[string]string `json:"facts,omitempty"`
	// DrainedBefore has the reason of each node that someone else had drained.
	DrainedBefore map[string]string `json:"drainedBefore,omitempty"`
	// Unlisted are the nodes that no scheduler knows.
	Unlisted nodeset.Set `json:"unlisted,omitzero"`
}

// StageIndex returns the position of a stage, or -1 if the run has no such stage.
func (h *Header) StageIndex(stage string) int {
	return slices.Index(h.Stages, stage)
}

// PointOfNoReturn returns the position of the first irreversible stage. If there is none, it
// returns the number of stages.
func (h *Header) PointOfNoReturn() int {
	if len(h.Irreversible) == 0 {
		return len(h.Stages)
	}
	return h.StageIndex(h.Irreversible[0])
}

// A Part is the stages at the positions From..To-1. Its PointOfNoReturn is the position of its first
// irreversible stage, or To if it has none.
type Part struct {
	From            int
	PointOfNoReturn int
	To              int
}

// PartAt returns the part that has the stage at a position. Most runs have only one part.
func (h *Header) PartAt(position int) Part {
	part := Part{To: len(h.Stages)}
	for _, first := range h.Parts {
		start := h.StageIndex(first)
		if start > position {
			part.To = start
			break
		}
		part.From = start
	}
	part.PointOfNoReturn = part.From
	for part.PointOfNoReturn < part.To && !slices.Contains(h.Irreversible, h.Stages[part.PointOfNoReturn]) {
		part.PointOfNoReturn++
	}
	return part
}

// hasValidParts reports whether the parts begin at stages of the run, in order.
func (h *Header) hasValidParts() bool {
	previous := -1
	for _, first := range h.Parts {
		start := h.StageIndex(first)
		if start <= previous {
			return false
		}
		previous = start
	}
	return true
}

// Options are the stored form of provision.RollingOptions, which explains the fields.
type Options struct {
	Task         string   `json:"task"`
	Command      []string `json:"command,omitempty"`
	Reboot       bool     `json:"reboot,omitempty"`
	BootPath     string   `json:"bootPath,omitempty"`
	KeepHostKeys bool     `json:"keepHostKeys,omitempty"`
	TrustNewKey  bool     `json:"trustNewKey,omitempty"`
	User         string   `json:"user,omitempty"`
	Sudo         bool     `json:"sudo,omitempty"`
	Reason       string   `json:"reason,omitempty"`
	SkipIf       string   `json:"skipIf,omitempty"`
	Check        string   `json:"check,omitempty"`
	Limits
	DrainTimeout time.Duration `json:"drainTimeout,omitempty"`
	WaitTimeout  time.Duration `json:"waitTimeout,omitempty"`

	Verify        []string      `json:"verify,omitempty"`
	VerifyTimeout time.Duration `json:"verifyTimeout,omitempty"`

	Settings map[string]string `json:"settings,omitempty"`
}

// Limits are the stored form of provision.RollingLimits.
type Limits struct {
	MaxUnavailable Quota `json:"maxUnavailable,omitzero"`
	MaxDraining    Quota `json:"maxDraining,omitzero"`
	MaxFailures    int   `json:"maxFailures,omitempty"`

	MaxPer map[string]int `json:"maxPer,omitempty"`
	Until  time.Time      `json:"until,omitzero"`
}

// An Entry is a line of a rolling run's journal, after the header.
type Entry struct {
	Time  time.Time `json:"time"`
	Event Event     `json:"event"`
	Node  string    `json:"node,omitempty"`
	Stage string    `json:"stage,omitempty"`
	State State     `json:"state,omitempty"`
	Finding
	// Facts replace the facts of the node.
	Facts map[string]string `json:"facts,omitempty"`
	// Limits replace the limits of the run, on a resume.
	Limits *Limits `json:"limits,omitempty"`
}

// A State is the stored form of provision.NodeState.
type State string

// The states of a node, in order. A node ends in one of the last three.
const (
	Pending  State = "pending"
	Draining State = "draining"
	Out      State = "out"
	Back     State = "back"
	Skipped  State = "skipped"
	Failed   State = "failed"
)

// IsFinal reports whether a node stays in this state.
func (s State) IsFinal() bool {
	return s == Back || s == Skipped || s == Failed
}
