// Package command is the command tree. A command is a struct of flags with one
// of three shapes, and one runner does all the rest for it: dry run, question,
// progress, output and exit code.
package command

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// documented is every command. A line of the examples that starts with # explains the next.
type documented interface{ Examples() string }

// A reader changes nothing, and so runs for real in a dry run too. Its result is
// shown even if there is an error as well.
type reader interface {
	Read(ctx context.Context, s *session) (render.Result, error)
}

// A planner changes something, through the gate. Plan itself only looks.
type planner interface {
	Plan(ctx context.Context, s *session) (pending, error)
}

// An interactive command gets the terminal, and no progress is shown. In a dry
// run it must only say what it would do.
type interactive interface {
	Interact(ctx context.Context, s *session, t streams) error
}

type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
}

// read runs a reader. Within one command, a secret that cannot be had is asked for once.
func (s *session) read(ctx context.Context, command reader) (render.Result, error) {
	result, err := command.Read(secrets.ShareFailures(ctx), s)
	if refusal := s.checkExcluded(); refusal != nil && fault.Of(err) != fault.Usage {
		return render.Result{}, refusal
	}
	return result, err
}

// plan is read for a planner.
func (s *session) plan(ctx context.Context, command planner) (pending, error) {
	p, err := command.Plan(secrets.ShareFailures(ctx), s)
	if err != nil {
		return p, err
	}
	return p, s.checkExcluded()
}

// interact runs an interactive command. It cannot be stopped once it has begun, so
// --exclude is refused beforehand unless the command has an argument for nodes.
func (s *session) interact(ctx context.Context, command interactive) error {
	_, isLogin := command.(*loginCommand)
	takesNodes := slices.ContainsFunc(s.node.Positional, func(argument *kong.Positional) bool {
		return argument.Name == "set" || argument.Name == "node"
	})
	if err := s.checkExcluded(); err != nil && !takesNodes && !isLogin {
		return err
	}
	return command.Interact(ctx, s, streams{s.env.Stdin, s.env.Stdout, s.env.Stderr})
}

// pending is a change that waits for the runner.
type pending struct {
	preview change.Preview
	// apply may hand over parts of its result as they come.
	apply func(ctx context.Context, confirm change.Confirm, part func(render.Result)) (render.Result, error)
	// unasked goes ahead without a question.
	unasked bool
	// rehearse, if set, gives the result of a dry run; the preview then goes to stderr.
	rehearse func(ctx context.Context) (render.Result, error)
	// foreseen is the error that planning already shows the real run to end with.
	foreseen error
	// read, if set, is all: with these arguments the command only looked.
	read *render.Result
}

// planned makes a plan pending. The function show is called only if the change was sent.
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
		if each, ok := any(done).(interface {
			Errors() iter.Seq2[string, error]
		}); ok {
			result.Outcomes = each.Errors()
		}
		return result, err
	}
	return pending{preview: plan.Preview(), apply: apply}, nil
}

// rehearsal is the dry run of a change that can tell what it would alter on each node.
func rehearsal[T any](s *session, compare func(context.Context) (fanout.Results[T], error), show func(fanout.Results[T]) render.Result,
) func(context.Context) (render.Result, error) {
	return func(ctx context.Context) (render.Result, error) {
		results, err := compare(ctx)
		if results == nil || fault.Of(err) == fault.Interrupted {
			return render.Result{}, err
		} else if err != nil { // the real run would go ahead all the same
			s.note("not checked: what would change on %v", results.Failed())
		}
		return show(results), nil
	}
}
