package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// A nodePassage says how one node goes through a prepared workflow.
type nodePassage struct {
	Node string
	// From is the first stage to run; those before it count as done. Empty is the first.
	From string
	// Facts are the [Node.Facts] of an earlier process.
	Facts map[string]string
	// Before and After are called around each stage, for a journal. After gets the
	// stage's error, and a context that an interrupt does not end. An error of either
	// stops the node there. Both may be nil.
	Before func(ctx context.Context, n *Node, s Stage) error
	After  func(ctx context.Context, n *Node, s Stage, err error) error
}

// Run takes one node through the stages. If it stops short of the point of no return,
// all its stages are undone, those before From too.
func (p *preparedWorkflow) Run(ctx context.Context, passage nodePassage) (Outcome, error) {
	t, from, err := p.enter(passage)
	if err != nil {
		return Outcome{}, err
	}
	p.carry(ctx, t, from, len(p.stages), passage)
	p.undo(ctx, []*traveller{t})
	return t.outcome, t.result()
}

// Undo takes back the stages of a node that an earlier process left at From, and that
// stage too, which may have begun. It refuses a node past the point of no return.
func (p *preparedWorkflow) Undo(ctx context.Context, passage nodePassage) (Outcome, error) {
	t, from, err := p.enter(passage)
	if err != nil {
		return Outcome{}, err
	}
	if t.outcome.Committed {
		return t.outcome, fault.Errorf(fault.Usage, "%s has passed %q, which cannot be undone", t.Name, p.stages[p.point].Name)
	}
	t.outcome.StoppedAt = p.stages[from].Name
	t.outcome.Stages[from].Status = Unknown
	p.undo(ctx, []*traveller{t})
	return t.outcome, t.result()
}

func (p *preparedWorkflow) enter(passage nodePassage) (t *traveller, from int, err error) {
	if !p.nodes.Contains(passage.Node) {
		return nil, 0, fault.Errorf(fault.Usage, "the workflow was prepared for %v, not for %s", p.nodes, passage.Node)
	}
	if passage.From != "" || len(p.stages) == 0 {
		from, err = indexOf(p.stages, passage.From)
		if err != nil {
			return nil, 0, err
		}
	}
	t = p.newTraveller(passage.Node)
	maps.Copy(t.Facts, passage.Facts)
	for i := range from {
		t.outcome.Stages[i].Status = OK
	}
	t.outcome.Committed = from > p.point
	return t, from, nil
}

// A traveller is a node with its record.
type traveller struct {
	*Node
	outcome Outcome
	stop    error   // why it goes no further
	left    []error // what could not be undone
	took    time.Duration
}

func (p *preparedWorkflow) newTraveller(name string) *traveller {
	t := &traveller{Node: &Node{Name: name, Facts: map[string]string{}}}
	for _, stage := range p.stages {
		t.outcome.Stages = append(t.outcome.Stages, StageOutcome{Stage: stage.Name, Status: NotRun})
	}
	return t
}

// halt stops the node in front of a stage.
func (t *traveller) halt(i int, err error) {
	t.outcome.StoppedAt = t.outcome.Stages[i].Stage
	t.stop = fmt.Errorf("%s: %w", t.outcome.StoppedAt, err)
}

func (t *traveller) result() error {
	err := together(append([]error{t.stop}, t.left...)...)
	if t.outcome.Committed || len(t.left) > 0 {
		return undelivered(err)
	}
	return err
}

// stopsOthers reports whether the node has failed in a way that holds back the other nodes. A job
// on one node says nothing about them.
func (t *traveller) stopsOthers() bool { return t.stop != nil && !errors.Is(t.stop, change.ErrGuarded) }

// record notes how a stage ended.
func (p *preparedWorkflow) record(t *traveller, i int, err error) {
	s := &t.outcome.Stages[i]
	s.Detail = t.detail
	s.Err = err
	t.detail = ""
	t.err = nil
	switch mark := fault.Delivery(err); {
	case err == nil:
		s.Status = OK
		t.outcome.Committed = i >= p.point
		return
	case errors.Is(mark, fault.ErrOutcomeUnknown), mark == nil && p.stages[i].Irreversible && fault.Of(err) >= fault.Unreachable:
		s.Status = Unknown
	case errors.Is(mark, fault.ErrNotTried), mark != nil && fault.Of(err) == fault.Interrupted:
		s.Status = NotRun
	default:
		s.Status = Failed
	}
	t.halt(i, err)
}

