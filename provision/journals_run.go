package provision

import (
	"iter"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
)

// A Run is a rolling run or a reinstall, as far as its journal goes.
type Run struct {
	ID string
	// Operator has started the run.
	Operator string
	// Owner is the Operator, or whoever has taken the run over last.
	Owner string
	// Machine is where the Owner's process ran. It is empty if the journal does not say.
	Machine string
	// Shared says that the journal is in [Journals.Team].
	Shared bool
	// Note is the [change.Gate.Note] with which the run was started.
	Note    string
	Started time.Time
	// Updated is the time of the journal's last entry.
	Updated time.Time
	Status  RunStatus
	// Problem is why a run is [RunStopped].
	Problem string
	Options RollingOptions
	// AllAtOnce marks a [Reinstall] that is no rolling run. Of its Options only the Task is set. It
	// can be aborted, but not resumed.
	AllAtOnce bool
	// Nodes are in the order of their set.
	Nodes []RunNode
	// Facts has the [Node.Facts] of each node of a [TaskRepair]. It is nil for any other task.
	Facts map[string]map[string]string
}

// A RunStatus says whether a run goes on, and if not, why.
type RunStatus string

// The statuses. An interrupted or stopped run can be resumed or aborted.
const (
	RunRunning     RunStatus = "running"
	RunInterrupted RunStatus = "interrupted" // by a signal or a crash
	RunStopped     RunStatus = "stopped"     // by itself
	RunFinished    RunStatus = "finished"    // every node is back, skipped or failed
	RunAborted     RunStatus = "aborted"
	RunPrivate     RunStatus = "private" // its owner has gone on with a private journal, so this one is out of date
)

// A RunNode is one node of a [Run].
type RunNode struct {
	Name  string
	State NodeState
	// Stage is the stage that a node is in, or at which it has failed.
	Stage string
	// Detail says why a node was skipped or has failed, or why it is back and yet not in service.
	Detail string
	// Err is nil for a node that is back, or that [RollingOptions.SkipIf] has spared.
	Err error
}

// A NodeState says how far a rolling run has come with a node.
type NodeState string

// The states of a node, in order. A node ends in one of the last three.
const (
	NodePending  NodeState = "pending"
	NodeDraining NodeState = "draining" // the node waits for its jobs, or for its turn
	NodeOut      NodeState = "out"      // the node is being worked on
	NodeBack     NodeState = "back"
	NodeSkipped  NodeState = "skipped"
	NodeFailed   NodeState = "failed"
)

// In returns the nodes that are in one of the states. With no state it returns all nodes.
func (r Run) In(states ...NodeState) nodeset.Set {
	var names []string
	for _, n := range r.Nodes {
		if len(states) == 0 || slices.Contains(states, n.State) {
			names = append(names, n.Name)
		}
	}
	return nodeset.OfValid(names...)
}

// Errors yields each node with its error.
func (r Run) Errors() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, n := range r.Nodes {
			if !yield(n.Name, n.Err) {
				return
			}
		}
	}
}
