package provision

import (
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Run is a rolling run or a reinstall, as far as its journal goes.
type Run struct {
	ID, Operator     string
	Started, Updated time.Time
	Status           RunStatus
	// Problem is why a run is [RunStopped].
	Problem string
	Options RollingOptions
	// AllAtOnce marks a [Reinstall] that is no rolling run. Of its Options only the Task is set.
	// It can be aborted, but not resumed.
	AllAtOnce bool
	// Nodes are in the order of their set.
	Nodes []RunNode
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
)

// A RunNode is one node of a [Run].
type RunNode struct {
	Name  string
	State NodeState
	// Stage is where a node is out, or where it failed.
	Stage string
	// Detail says why a node was skipped or failed, or is not in service although it is back.
	Detail string
	// Err is nil for a node that is back, or that [RollingOptions.SkipIf] spared.
	Err error
}

// A NodeState says how far a rolling run has come with a node.
type NodeState string

// The states of a node, in order. It ends in one of the last three.
const (
	NodePending  NodeState = "pending"
	NodeDraining NodeState = "draining" // it waits for its jobs, or for its turn
	NodeOut      NodeState = "out"      // it is being worked on
	NodeBack     NodeState = "back"
	NodeSkipped  NodeState = "skipped"
	NodeFailed   NodeState = "failed"
)

func (s NodeState) final() bool { return s == NodeBack || s == NodeSkipped || s == NodeFailed }

// In returns the nodes that are in one of the states, or all if none is given.
func (r Run) In(states ...NodeState) nodeset.Set {
	var names []string
	for _, n := range r.Nodes {
		if len(states) == 0 || slices.Contains(states, n.State) {
			names = append(names, n.Name)
		}
	}
	return setOf(names)
}

func setOf(names []string) nodeset.Set {
	set, _ := nodeset.Of(names...) // they came out of a set
	return set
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

func (n *runNode) public() RunNode {
	p := RunNode{Name: n.name, State: n.state, Detail: n.finding.Text}
	switch {
	case n.state == NodeOut:
		p.Stage = n.stage
		p.Err = fault.Mark(errors.New("the work on it is not finished"), fault.ErrOutcomeUnknown)
	case n.state == NodeFailed:
		if n.finding.Unknown {
			p.Detail = "outcome unknown: " + p.Detail
		}
		p.Stage = n.stage
		p.Err = n.finding.classify(detailError{detail: p.Detail, outline: "failed at " + n.stage})
	case !n.state.final():
		p.Err = fault.Mark(errors.New("its turn has not come"), fault.ErrNotTried)
	case n.finding.Exit != 0:
		p.Err = fault.Mark(n.finding.classify(detailError{detail: p.Detail, outline: "skipped"}), fault.ErrNotTried)
	}
	return p
}

// A detailError is a problem as the journal has it, where it may quote what a node printed.
type detailError struct{ detail, outline string }

func (e detailError) Error() string { return e.detail }

// Redacted leaves out the detail, for logs.
func (e detailError) Redacted() string { return e.outline }
