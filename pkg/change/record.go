package change

import (
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Phase says when a record was written.
type Phase string

// A change leaves either one record, Refused, or Started and Finished. Whoever
// keeps a plan for later may record that first.
const (
	Planned  Phase = "planned"  // shown, and not yet asked about
	Refused  Phase = "refused"  // by a check or by the operator
	Started  Phase = "started"  // before anything was sent
	Finished Phase = "finished" // with the outcomes
)

// An Outcome is what came of a change for a node.
type Outcome string

// The outcomes.
const (
	OK       Outcome = "ok"
	Failed   Outcome = "failed"
	NotSent  Outcome = "not sent"
	NotTried Outcome = "not tried"
	Unknown  Outcome = "outcome unknown"
)

// OutcomeOf says what a node's error means for a change to it.
func OutcomeOf(err error) Outcome {
	if mark := fault.Delivery(err); mark != nil {
		return Outcome(mark.Error())
	}
	switch fault.Of(err) {
	case fault.OK:
		return OK
	case fault.Unreachable, fault.Interrupted:
		return Unknown
	default:
		return Failed
	}
}

// A Record is one entry of the audit log.
type Record struct {
	Time  time.Time `json:"time"`
	ID    string    `json:"id"` // the same in both records of a change
	Phase Phase     `json:"phase"`
	// User and Context are filled in by whoever stores the record.
	User    string      `json:"user"`
	Context string      `json:"context"`
	Cluster string      `json:"cluster"`
	Action  string      `json:"action"`
	Nodes   nodeset.Set `json:"nodes"`
	Trace   string      `json:"trace"`
	// Forced are the protected and unknown hosts that were let through.
	Forced nodeset.Set `json:"forced,omitzero"`
	// Notes are those of the preview, such as whose jobs were lost.
	Notes    []string                `json:"notes,omitempty"`
	Reason   string                  `json:"reason,omitempty"` // of a refusal, or for a plan
	Outcomes map[Outcome]nodeset.Set `json:"outcomes,omitempty"`
}
