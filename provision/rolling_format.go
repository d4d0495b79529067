package provision

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// journalVersion is that of the format: a header, and then an entry a line. The format takes
// in the keys of [RollingOptions], the events, and the names of stages and facts. Any change
// to those needs a new version, and the journals in testdata must stay readable.
//
// Version 2 added the events that exempt a node from power saving.
const journalVersion = 2

// A header is what was agreed to when a run began.
type header struct {
	Version  int            `json:"v"`
	ID       string         `json:"id"`
	Time     time.Time      `json:"time"`
	Cluster  string         `json:"cluster"`
	Operator string         `json:"operator"`
	Nodes    nodeset.Set    `json:"nodes"`
	Options  RollingOptions `json:"options"`
	Stages   []string       `json:"stages"`
	// Irreversible are those of the stages that are.
	Irreversible []string `json:"irreversible,omitempty"`
	// DrainedBefore has the reasons of the nodes that someone else had drained.
	DrainedBefore map[string]string `json:"drainedBefore,omitempty"`
	// Unlisted are the nodes that no scheduler knows.
	Unlisted nodeset.Set `json:"unlisted,omitzero"`
}

// An event is what an entry records. One that says "is to" precedes what it announces.
type event string

const (
	// Of a node, in their usual order.
	evDrain    event = "drain"    // it is to be drained
	evDrained  event = "drained"  // it has been
	evBorrow   event = "borrow"   // it is taken as it is: unlisted, or drained before and to be tagged
	evTagged   event = "tagged"   // its comment has the run's id
	evOut      event = "out"      // it is free, and its turn has come
	evBegin    event = "begin"    // a stage is to be run
	evEnd      event = "end"      // the stage succeeded
	evUnsent   event = "unsent"   // the stage never reached the node
	evHalt     event = "halt"     // the stage failed; what can be is to be undone
	evUndone   event = "undone"   // its stages have been
	evRelease  event = "release"  // it is to be resumed, and then be in State
	evSettle   event = "settle"   // it is in State
	evFail     event = "fail"     // it has failed, and is to get a reason that says so
	evMarked   event = "marked"   // it has that reason, or one of someone else
	evUntagged event = "untagged" // its comment no longer has the run's id

	// Of a node in any state.
	evExempt   event = "exempt"   // it is to be exempted from the scheduler's power saving
	evUnexempt event = "unexempt" // that exemption has been taken back

	// Of the run.
	evResume event = "resume"
	evStop   event = "stop"
	evAbort  event = "abort"
)

// An entry is a line of the journal.
type entry struct {
	Time  time.Time `json:"time"`
	Event event     `json:"event"`
	Node  string    `json:"node,omitempty"`
	Stage string    `json:"stage,omitempty"`
	State NodeState `json:"state,omitempty"`
	finding
	// Facts replace the node's.
	Facts  map[string]string `json:"facts,omitempty"`
	Limits *RollingLimits    `json:"limits,omitempty"`
}

// A finding is a remark, or with an Exit an error, as a journal keeps it.
type finding struct {
	Text string `json:"text,omitempty"`
	// Exit is the error's class, as its exit code.
	Exit int `json:"exit,omitempty"`
	// Unknown says that something was sent, and nobody knows what came of it.
	Unknown bool `json:"outcomeUnknown,omitempty"`
}

// because gives an entry an error.
func (e entry) because(err error) entry {
	e.finding = findingOf(err)
	return e
}

func findingOf(err error) finding {
	return finding{
		Text:    err.Error(),
		Exit:    min(fault.Of(err), fault.Unreachable).ExitCode(),
		Unknown: errors.Is(err, fault.ErrOutcomeUnknown),
	}
}

// classify gives err the class and the mark of the error that was kept.
func (f finding) classify(err error) error {
	if f.Unknown {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	for _, class := range []fault.Class{fault.Usage, fault.Unreachable} {
		if class.ExitCode() == f.Exit {
			return fault.Wrap(class, err)
		}
	}
	return fault.Wrap(fault.Failed, err)
}

// versionOf asks no more of a header than every version must have. It is 0 for any other line.
func versionOf(line []byte) int {
	var h struct {
		Version int `json:"v"`
	}
	_ = json.Unmarshal(line, &h) // which leaves it 0
	return h.Version
}

// decodeLine refuses a key that it does not know, which may be a safeguard of the run.
func decodeLine(line []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(line))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return err
	}
	if len(bytes.TrimSpace(line[d.InputOffset():])) > 0 {
		return errors.New("text follows its end")
	}
	return nil
}