// runAll is the work of a plan.
func (p *preparedWorkflow) runAll(ctx context.Context) (fanout.Results[Outcome], error) {
	var all []*traveller
	for name := range p.nodes.All() {
		all = append(all, p.newTraveller(name))
	}
	going := slices.Clone(all)
	stopped := func(t *traveller) bool { return t.stop != nil }
	i := 0
	for ; i < len(p.stages) && i <= p.point && len(going) > 0; i++ {
		p.inStep(ctx, going, i)
		if i < p.point && p.steps[i].Undo != nil {
			p.journal.noteFacts(p.stages[i].Name, nodesOf(going))
		}
		going = slices.DeleteFunc(going, stopped)
		if i < p.point && slices.ContainsFunc(all, (*traveller).stopsOthers) {
			p.holdBack(ctx, going, i)
			going = nil
		}
	}
	// Now, not after an hour of waiting for the others.
	leftovers := p.undo(ctx, all)
	for i < len(p.stages) && len(going) > 0 {
		end := i + 1
		if p.steps[i].All != nil {
			p.inStep(ctx, going, i)
		} else {
			for end < len(p.stages) && p.steps[end].Each != nil {
				end++
			}
			p.apart(ctx, going, i, end)
		}
		i = end
		going = slices.DeleteFunc(going, stopped)
	}
	results := make(fanout.Results[Outcome], len(all))
	for i, t := range all {
		results[i] = fanout.Result[Outcome]{Node: t.Name, Value: t.outcome, Err: t.result(), Took: t.took}
	}
	err := together(append([]error{results.Err()}, leftovers...)...)
	if fault.Of(err) == fault.Usage && slices.ContainsFunc(all, func(t *traveller) bool {
		return t.outcome.Committed
	}) {
		err = fault.Wrap(fault.Failed, err) // a refusal would say that nothing was changed
	}
	return results, err
}

// untouched returns the results of a run that could not begin.
func (p *preparedWorkflow) untouched(cause error) fanout.Results[Outcome] {
	var results fanout.Results[Outcome]
	for name := range p.nodes.All() {
		results = append(results, fanout.Result[Outcome]{Node: name, Value: p.newTraveller(name).outcome, Err: cause})
	}
	return results
}

// holdBack stops the nodes that got through stage i, since others did not.
func (p *preparedWorkflow) holdBack(ctx context.Context, going []*traveller, i int) {
	reason := fault.Mark(fmt.Errorf("not tried, since %q failed on another node", p.stages[i].Name), fault.ErrNotTried)
	if ctx.Err() != nil {
		reason = fault.Mark(ctx.Err(), fault.ErrNotSent)
	}
	for _, t := range going {
		t.halt(min(i+1, len(p.stages)-1), reason)
	}
}

// inStep runs one stage for all the nodes, and waits for them.
func (p *preparedWorkflow) inStep(ctx context.Context, going []*traveller, i int) {
	step := p.steps[i]
	began := time.Now()
	for _, t := range going {
		step.remember(t.Node)
	}
	isPoint := i == p.point
	// The point of no return is announced for each node when its turn has come, if it has turns.
	if i < p.point && step.Undo != nil || isPoint && step.All != nil {
		if err := p.journal.announce(p.stages[i].Name, nodesOf(going)); err != nil {
			for _, t := range going {
				t.halt(i, err)
			}
			return
		}
	}
	if step.All != nil {
		for j, err := range callAll(ctx, progress.Info{Kind: progress.Step, Name: p.stages[i].Name}, going, step.All) {
			if isPoint {
				p.journal.noteReset(going[j].Node, err)
			}
			p.record(going[j], i, err)
			going[j].took += time.Since(began)
		}
		return
	}
	each := func(ctx context.Context, t *traveller) error {
		err := step.Each(ctx, t.Node)
		return cmp.Or(err, t.err)
	}
	if isPoint {
		each = p.withJournal(p.stages[i].Name, each)
	}
	pace := step.Pace
	pace.Name = p.stages[i].Name
	forEach(ctx, going, pace, each, func(t *traveller, err error) { p.record(t, i, err) })
}

// withJournal returns the irreversible work on one node, between two entries of the journal.
func (p *preparedWorkflow) withJournal(
	stage string,
	work func(context.Context, *traveller) error,
) func(context.Context, *traveller) error {
	return func(ctx context.Context, t *traveller) error {
		if err := p.journal.announce(stage, []*Node{t.Node}); err != nil {
			return err
		}
		err := work(ctx, t)
		p.journal.noteReset(t.Node, err)
		return err
	}
}

// apart has each node go through some stages at its own speed.
func (p *preparedWorkflow) apart(ctx context.Context, going []*traveller, from, to int) {
	var names []string
	for _, stage := range p.stages[from:to] {
		names = append(names, stage.Name)
	}
	forEach(ctx, going, fanout.Options{
		Name:  strings.Join(names, ", "),
		Limit: len(going),
	}, func(ctx context.Context, t *traveller) error {
		p.carry(ctx, t, from, to, nodePassage{})
		return t.stop
	}, func(t *traveller, err error) {
		if err != nil && t.stop == nil { // it never started
			t.halt(from, err)
		}
	})
}

func forEach(
	ctx context.Context,
	ts []*traveller,
	o fanout.Options,
	work func(context.Context, *traveller) error,
	done func(*traveller, error),
) {
	byName := make(map[string]*traveller, len(ts))
	for _, t := range ts {
		byName[t.Name] = t
	}
	for _, r := range fanout.Map(ctx, Names(nodesOf(ts)), o, func(ctx context.Context, name string) (struct{}, error) {
		return struct{}{}, work(ctx, byName[name])
	}) {
		byName[r.Node].took += r.Took
		done(byName[r.Node], r.Err)
	}
}

