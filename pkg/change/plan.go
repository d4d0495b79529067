package change

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Work is a change that has been checked and is ready to go.
type Work[T any] struct {
	// Actions, Notes and Unchecked go into the [Preview].
	Actions          []Action
	Notes, Unchecked []string
	// Do makes the change. If T has the method Errors() iter.Seq2[string, error],
	// as fanout.Results has, that gives each node's outcome for the audit log;
	// otherwise the error of Do stands for all.
	Do func(context.Context) (T, error)
}

// A Plan is a change that has passed the gate and waits for a yes.
type Plan[T any] struct {
	gate    Gate
	preview Preview
	work    Work[T]
	used    atomic.Bool
	sent    atomic.Bool
}

// Preview says what Apply would do.
func (p *Plan[T]) Preview() Preview { return p.preview }

// Sent reports whether Apply got as far as the work, so that its result means something.
func (p *Plan[T]) Sent() bool { return p.sent.Load() }

// Apply asks, and then makes the change. It does so once: any later call is
// refused, whatever came of the first. A nil confirm refuses. The result may be
// partly filled when there is an error.
func (p *Plan[T]) Apply(ctx context.Context, confirm Confirm) (T, error) {
	var result T
	var err error
	switch {
	case p.gate.DryRun:
		err = fault.Errorf(fault.Usage, "the plan of a dry run cannot be applied")
	case p.used.Swap(true):
		err = fault.Errorf(fault.Usage, "this plan has been used; make a new one")
	case confirm == nil:
		err = fault.Errorf(fault.Usage, "nobody can be asked whether to %v", p.preview)
		err = fault.Mark(err, ErrNoConfirm)
	default:
		err = confirm(ctx, p.preview)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return result, p.refuse(ctx, err)
	}

	record := p.record(ctx, Started)
	if err := p.audit(ctx, record); err != nil {
		err = fault.Errorf(fault.Usage, "nothing was sent, since the audit log cannot be written: %w", err)
		return result, fault.Mark(err, fault.ErrNotSent)
	}
	p.sent.Store(true)
	result, err = p.work.Do(ctx)
	record.Phase, record.Time, record.Outcomes = Finished, time.Now().UTC(), outcomes(p.preview.Nodes, result, err)
	if auditErr := p.audit(ctx, record); auditErr != nil {
		err = errors.Join(err, fmt.Errorf("the change was sent, but its outcome is not in the audit log: %w", auditErr))
	}
	return result, err
}

func (p *Plan[T]) refuse(ctx context.Context, reason error) error {
	if p.gate.DryRun {
		return reason
	}
	record := p.record(ctx, Refused)
	record.Reason = reason.Error()
	if err := p.audit(ctx, record); err != nil {
		return errors.Join(reason, fmt.Errorf("the refusal is not in the audit log: %w", err))
	}
	return fault.Mark(reason, ErrRefused)
}

// ErrNoConfirm marks the refusal of a plan that was applied with a nil [Confirm].
var ErrNoConfirm = errors.New("nobody to ask")

// ErrRefused marks an error that the gate has recorded as a refusal.
var ErrRefused = errors.New("refused")

func (p *Plan[T]) record(ctx context.Context, phase Phase) Record {
	r := Record{
		Time: time.Now().UTC(), ID: rand.Text()[:16], Phase: phase, Cluster: p.preview.Cluster,
		Action: p.preview.Verb, Nodes: p.preview.Nodes, Trace: progress.TraceOf(ctx).String(), Notes: p.preview.Notes,
	}
	if p.gate.Force {
		r.Forced = p.preview.Protected.Union(p.preview.Unknown)
	}
	return r
}

// audit outlives an interrupt, which is just when the record matters.
func (p *Plan[T]) audit(ctx context.Context, r Record) error {
	if p.gate.Audit == nil {
		return nil
	}
	return p.gate.Audit(context.WithoutCancel(ctx), r)
}

func outcomes(nodes nodeset.Set, result any, err error) map[Outcome]nodeset.Set {
	sets := map[Outcome]nodeset.Set{}
	if each, ok := result.(interface {
		Errors() iter.Seq2[string, error]
	}); ok {
		byNode, seen := map[string]Outcome{}, map[Outcome]bool{}
		for node, err := range each.Errors() {
			outcome := OutcomeOf(err)
			byNode[node], seen[outcome] = outcome, true
		}
		for outcome := range seen {
			sets[outcome] = nodes.Filter(func(node string) bool { return byNode[node] == outcome })
			nodes = nodes.Difference(sets[outcome])
		}
	}
	if len(sets) == 0 || !nodes.IsEmpty() {
		sets[OutcomeOf(err)] = nodes.Union(sets[OutcomeOf(err)])
	}
	if len(sets) > 1 {
		maps.DeleteFunc(sets, func(_ Outcome, nodes nodeset.Set) bool { return nodes.IsEmpty() })
	}
	return sets
}
