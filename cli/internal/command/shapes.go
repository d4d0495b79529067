package command

import (
	"context"
	"io"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// Every command is documented. A line of the examples that starts with # explains the next.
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

// streams are the process's own, with no display in between.
type streams struct {
	stdin  io.Reader
	stdout io.Writer
	stderr io.Writer
}

// read runs a reader. Within one command, a secret that cannot be had is asked for once.
func (s *session) read(ctx context.Context, command reader) (render.Result, error) {
	result, err := command.Read(secrets.ShareFailures(ctx), s)
	result.Fold = s.Dedup
	// After these errors the command may not have got as far as its nodes.
	failedToOpen := err != nil && s.opened == nil
	if failedToOpen || fault.Of(err) == fault.Usage || fault.Of(err) == fault.Interrupted {
		return result, err
	}
	if refusal := s.checkHeeded(); refusal != nil {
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
	return p, s.checkHeeded()
}

// interact runs an interactive command.
func (s *session) interact(ctx context.Context, command interactive) error {
	if err := s.checkBeforeInteracting(command); err != nil {
		return err
	}
	return command.Interact(ctx, s, streams{stdin: s.env.Stdin, stdout: s.env.Stdout, stderr: s.env.Stderr})
}

// checkBeforeInteracting refuses -n and --exclude for a command that has no argument for
// nodes. It cannot wait to see what the command heeds, since by then the command has run.
func (s *session) checkBeforeInteracting(command interactive) error {
	_, isLogin := command.(*loginCommand)
	_, isServer := command.(*mcpServe)
	switch {
	case isLogin || hasArgument(s.node, "set") || hasArgument(s.node, "node"):
		return nil
	case isServer: // it has its own words for -n
		return s.checkExcluded()
	default:
		return s.checkHeeded()
	}
}

// unlessNothing shows the rows, unless there are none and there is an error. That
// keeps a bare header from standing above the error.
func unlessNothing[T any](rows []T, err error, show func([]T) render.Result) (render.Result, error) {
	if len(rows) == 0 && err != nil {
		return render.Result{}, err
	}
	return show(rows), err
}
