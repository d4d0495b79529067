package provision

import (
	"context"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Workflow is a change made in stages.
//
// Its first irreversible stage is the point of no return. Up to that point the nodes go through
// each stage together, and a failure of one node stops all. The stages of a node that does not pass
// the point are undone. After the point each node goes on by itself, and stays as it is if it fails.
type Workflow struct {
	// Verb is as in [change.Request].
	Verb   string
	Stages []Stage

	// unrehearsed lists what a dry run cannot check, since only the work finds it out.
	unrehearsed []string
	// reinstall is set if the workflow is a reinstall, for which Plan keeps a journal.
	reinstall *reinstallation
}

// A Stage is one part of a [Workflow].
type Stage struct {
	// Name is unique in its workflow. Results and progress spans carry it.
	Name string
	// Irreversible marks a stage that cannot be taken back and must never be sent twice, such as a
	// reset. Any other stage must be safe to repeat.
	Irreversible bool
	// Restarts marks a stage that restarts the node, as a reset, a reboot or a kexec does. A
	// [Rolling] run then waits for a new slurmd before it resumes the node. The name of a stage
	// decides nothing.
	Restarts bool
	// When, if not nil, makes this stage the first of a part, which reaches up to the next stage with
	// a When. A node goes through the part only if When is true of it. Each part has its own point of
	// no return. When must only read the node's facts, and is only for a [Rolling] run.
	When func(n *Node) bool
	// Prepare looks up what the stage needs for all nodes, and changes nothing. Its error refuses
	// the whole workflow.
	Prepare func(ctx context.Context, nodes nodeset.Set) (Step, error)

	// onlyWatches marks a stage of this package that sends nothing which could disturb a node. A
	// rolling run starts such a stage without asking the scheduler.
	onlyWatches bool
	// installs marks a stage of a reinstall, for which the node is armed on purpose.
	installs bool
	// prepareUndo, if not nil, stands in for Prepare when a rolling run is aborted. It looks up only
	// what [Step.Undo] needs.
	prepareUndo func(ctx context.Context, nodes nodeset.Set) (Step, error)
}

// A Step is a prepared stage: what it would do, and the functions that do it. The functions may be
// called for any part of the prepared nodes, and for several parts at once.
type Step struct {
	// Actions, Notes and Unchecked go into the preview.
	Actions   []change.Action
	Notes     []string
	Unchecked []string

	// Remember puts into [Node.Facts] what must be known if the process dies during the work. It is
	// called before the journal is written, and may be nil.
	Remember func(n *Node)
	// Each does the work for one node. Set either Each or All.
	Each func(ctx context.Context, n *Node) error
	// Pace shapes the calls of Each. After the point of no return only its Limit and Timeout apply,
	// and a Limit of zero means no limit.
	Pace fanout.Options
	// All does the work for many nodes at once, as in one remote call. Its error fails them all, and
	// [Node.Fail] fails one. Every node waits until All returns.
	All func(ctx context.Context, nodes []*Node) error

	// Arrived finds out whether an irreversible stage reached the node before a process died. It
	// returns false only on proof that the stage never arrived, and the stage is then sent. Without
	// Arrived, a resumed [Rolling] run fails such a node.
	Arrived func(ctx context.Context, n *Node) (bool, error)

	// Undo takes the work back, and fails as All does. It is also called for nodes whose work failed,
	// unless that error is marked as not sent. An interrupt does not end its context, so Undo needs
	// its own timeouts. Leave it nil if there is nothing to take back.
	Undo func(ctx context.Context, nodes []*Node) error
	// Remedy returns the command that does by hand what Undo could not.
	Remedy func(nodes nodeset.Set) string
}

func (s Step) remember(n *Node) {
	if s.Remember != nil {
		s.Remember(n)
	}
}

// A Node is one machine on its way through a workflow. Only one stage has it at a time.
type Node struct {
	Name string
	// Facts are what stages leave for later stages and for Undo. They are no place for a secret,
	// since the journal stores them for a process that resumes the run.
	Facts map[string]string

	// detail is from Report, and err is from Fail. Both are cleared after each stage.
	detail string
	err    error
	// guard is the guard that a rolling run has made for the node's current stage, or nil.
	guard *change.Guard
	// polled is the scheduler's answer to that guard.
	polled SchedulerNode
}

// Guard returns the guard that a [Rolling] run has made for the node's current stage, or nil. A stage
// that waits before it sends, as for a BMC, asks the guard again.
func (n *Node) Guard() *change.Guard {
	return n.guard
}

// InScheduler returns what the scheduler said of the node when a [Rolling] run let it into a stage
// of your own.
func (n *Node) InScheduler() SchedulerNode {
	return n.polled
}

// Report says in a few words what the stage did, for [StageOutcome.Detail].
func (n *Node) Report(detail string) {
	n.detail = detail
}

// Fail fails this node alone, from within [Step.All] or [Step.Undo]. A nil error does nothing.
func (n *Node) Fail(err error) {
	if err != nil {
		n.err = err
	}
}

// Names returns the nodes as a set.
func Names(nodes []*Node) nodeset.Set {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return nodeset.OfValid(names...)
}

// Before returns the workflow with more stages in front of the named stage.
func (w Workflow) Before(name string, stages ...Stage) (Workflow, error) {
	i, err := stageIndex(w.Stages, name)
	if err != nil {
		return w, err
	}
	return w.insertAt(i, stages), nil
}

// After returns the workflow with more stages behind the named stage.
func (w Workflow) After(name string, stages ...Stage) (Workflow, error) {
	i, err := stageIndex(w.Stages, name)
	if err != nil {
		return w, err
	}
	return w.insertAt(i+1, stages), nil
}

func (w Workflow) insertAt(i int, stages []Stage) Workflow {
	w.Stages = slices.Insert(slices.Clone(w.Stages), i, stages...)
	return w
}

func stageIndex(stages []Stage, name string) (int, error) {
	names := stageNames(stages)
	i := slices.Index(names, name)
	if i < 0 {
		return 0, fault.Errorf(fault.Usage, "the workflow has no stage %q, only %q", name, names)
	}
	return i, nil
}

func stageNames(stages []Stage) []string {
	names := make([]string, len(stages))
	for i, stage := range stages {
		names[i] = stage.Name
	}
	return names
}
