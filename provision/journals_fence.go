package provision

import (
	"context"
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file keeps a process from sending anything once its run has been taken over. That can happen
// while the process is stopped, or its machine is suspended.

// A fence says whether something may still be sent.
type fence func() error

// addFences has each step ask a fence right before it works. An undo asks a fence of its own.
func (p *preparedWorkflow) addFences(ofStage func(i int) fence, ofUndo fence) {
	for i := range p.steps {
		step := &p.steps[i]
		ofWork := ofStage(i)
		step.Each = behindFence(ofWork, step.Each)
		step.All = behindFence(ofWork, step.All)
		step.Undo = behindFence(ofUndo, step.Undo)
		if arrived := step.Arrived; arrived != nil {
			step.Arrived = func(ctx context.Context, n *Node) (bool, error) {
				if err := ofWork(); err != nil {
					return false, err
				}
				return arrived(ctx, n)
			}
		}
	}
}

func behindFence[T any](check fence, work func(context.Context, T) error) func(context.Context, T) error {
	if work == nil {
		return nil
	}
	return func(ctx context.Context, nodes T) error {
		if err := check(); err != nil {
			return fault.Mark(err, fault.ErrNotSent)
		}
		return work(ctx, nodes)
	}
}

// checkOwner is the fence of a rolling run. If it fails, the run stops as it does after a failed write.
func (r *rollingRun) checkOwner() error {
	err := r.file.CheckOwner()
	if err == nil {
		return nil
	}
	r.stateMu.Lock()
	defer r.stateMu.Unlock()
	if r.journalErr == nil {
		r.stopForJournal(err)
	}
	return fault.Mark(r.journalErr, fault.ErrNotSent)
}

// addReinstallFences is addFences for a reinstall of all nodes at once. A node that has been reset
// goes on while the team's directory cannot be reached, since an abort leaves such a node alone.
func (p *preparedWorkflow) addReinstallFences(file *journal.File[journal.ReinstallEntry]) {
	afterReset := func() error {
		if err := file.CheckNotTakenOver(); errors.Is(err, ErrTakenOver) {
			return err
		}
		return nil
	}
	ofStage := func(i int) fence {
		if i > p.pointOfNoReturn {
			return afterReset
		}
		return file.CheckOwner
	}
	p.addFences(ofStage, file.CheckNotTakenOver)
}
