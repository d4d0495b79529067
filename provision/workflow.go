// Package provision takes nodes from power-on to a configured system: DHCP, boot
// links, secrets, cinc, and the reinstall that joins them.
//
// A reinstall is a [Workflow] of stages. Add your own with [Workflow.After], put it
// behind the safety gate with [Workflow.Plan], watch it with package progress and
// stop it by cancelling its context. A [Rolling] takes the nodes of a cluster in
// production through a workflow a few at a time. Package cluster sets all of
// this up from a site's configuration.
package provision

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Workflow is a change made in stages.
//
// Its first irreversible stage is the point of no return. Up to there the nodes go
// in step, and a failure of one stops all; whatever was done to a node that does not
// pass that point is undone. After it each node goes on by itself, and stays as it
// is if it fails.
type Workflow struct {
	// Verb is as in [change.Request].
	Verb   string
	Stages []Stage

	// unrehearsed is what only the work finds out, and so no dry run.
	unrehearsed []string
	// reinstall is set if the workflow is a reinstall, for which Plan keeps a journal.
	reinstall *reinstallation
}

// A Stage is one part of a [Workflow].
type Stage struct {
	// Name is unique in its workflow. Results and progress spans carry it.
	Name string
	// Irreversible marks a stage that cannot be taken back and must never be sent
	// twice, such as a reset. Any other stage must be safe to repeat.
	Irreversible bool
	// Restarts marks a stage that restarts the node, as a reset, a reboot or a kexec does. A
	// [Rolling] run then waits for a new slurmd before it resumes the node. The name of a stage
	// decides nothing.
	Restarts bool
	// Prepare looks up what the stage needs for all nodes, and changes nothing. Its
	// error refuses the whole workflow.
	Prepare func(ctx context.Context, nodes nodeset.Set) (Step, error)

	// onlyWatches marks a stage of this package that sends nothing which could disturb a
	// node. A rolling run starts it without asking the scheduler.
	onlyWatches bool
}

// A Step is a prepared stage: what it would do, and the functions that do it. They
// may be called for any part of the prepared nodes, and for several parts at once.
type Step struct {
	// Actions, Notes and Unchecked go into the preview.
	Actions          []change.Action
	Notes, Unchecked []string

	// Remember puts into [Node.Facts] what must be known if the process dies during the
	// work. It is called before the journal is written, and may be nil.
	Remember func(n *Node)
	// Each does the work for one node. Set either it or All.
	Each func(ctx context.Context, n *Node) error
	// Pace shapes the calls of Each. After the point of no return only its Limit and
	// Timeout apply, and no Limit is none.
	Pace fanout.Options
	// All does the work for many nodes at once, as in one remote call. Its error
	// fails them all, and [Node.Fail] fails one. Every node waits for it.
	All func(ctx context.Context, nodes []*Node) error

	// Arrived is for an irreversible stage that a process may have sent before it died. It
	// returns false only on proof that the work never reached the node, which is then sent.
	// Without it a resumed [Rolling] run fails such a node.
	Arrived func(ctx context.Context, n *Node) (bool, error)

	// Undo takes the work back, and fails as All does. It is also called for nodes
	// whose work failed, unless that is marked as not sent. An interrupt does not end
	// its context, so it needs its own timeouts. Nil has nothing to take back.
	Undo func(ctx context.Context, nodes []*Node) error
	// Remedy returns the command that does by hand what Undo could not.
	Remedy func(nodes nodeset.Set) string
}

// A Node is one machine on its way through a workflow. Only one stage has it at a time.
type Node struct {
	Name string
	// Facts are what stages leave for later ones and for Undo. They are no place for
	// a secret: whoever resumes a run in another process stores them and hands them back.
	Facts map[string]string

	detail string
	err    error
	// guard is the one that a rolling run has made for the node's current stage, or nil.
	guard *change.Guard
}

// Report says in a few words what the stage did, for [StageOutcome.Detail].
func (n *Node) Report(detail string) { n.detail = detail }

// Fail fails this node alone, from within [Step.All] or [Step.Undo]. Nil does nothing.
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
	set, _ := nodeset.Of(names...) // they came out of a set
	return set
}

// Before returns the workflow with more stages in front of the named one.
func (w Workflow) Before(name string, stages ...Stage) (Workflow, error) {
	return w.insert(name, 0, stages)
}

// After returns the workflow with more stages behind the named one.
func (w Workflow) After(name string, stages ...Stage) (Workflow, error) {
	return w.insert(name, 1, stages)
}

