package change

import (
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Phase says when a record was written.
type Phase string

// A change leaves either one record, Refused, or two, Started and Finished. A caller
// that keeps a plan for later may write a Planned record first.
const (
	Planned  Phase = "planned"  // shown, and not yet asked about
	Refused  Phase = "refused"  // by a check or by the operator
	Started  Phase = "started"  // before anything was sent
	Finished Phase = "finished" // with the outcomes
)

// A Record is one entry of the audit log.
type Record struct {
	Time time.Time `json:"time"`
	// ID is the same in both records of a change.
	ID    string `json:"id"`
	Phase Phase  `json:"phase"`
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
	Notes []string `json:"notes,omitempty"`
	// Note is the operator's own, from [Gate.Note].
	Note string `json:"note,omitempty"`
	// Reason says why the change was refused or planned. Otherwise it is that of the [Request].
	Reason   string                  `json:"reason,omitempty"`
	Outcomes map[Outcome]nodeset.Set `json:"outcomes,omitempty"`
	// Restarted is what [Work.Restarted] has returned. It is nil if the work has no such function.
	Restarted *nodeset.Set `json:"restarted,omitempty"`
}
