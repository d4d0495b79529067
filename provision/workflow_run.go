package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// runAll takes all nodes through the workflow at once. It is the work of [Workflow.Plan].
func (p *preparedWorkflow) runAll(ctx context.Context) (fanout.Results[Outcome], error) {
	var all []*nodeProgress
	for name := range p.nodes.All() {
		all = append(all, p.newProgress(name))
	}
	committed := p.runToPointOfNoReturn(ctx, all)
	// The stopped nodes are undone now, and not after an hour of waiting for the others.
	undoErrs := p.undoStopped(ctx, all)
	p.runAfterPointOfNoReturn(ctx, committed)

	results := make(fanout.Results[Outcome], len(all))
	for i, n := range all {
		results[i] = fanout.Result[Outcome]{Node: n.Name, Value: n.outcome, Err: n.result(), Took: n.took}
	}
	err := joinErrors(append([]error{results.Err()}, undoErrs...)...)
	if fault.Of(err) == fault.Usage && slices.ContainsFunc(all, (*nodeProgress).isCommitted) {
		// The class Usage would say that nothing was changed.
		err = fault.Wrap(fault.Failed, err)
	}
	return results, err
}

// untouched returns the results of a run that could not begin.
func (p *preparedWorkflow) untouched(cause error) fanout.Results[Outcome] {
	var results fanout.Results[Outcome]
	for name := range p.nodes.All() {
		outcome := p.newProgress(name).outcome
		results = append(results, fanout.Result[Outcome]{Node: name, Value: outcome, Err: cause})
	}
	return results
}

// runToPointOfNoReturn runs the stages up to and including the first irreversible stage, each for
// all nodes together. It returns the nodes that have finished those stages.
func (p *preparedWorkflow) runToPointOfNoReturn(ctx context.Context, all []*nodeProgress) []*nodeProgress {
	going := slices.Clone(all)
	end := min(p.pointOfNoReturn+1, len(p.stages))
	for i := 0; i < end && len(going) > 0; i++ {
		p.runTogether(ctx, going, i)
		if p.isUndoable(i) {
			p.journal.noteFacts(p.stages[i].Name, nodesOf(going))
		}
		going = slices.DeleteFunc(going, (*nodeProgress).hasStopped)
		if i < p.pointOfNoReturn && slices.ContainsFunc(all, (*nodeProgress).stopsOthers) {
			p.holdBack(ctx, going, i)
			return nil
		}
	}
	return going
}

// holdBack stops the nodes that have finished stage i, since other nodes have not.
func (p *preparedWorkflow) holdBack(ctx context.Context, going []*nodeProgress, i int) {
	reason := fmt.Errorf("not tried, since %q failed on another node", p.stages[i].Name)
	reason = fault.Mark(reason, fault.ErrNotTried)
	if ctx.Err() != nil {
		reason = fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	for _, n := range going {
		n.stopAfter(i, reason)
	}
}

// runAfterPointOfNoReturn runs the remaining stages. The nodes wait for each other only at a stage
// that does its work for all nodes in one call.
func (p *preparedWorkflow) runAfterPointOfNoReturn(ctx context.Context, going []*nodeProgress) {
	for from := p.pointOfNoReturn + 1; from < len(p.stages) && len(going) > 0; {
		to := from + 1
		if p.steps[from].All != nil {
			p.runTogether(ctx, going, from)
		} else {
			for to < len(p.stages) && p.steps[to].Each != nil {
				to++
			}
			p.runSeparately(ctx, going, from, to)
		}
		going = slices.DeleteFunc(going, (*nodeProgress).hasStopped)
		from = to
	}
}

// runTogether runs stage i on all the nodes, and waits for them.
func (p *preparedWorkflow) runTogether(ctx context.Context, going []*nodeProgress, i int) {
	step := p.steps[i]
	for _, n := range going {
		step.remember(n.Node)
	}
	// An irreversible step with Each is announced later, for each node when its turn has come.
	isIrreversibleForAll := i == p.pointOfNoReturn && step.All != nil
	if p.isUndoable(i) || isIrreversibleForAll {
		if err := p.journal.announce(p.stages[i].Name, nodesOf(going)); err != nil {
			for _, n := range going {
				n.stopAt(i, err)
			}
			return
		}
	}
	if step.All != nil {
		p.runStepAll(ctx, going, i)
	} else {
		p.runStepEach(ctx, going, i)
	}
}

// runStepAll calls [Step.All] of stage i.
func (p *preparedWorkflow) runStepAll(ctx context.Context, going []*nodeProgress, i int) {
	began := time.Now()
	info := progress.Info{Kind: progress.Step, Name: p.stages[i].Name}
	errs := callInSpan(ctx, info, nodesOf(going), p.steps[i].All)
	for j, n := range going {
		if i == p.pointOfNoReturn {
			p.journal.noteReset(n.Node, errs[j])
		}
		p.recordStage(n, i, errs[j])
		n.took += time.Since(began)
	}
}

// runStepEach calls [Step.Each] of stage i for every node, at the step's pace.
func (p *preparedWorkflow) runStepEach(ctx context.Context, going []*nodeProgress, i int) {
	name := p.stages[i].Name
	step := p.steps[i]
	work := func(ctx context.Context, n *nodeProgress) error {
		if err := step.Each(ctx, n.Node); err != nil {
			return err
		}
		return n.err
	}
	if i == p.pointOfNoReturn {
		work = p.withJournal(name, work)
	}
	pace := step.Pace
	pace.Name = name
	for j, err := range forEachNode(ctx, going, pace, work) {
		p.recordStage(going[j], i, err)
	}
}

// nodeWork is work on one node of a fan-out.
type nodeWork func(ctx context.Context, n *nodeProgress) error

// withJournal puts irreversible work between two entries of the journal.
func (p *preparedWorkflow) withJournal(stage string, work nodeWork) nodeWork {
	return func(ctx context.Context, n *nodeProgress) error {
		if err := p.journal.announce(stage, []*Node{n.Node}); err != nil {
			return err
		}
		err := work(ctx, n)
		p.journal.noteReset(n.Node, err)
		return err
	}
}

// runSeparately has each node go through the stages from..to-1 at its own speed.
func (p *preparedWorkflow) runSeparately(ctx context.Context, going []*nodeProgress, from, to int) {
	options := fanout.Options{
		Name:  strings.Join(stageNames(p.stages[from:to]), ", "),
		Limit: len(going),
	}
	errs := forEachNode(ctx, going, options, func(ctx context.Context, n *nodeProgress) error {
		p.runStages(ctx, n, from, to, nodeRunOptions{})
		return n.stopErr
	})
	for j, n := range going {
		neverStarted := errs[j] != nil && !n.hasStopped()
		if neverStarted {
			n.stopAt(from, errs[j])
		}
	}
}

// forEachNode fans the work out, and adds the time that it took to each node. It returns the errors
// in the order of the nodes.
func forEachNode(ctx context.Context, nodes []*nodeProgress, options fanout.Options, work nodeWork) []error {
	position := make(map[string]int, len(nodes))
	for i, n := range nodes {
		position[n.Name] = i
	}
	results := fanout.Map(ctx, Names(nodesOf(nodes)), options, func(ctx context.Context, name string) (struct{}, error) {
		return struct{}{}, work(ctx, nodes[position[name]])
	})
	errs := make([]error, len(nodes))
	for _, result := range results {
		i := position[result.Node]
		nodes[i].took += result.Took
		errs[i] = result.Err
	}
	return errs
}