func (w Workflow) insert(name string, offset int, stages []Stage) (Workflow, error) {
	i, err := indexOf(w.Stages, name)
	if err == nil {
		w.Stages = slices.Insert(slices.Clone(w.Stages), i+offset, stages...)
	}
	return w, err
}

func indexOf(stages []Stage, name string) (int, error) {
	var names []string
	for i, s := range stages {
		if s.Name == name {
			return i, nil
		}
		names = append(names, s.Name)
	}
	return 0, fault.Errorf(fault.Usage, "the workflow has no stage %q, only %q", name, names)
}

// Plan prepares every stage for the nodes that pass the gate. If the workflow comes from a
// [Reinstall], applying the plan keeps a journal in [Reinstall.Journals].
func (w Workflow) Plan(ctx context.Context, g change.Gate, nodes nodeset.Set) (*change.Plan[fanout.Results[Outcome]], error) {
	return change.Prepare(ctx, g, change.Request{Verb: w.Verb, Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (change.Work[fanout.Results[Outcome]], error) {
			work, err := w.work(ctx, nodes)
			if g.DryRun {
				work.Unchecked = append(work.Unchecked, w.unrehearsed...)
			}
			return work, err
		})
}

// work prepares to take all the nodes through the workflow at once.
func (w Workflow) work(ctx context.Context, nodes nodeset.Set) (change.Work[fanout.Results[Outcome]], error) {
	p, err := w.prepare(ctx, nodes)
	if err != nil {
		return change.Work[fanout.Results[Outcome]]{}, err
	}
	work := change.Work[fanout.Results[Outcome]]{
		Actions:   p.Actions,
		Notes:     p.Notes,
		Unchecked: p.Unchecked,
		Do:        p.runAll,
	}
	if w.reinstall == nil {
		return work, nil
	}
	notes, unchecked, err := w.reinstall.review(nodes)
	work.Notes = append(work.Notes, notes...)
	work.Unchecked = append(work.Unchecked, unchecked...)
	work.Do = func(ctx context.Context) (fanout.Results[Outcome], error) { return w.reinstall.runWithJournal(ctx, p) }
	return work, err
}

// A preparedWorkflow is one whose stages have been prepared for a set of nodes. Its
// methods pass no safety gate. It is safe for concurrent use.
type preparedWorkflow struct {
	// Actions, Notes and Unchecked are those of all steps, in order.
	Actions          []change.Action
	Notes, Unchecked []string

	nodes  nodeset.Set
	stages []Stage
	steps  []Step
	slots  []chan struct{} // of each step that has a limit
	// point is the index of the first irreversible stage, or the number of stages.
	point int
	// journal is nil unless a reinstall takes all its nodes at once.
	journal *reinstallJournal
}

// prepare prepares every stage, in order, and changes nothing.
func (w Workflow) prepare(ctx context.Context, nodes nodeset.Set) (*preparedWorkflow, error) {
	if len(w.Stages) == 0 {
		return nil, fault.Errorf(fault.Usage, "the workflow has no stage")
	}
	p := &preparedWorkflow{nodes: nodes, stages: slices.Clone(w.Stages), point: len(w.Stages)}
	for i, stage := range p.stages {
		if first, _ := indexOf(p.stages, stage.Name); first != i || stage.Name == "" || stage.Prepare == nil {
			return nil, fault.Errorf(fault.Usage, "stage %d, %q, needs a name of its own and a Prepare function", i+1, stage.Name)
		}
		if stage.Irreversible {
			p.point = min(p.point, i)
		}
	}
	for _, stage := range p.stages {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		step, err := stage.Prepare(ctx, nodes)
		if err != nil {
			return nil, fault.Mark(fmt.Errorf("no node was touched: %w", err), fault.ErrNotSent)
		}
		if (step.Each == nil) == (step.All == nil) {
			return nil, fault.Errorf(fault.Usage, "the stage %q must set one of Each and All", stage.Name)
		}
		var slots chan struct{}
		if step.Pace.Limit > 0 {
			slots = make(chan struct{}, step.Pace.Limit)
		}
		p.steps = append(p.steps, step)
		p.slots = append(p.slots, slots)
		p.Actions = append(p.Actions, step.Actions...)
		p.Notes = append(p.Notes, step.Notes...)
		p.Unchecked = append(p.Unchecked, step.Unchecked...)
	}
	return p, nil
}
