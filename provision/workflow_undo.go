package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// Undo takes back the stages of a node that an earlier process left at the stage From. It takes back
// that stage too, which may have begun. It refuses a node that is past the point of no return.
func (p *preparedWorkflow) Undo(ctx context.Context, options nodeRunOptions) (Outcome, error) {
	n, from, err := p.restoreProgress(options)
	if err != nil {
		return Outcome{}, err
	}
	if n.outcome.Committed {
		irreversible := p.stages[p.pointOfNoReturn].Name
		return n.outcome, fault.Errorf(fault.Usage, "%s has passed %q, which cannot be undone", n.Name, irreversible)
	}
	n.outcome.StoppedAt = p.stages[from].Name
	n.outcome.Stages[from].Status = Unknown
	p.undoStopped(ctx, []*nodeProgress{n})
	return n.outcome, n.result()
}

// prepareUndoOf prepares to undo the named stage, which another process has run on the nodes.
func (w Workflow) prepareUndoOf(ctx context.Context, name string, nodes nodeset.Set) (Step, error) {
	i, err := stageIndex(w.Stages, name)
	if err != nil {
		return Step{}, err
	}
	stage := w.Stages[i]
	switch {
	case stage.prepareUndo != nil:
		return stage.prepareUndo(ctx, nodes)
	case stage.Prepare != nil:
		return stage.Prepare(ctx, nodes)
	}
	return Step{}, fault.Errorf(fault.Usage, "the stage %q has no Prepare function", name)
}

// failingUndo stands in for a step whose undo could not be prepared. Its Undo fails with that error,
// so that the stage is reported with its remedy.
func failingUndo(step Step, err error) Step {
	return Step{
		Undo:   func(context.Context, []*Node) error { return err },
		Remedy: step.Remedy,
	}
}

// isUndoable reports whether stage i comes before the point of no return, and has work to take back.
func (p *preparedWorkflow) isUndoable(i int) bool {
	return i < p.pointOfNoReturn && p.steps[i].Undo != nil
}

// undoStopped takes back what was done to the nodes that have stopped short of the point of no
// return, the last stage first. It returns an error for each stage that stays in place.
func (p *preparedWorkflow) undoStopped(ctx context.Context, all []*nodeProgress) []error {
	var errs []error
	for i := range slices.Backward(p.stages) {
		if !p.isUndoable(i) {
			continue
		}
		if err := p.undoStage(ctx, all, i); err != nil {
			errs = append(errs, err)
		}
	}

	var undone []*Node
	for _, n := range all {
		if n.stoppedShort() && len(n.undoErrs) == 0 {
			undone = append(undone, n.Node)
		}
	}
	p.journal.noteUndone(Names(undone))
	return errs
}

// undoStage takes back stage i where it is in place. Its error names the nodes on which that failed.
func (p *preparedWorkflow) undoStage(ctx context.Context, all []*nodeProgress, i int) error {
	var touched []*nodeProgress
	for _, n := range all {
		if n.stoppedShort() && mayBeInPlace(n.outcome.Stages[i]) {
			touched = append(touched, n)
		}
	}
	if len(touched) == 0 {
		return nil
	}

	info := progress.Info{Kind: progress.Step, Name: "undo " + p.stages[i].Name}
	errs := callInSpan(context.WithoutCancel(ctx), info, nodesOf(touched), p.steps[i].Undo)

	var stuck []*Node
	for j, n := range touched {
		n.detail = ""
		stage := &n.outcome.Stages[i]
		if errs[j] == nil {
			stage.Status = Undone
			continue
		}
		notUndone := p.notUndone(i, nodeset.OfValid(n.Name), errs[j])
		stage.Status = NotUndone
		stage.UndoErr = errs[j]
		stage.Remedy = notUndone.remedy
		n.undoErrs = append(n.undoErrs, fault.Wrap(fault.Of(errs[j]), notUndone))
		stuck = append(stuck, n.Node)
	}
	if len(stuck) == 0 {
		return nil
	}
	return p.notUndone(i, Names(stuck), firstError(errs))
}

// mayBeInPlace reports whether a stage may have changed something.
func mayBeInPlace(stage StageOutcome) bool {
	wasNotSent := stage.Status == Failed && errors.Is(stage.Err, fault.ErrNotSent)
	return stage.Status != NotRun && !wasNotSent
}

// A notUndoneError is the error of a stage that stays in place on some nodes.
type notUndoneError struct {
	stage string
	nodes nodeset.Set
	cause error
	// remedy is the command that undoes the stage by hand, or empty.
	remedy string
}

func (p *preparedWorkflow) notUndone(i int, nodes nodeset.Set, cause error) *notUndoneError {
	e := &notUndoneError{stage: p.stages[i].Name, nodes: nodes, cause: quoteError(cause)}
	if remedy := p.steps[i].Remedy; remedy != nil {
		e.remedy = remedy(nodes)
	}
	return e
}

func (e *notUndoneError) Error() string {
	text := fmt.Sprintf("%q could not be undone for %v (%v)", e.stage, e.nodes, e.cause)
	if e.remedy != "" {
		text += "; run: " + e.remedy
	}
	return text
}

func (e *notUndoneError) Unwrap() error { return e.cause }
