package provision

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Run is a rolling run, as far as its journal goes.
type Run struct {
	ID, Operator     string
	Started, Updated time.Time
	Status           RunStatus
	// Problem is why a run is [RunStopped].
	Problem string
	Options RollingOptions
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
		for _, state := range states {
			if n.State == state {
				names = append(names, n.Name)
			}
		}
		if len(states) == 0 {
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
	p := RunNode{Name: n.name, State: n.state, Detail: n.detail}
	switch {
	case n.state == NodeOut:
		p.Stage, p.Err = n.stage, fault.Mark(errors.New("the work on it is not finished"), fault.ErrOutcomeUnknown)
	case n.state == NodeFailed:
		p.Stage, p.Err = n.stage, fault.Wrap(n.class, detailError{n.detail, "failed at " + n.stage})
	case !n.state.final():
		p.Err = fault.Mark(errors.New("its turn has not come"), fault.ErrNotTried)
	case n.class != fault.OK:
		p.Err = fault.Mark(fault.Wrap(n.class, detailError{n.detail, "skipped"}), fault.ErrNotTried)
	}
	return p
}

// A detailError is a problem as the journal has it, where it may quote what a node printed.
type detailError struct{ detail, outline string }

func (e detailError) Error() string { return e.detail }

// Redacted leaves out the detail, for logs.
func (e detailError) Redacted() string { return e.outline }

// heldReason matches the reason of a node that some run is going to resume.
var heldReason = regexp.MustCompile(`^rolling run ([a-z2-7]{8}): `)

// holderOf returns the id of the run that holds a node, or nothing.
func holderOf(s Standing) string {
	if match := heldReason.FindStringSubmatch(s.Reason); match != nil && s.Drained {
		return match[1]
	}
	return ""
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
