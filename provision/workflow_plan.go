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

// workflowWork is the work of taking all nodes through a workflow at once.
type workflowWork = change.Work[fanout.Results[Outcome]]

// Plan prepares every stage for the nodes that pass the gate. If the workflow comes from a
// [Reinstall], applying the plan keeps a journal in [Reinstall.Journals].
func (w Workflow) Plan(
	ctx context.Context,
	g change.Gate,
	nodes nodeset.Set,
) (*change.Plan[fanout.Results[Outcome]], error) {
	if parts := partNames(w.Stages); len(parts) > 0 {
		return nil, fault.Errorf(fault.Usage, "the stage %q has a When, which only a rolling run heeds", parts[0])
	}
	request := change.Request{Verb: w.Verb, Nodes: nodes}
	return change.Prepare(ctx, g, request, func(ctx context.Context, nodes nodeset.Set) (workflowWork, error) {
		prepared, err := w.prepare(ctx, nodes)
		if err != nil {
			return workflowWork{}, err
		}
		work := workflowWork{
			Actions:   prepared.actions,
			Notes:     prepared.notes,
			Unchecked: prepared.unchecked,
			Do:        prepared.runAll,
		}
		if w.reinstall != nil {
			if err := w.reinstall.addJournal(&work, prepared, g.Note); err != nil {
				return workflowWork{}, err
			}
		}
		if g.DryRun {
			work.Unchecked = append(work.Unchecked, w.unrehearsed...)
		}
		return work, nil
	})
}

// A preparedWorkflow is a workflow whose stages have been prepared for a set of nodes. Its methods
// pass no safety gate. It is safe for concurrent use.
type preparedWorkflow struct {
	nodes  nodeset.Set
	stages []Stage
	// steps has the step of each stage.
	steps []Step
	// slots has a semaphore for each step with a limit, and nil for any other step.
	slots []chan struct{}
	// pointOfNoReturn is the index of the first irreversible stage, or the number of stages.
	pointOfNoReturn int

	// actions, notes and unchecked are those of all steps, in order.
	actions   []change.Action
	notes     []string
	unchecked []string

	// journal is nil unless a reinstall takes all its nodes at once.
	journal *reinstallJournal
}

// prepare prepares every stage, in order, and changes nothing.
func (w Workflow) prepare(ctx context.Context, nodes nodeset.Set) (*preparedWorkflow, error) {
	if err := checkStages(w.Stages); err != nil {
		return nil, err
	}
	p := &preparedWorkflow{nodes: nodes, pointOfNoReturn: pointOfNoReturn(w.Stages)}
	for _, stage := range w.Stages {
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
		p.add(stage, step)
	}
	return p, nil
}

func checkStages(stages []Stage) error {
	if len(stages) == 0 {
		return fault.Errorf(fault.Usage, "the workflow has no stage")
	}
	names := stageNames(stages)
	for i, stage := range stages {
		repeated := slices.Contains(names[:i], stage.Name)
		if stage.Name == "" || repeated || stage.Prepare == nil {
			return fault.Errorf(fault.Usage,
				"stage %d, %q, needs a name of its own and a Prepare function", i+1, stage.Name)
		}
	}
	return nil
}

func pointOfNoReturn(stages []Stage) int {
	for i, stage := range stages {
		if stage.Irreversible {
			return i
		}
	}
	return len(stages)
}

// add appends a stage with its step.
func (p *preparedWorkflow) add(stage Stage, step Step) {
	var slots chan struct{}
	if step.Pace.Limit > 0 {
		slots = make(chan struct{}, step.Pace.Limit)
	}
	p.stages = append(p.stages, stage)
	p.steps = append(p.steps, step)
	p.slots = append(p.slots, slots)
	p.actions = append(p.actions, step.Actions...)
	p.notes = append(p.notes, step.Notes...)
	p.unchecked = append(p.unchecked, step.Unchecked...)
}
