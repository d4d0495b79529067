package change

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

var (
	// ErrNoConfirm marks the refusal of a plan that was applied with a nil [Confirm].
	ErrNoConfirm = errors.New("nobody to ask")
	// ErrRefused marks an error that the gate has recorded as a refusal.
	ErrRefused = errors.New("refused")
)

// Work is a change that has been checked and is ready to go.
type Work[T any] struct {
	// Actions becomes [Preview.Actions].
	Actions []Action
	// Notes becomes [Preview.Notes].
	Notes []string
	// Unchecked becomes [Preview.Unchecked].
	Unchecked []string
	// Do makes the change. If T has the method Errors() iter.Seq2[string, error],
	// as fanout.Results has, that method gives each node's outcome for the audit log.
	// Otherwise the error of Do stands for all nodes.
	Do func(context.Context) (T, error)
	// Restarted, if not nil, is asked after Do which nodes were restarted, for the audit log. It is
	// for work whose verb and outcomes do not tell, as a repair's.
	Restarted func() nodeset.Set
}

// A Plan is a change that has passed the gate and waits for a yes.
type Plan[T any] struct {
	state *planState
	do    func(context.Context) (T, error)
}

// Preview says what Apply would do.
func (p *Plan[T]) Preview() Preview { return p.state.preview }

// Sent reports whether Apply got as far as the work, so that its result means something.
func (p *Plan[T]) Sent() bool { return p.state.sent.Load() }

// Apply asks, and then makes the change. It does so once: any later call is
// refused, whatever came of the first. A nil confirm refuses. The result may be
// partly filled when there is an error.
func (p *Plan[T]) Apply(ctx context.Context, confirm Confirm) (T, error) {
	var result T
	err := p.state.apply(ctx, confirm, func() (any, error) {
		var err error
		result, err = p.do(ctx)
		return result, err
	})
	return result, err
}

// A planState is the part of a plan that does not depend on the type of its result, and so is
// compiled only once.
type planState struct {
	gate      Gate
	preview   Preview
	reason    string
	restarted func() nodeset.Set
	used      atomic.Bool // Apply has been called
	sent      atomic.Bool // Apply has started the work
}

// apply asks, does the work, and records both its start and its outcome.
func (p *planState) apply(ctx context.Context, confirm Confirm, work func() (result any, err error)) error {
	if err := p.getConsent(ctx, confirm); err != nil {
		return p.refuse(ctx, err)
	}

	record := p.newRecord(ctx, Started)
	if err := p.audit(ctx, record); err != nil {
		err = fault.Errorf(fault.Usage, "nothing was sent, since the audit log cannot be written: %w", err)
		return fault.Mark(err, fault.ErrNotSent)
	}
	p.sent.Store(true)
	result, err := work()

	record.Phase = Finished
	record.Time = time.Now().UTC()
	record.Outcomes = nodesByOutcome(p.preview.Nodes, result, err)
	if p.restarted != nil {
		record.Restarted = new(p.restarted())
	}
	if auditErr := p.audit(ctx, record); auditErr != nil {
		auditErr = fmt.Errorf("the change was sent, but its outcome is not in the audit log: %w", auditErr)
		err = errors.Join(err, auditErr)
	}
	return err
}

// getConsent uses up the plan and asks confirm. It returns nil if the work may start.
func (p *planState) getConsent(ctx context.Context, confirm Confirm) error {
	if p.gate.DryRun {
		return fault.Errorf(fault.Usage, "the plan of a dry run cannot be applied")
	}
	if alreadyUsed := p.used.Swap(true); alreadyUsed {
		return fault.Errorf(fault.Usage, "this plan has been used; make a new one")
	}
	if confirm == nil {
		err := fault.Errorf(fault.Usage, "nobody can be asked whether to %v", p.preview)
		return fault.Mark(err, ErrNoConfirm)
	}
	if err := confirm(ctx, p.preview); err != nil {
		return err
	}
	return ctx.Err()
}

// refuse records why the change is not made, and returns that reason.
func (p *planState) refuse(ctx context.Context, reason error) error {
	if p.gate.DryRun {
		return reason
	}
	record := p.newRecord(ctx, Refused)
	record.Reason = reason.Error()
	if err := p.audit(ctx, record); err != nil {
		return errors.Join(reason, fmt.Errorf("the refusal is not in the audit log: %w", err))
	}
	return fault.Mark(reason, ErrRefused)
}

func (p *planState) newRecord(ctx context.Context, phase Phase) Record {
	record := Record{
		Time:    time.Now().UTC(),
		ID:      rand.Text()[:16],
		Phase:   phase,
		Cluster: p.preview.Cluster,
		Action:  p.preview.Verb,
		Nodes:   p.preview.Nodes,
		Trace:   progress.TraceOf(ctx).String(),
		Notes:   p.preview.Notes,
		Note:    p.gate.Note,
		Reason:  p.reason,
	}
	if p.gate.Force {
		record.Forced = p.preview.Protected.Union(p.preview.Unknown)
	}
	return record
}

// audit stores a record. It does so after an interrupt too, which is just when the record matters.
func (p *planState) audit(ctx context.Context, record Record) error {
	if p.gate.Audit == nil {
		return nil
	}
	return p.gate.Audit(context.WithoutCancel(ctx), record)
}