func nodesOf(ts []*traveller) []*Node {
	nodes := make([]*Node, len(ts))
	for i, t := range ts {
		nodes[i] = t.Node
	}
	return nodes
}

// carry takes one node through some stages.
func (p *preparedWorkflow) carry(ctx context.Context, t *traveller, from, to int, hooks nodePassage) {
	for i := from; i < to && t.stop == nil; i++ {
		p.steps[i].remember(t.Node)
		err := ctx.Err()
		if err == nil && hooks.Before != nil {
			err = hooks.Before(ctx, t.Node, p.stages[i])
		}
		if err != nil {
			t.halt(i, fault.Mark(err, fault.ErrNotSent))
			return
		}
		progress.From(ctx).Update(p.stages[i].Name)
		info := progress.Info{
			Kind:    progress.Call,
			Name:    p.stages[i].Name,
			Node:    t.Name,
			Timeout: p.steps[i].Pace.Timeout,
		}
		err = callAll(ctx, info, []*traveller{t}, p.alone(i))[0]
		p.record(t, i, err)
		if hooks.After == nil {
			continue
		}
		if err := hooks.After(context.WithoutCancel(ctx), t.Node, p.stages[i], err); err != nil && t.stop == nil {
			t.halt(min(i+1, len(p.stages)-1), err)
		} else {
			t.stop = together(t.stop, err)
		}
	}
}

func (s Step) remember(n *Node) {
	if s.Remember != nil {
		s.Remember(n)
	}
}

// alone returns the work of a step for a single node.
func (p *preparedWorkflow) alone(i int) func(context.Context, []*Node) error {
	step := p.steps[i]
	slots := p.slots[i]
	if step.All != nil {
		return step.All
	}
	return func(ctx context.Context, nodes []*Node) error {
		if slots != nil {
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
			case <-ctx.Done():
				return fault.Mark(ctx.Err(), fault.ErrNotSent)
			}
		}
		if step.Pace.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, step.Pace.Timeout)
			defer cancel()
		}
		return step.Each(ctx, nodes[0])
	}
}

// callAll calls work in a span, and returns the error of each node.
func callAll(ctx context.Context, info progress.Info, ts []*traveller, work func(context.Context, []*Node) error) []error {
	ctx, span := progress.Start(ctx, info)
	err := func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = &fanout.PanicError{Value: value, Stack: debug.Stack()}
			}
		}()
		if err := ctx.Err(); err != nil {
			return fault.Mark(err, fault.ErrNotSent)
		}
		return work(ctx, nodesOf(ts))
	}()
	errs := make([]error, len(ts))
	for i, t := range ts {
		errs[i] = cmp.Or(t.err, err)
		t.err = nil
		if errors.Is(ctx.Err(), context.Canceled) && errors.Is(errs[i], context.Cause(ctx)) {
			errs[i] = fault.Wrap(fault.Interrupted, errs[i]) // whatever cause the caller gave
		}
	}
	span.End(cmp.Or(errs...))
	return errs
}

// undo takes back, last stage first, what was done to the nodes that stopped short of
// the point of no return. It returns an error for each stage that is left in place.
func (p *preparedWorkflow) undo(ctx context.Context, all []*traveller) (leftovers []error) {
	for i := min(p.point, len(p.steps)) - 1; i >= 0; i-- {
		step := p.steps[i]
		name := p.stages[i].Name
		touched := slices.DeleteFunc(slices.Clone(all), func(t *traveller) bool {
			s := t.outcome.Stages[i]
			return t.outcome.Committed || t.outcome.StoppedAt == "" || s.Status == NotRun ||
				s.Status == Failed && errors.Is(s.Err, fault.ErrNotSent)
		})
		if step.Undo == nil || len(touched) == 0 {
			continue
		}
		leave := func(cause error, nodes ...*Node) *leftBehind {
			e := &leftBehind{stage: name, nodes: Names(nodes).String(), cause: cause}
			if step.Remedy != nil {
				e.remedy = step.Remedy(Names(nodes))
			}
			return e
		}
		var stuck []*Node
		errs := callAll(context.WithoutCancel(ctx), progress.Info{
			Kind: progress.Step,
			Name: "undo " + name,
		}, touched, step.Undo)
		for j, t := range touched {
			s := &t.outcome.Stages[i]
			s.Status = Undone
			t.detail = ""
			if errs[j] != nil {
				left := leave(errs[j], t.Node)
				s.Status = NotUndone
				s.UndoErr = errs[j]
				s.Remedy = left.remedy
				t.left = append(t.left, fault.Wrap(fault.Of(errs[j]), left))
				stuck = append(stuck, t.Node)
			}
		}
		if len(stuck) > 0 {
			leftovers = append(leftovers, leave(cmp.Or(errs...), stuck...))
		}
	}
	clean := slices.DeleteFunc(slices.Clone(all), func(t *traveller) bool {
		return t.outcome.Committed || t.outcome.StoppedAt == "" || len(t.left) > 0
	})
	p.journal.noteNodes(evUndone, Names(nodesOf(clean)))
	return leftovers
}
