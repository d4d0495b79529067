package command

import (
	"context"
	"iter"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/tunnel"
	"github.com/clusterctl/clusterctl/provision"
)

// pending is a change that a [planner] has prepared, and that waits for the runner.
type pending struct {
	preview change.Preview
	// apply makes the change. It may hand over parts of its result as they come.
	apply func(ctx context.Context, confirm change.Confirm, part func(render.Result)) (render.Result, error)
	// hasTable says that the result will have a table. Without one, -o csv is refused before anything is sent.
	hasTable bool
	// unasked goes ahead without a question.
	unasked bool
	// rehearse, if set, gives the result of a dry run; the preview then goes to stderr.
	rehearse func(ctx context.Context) (render.Result, error)
	// foreseen is the error that planning already shows the real run to end with.
	foreseen error
	// read, if set, is the whole result: with these arguments the command only looked.
	read *render.Result
}

// perNode is the result of a change that has an outcome for each node, such as [fanout.Results].
type perNode interface {
	Errors() iter.Seq2[string, error]
}

// planned makes a plan pending, or passes on the error of planning. The function show
// is called only if the change was sent.
func planned[T any](plan *change.Plan[T], err error, show func(T) render.Result) (pending, error) {
	if err != nil {
		return pending{}, err
	}
	apply := func(ctx context.Context, confirm change.Confirm, _ func(render.Result)) (render.Result, error) {
		done, err := plan.Apply(ctx, confirm)
		if !plan.Sent() {
			return render.Result{}, err
		}
		result := show(done)
		if outcomes, ok := any(done).(perNode); ok {
			result.Outcomes = outcomes.Errors()
		}
		return result, err
	}
	return pending{preview: plan.Preview(), apply: apply, hasTable: showsAsTable[T]()}, nil
}

// showsAsTable reports whether a change with this type of result is shown as a table.
func showsAsTable[T any]() bool {
	var result T
	switch any(result).(type) {
	case perNode, provision.Run, tunnel.Status:
		return true
	}
	return false
}

// rehearsal returns the dry run of a change that can tell what it would alter on each node.
func rehearsal[T any](
	s *session,
	compare func(context.Context) (fanout.Results[T], error),
	show func(fanout.Results[T]) render.Result,
) func(context.Context) (render.Result, error) {
	return func(ctx context.Context) (render.Result, error) {
		results, err := compare(ctx)
		if results == nil || fault.Of(err) == fault.Interrupted {
			return render.Result{}, err
		}
		if err != nil { // the real run would go ahead all the same
			s.note("not checked: what would change on %v", results.Failed())
		}
		return show(results), nil
	}
}
