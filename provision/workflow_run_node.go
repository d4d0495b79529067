package provision

import (
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// nodeRunOptions say how one node goes through a prepared workflow.
type nodeRunOptions struct {
	Node string
	// From is the first stage to run, and the stages before it count as done. Empty means the first
	// stage of the workflow.
	From string
	// Facts are the [Node.Facts] that an earlier process has left.
	Facts map[string]string
	// Before is called before each stage, unless it is nil. Its error stops the node.
	Before func(ctx context.Context, n *Node, s Stage) error
	// After is called with the error of each stage, unless it is nil. An interrupt does not end its
	// context. Its error stops the node.
	After func(ctx context.Context, n *Node, s Stage, err error) error
}

// Run takes one node through the stages. If the node stops short of the point of no return, all its
// stages are undone, also those before From.
func (p *preparedWorkflow) Run(ctx context.Context, options nodeRunOptions) (Outcome, error) {
	n, from, err := p.restoreProgress(options)
	if err != nil {
		return Outcome{}, err
	}
	p.runStages(ctx, n, from, len(p.stages), options)
	p.undoStopped(ctx, []*nodeProgress{n})
	return n.outcome, n.result()
}

// restoreProgress returns a node that stands in front of the stage From, and the index of that stage.
func (p *preparedWorkflow) restoreProgress(options nodeRunOptions) (n *nodeProgress, from int, err error) {
	if !p.nodes.Contains(options.Node) {
		return nil, 0, fault.Errorf(fault.Usage, "the workflow was prepared for %v, not for %s", p.nodes, options.Node)
	}
	if options.From != "" {
		from, err = stageIndex(p.stages, options.From)
		if err != nil {
			return nil, 0, err
		}
	}
	n = p.newProgress(options.Node)
	maps.Copy(n.Facts, options.Facts)
	for i := range from {
		n.outcome.Stages[i].Status = OK
	}
	n.outcome.Committed = from > p.pointOfNoReturn
	return n, from, nil
}

// runStages takes one node through the stages from..to-1, until it stops.
func (p *preparedWorkflow) runStages(ctx context.Context, n *nodeProgress, from, to int, options nodeRunOptions) {
	for i := from; i < to && !n.hasStopped(); i++ {
		stage := p.stages[i]
		p.steps[i].remember(n.Node)
		if err := options.before(ctx, n.Node, stage); err != nil {
			n.stopAt(i, fault.Mark(err, fault.ErrNotSent))
			return
		}

		stageErr := p.callForNode(ctx, n.Node, i)
		p.recordStage(n, i, stageErr)

		afterErr := options.after(ctx, n.Node, stage, stageErr)
		switch {
		case afterErr == nil:
		case n.hasStopped():
			n.stopErr = joinErrors(n.stopErr, afterErr)
		default:
			n.stopAfter(i, afterErr)
		}
	}
}

func (o nodeRunOptions) before(ctx context.Context, n *Node, stage Stage) error {
	if ctx.Err() != nil || o.Before == nil {
		return ctx.Err()
	}
	return o.Before(ctx, n, stage)
}

func (o nodeRunOptions) after(ctx context.Context, n *Node, stage Stage, stageErr error) error {
	if o.After == nil {
		return nil
	}
	return o.After(context.WithoutCancel(ctx), n, stage, stageErr)
}

// callForNode does the work of stage i for a single node.
func (p *preparedWorkflow) callForNode(ctx context.Context, n *Node, i int) error {
	name := p.stages[i].Name
	step := p.steps[i]
	work := step.All
	if work == nil {
		work = func(ctx context.Context, _ []*Node) error { return p.callEachPaced(ctx, n, i) }
	}
	progress.From(ctx).Update(name)
	info := progress.Info{Kind: progress.Call, Name: name, Node: n.Name, Timeout: step.Pace.Timeout}
	return callInSpan(ctx, info, []*Node{n}, work)[0]
}

// callEachPaced calls [Step.Each] of stage i, within the limit and the timeout of the step's pace.
func (p *preparedWorkflow) callEachPaced(ctx context.Context, n *Node, i int) error {
	if slots := p.slots[i]; slots != nil {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		case <-ctx.Done():
			return fault.Mark(ctx.Err(), fault.ErrNotSent)
		}
	}
	step := p.steps[i]
	if step.Pace.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, step.Pace.Timeout)
		defer cancel()
	}
	return step.Each(ctx, n)
}

// workOnAll is the type of [Step.All] and [Step.Undo].
type workOnAll = func(ctx context.Context, nodes []*Node) error

// callInSpan calls the work once, in a progress span. It returns the error of each node: the one
// given to [Node.Fail], or else that of the whole call.
func callInSpan(ctx context.Context, info progress.Info, nodes []*Node, work workOnAll) []error {
	ctx, span := progress.Start(ctx, info)
	// The work gets a slice of its own, since it may reorder that.
	callErr := callRecovering(ctx, slices.Clone(nodes), work)
	errs := make([]error, len(nodes))
	for i, n := range nodes {
		err := n.err
		n.err = nil
		if err == nil {
			err = callErr
		}
		if errors.Is(ctx.Err(), context.Canceled) && errors.Is(err, context.Cause(ctx)) {
			// A cancellation is an interrupt, whatever cause the caller gave.
			err = fault.Wrap(fault.Interrupted, err)
		}
		errs[i] = err
	}
	span.End(firstError(errs))
	return errs
}

// callRecovering calls the work unless ctx has ended, and turns a panic into an error.
func callRecovering(ctx context.Context, nodes []*Node, work workOnAll) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &fanout.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	if ctx.Err() != nil {
		return fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	return work(ctx, nodes)
}
