package command

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

// takeTerminal keeps displays and other questions away until giveBack is called.
func (s *session) takeTerminal(ctx context.Context) (giveBack func()) {
	s.asking.Lock()
	resume := progress.Suspend(ctx)
	return func() {
		resume()
		s.asking.Unlock()
	}
}

// confirmation returns the function that asks the operator about a change. If stdin
// is no terminal it returns nil, which refuses the change.
func (s *session) confirmation() change.Confirm {
	terminal := term.File(s.env.Stdin)
	if terminal == nil {
		return nil
	}
	return func(ctx context.Context, p change.Preview) error {
		giveBack := s.takeTerminal(ctx)
		defer giveBack()
		lines := append(view.Steps(p), "About to "+p.String())
		s.say(lines...)
		reply, err := term.Ask(ctx, terminal, s.stderr, p.Question())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return p.Answer(reply)
	}
}

// secretPrompt returns the function that asks for a password, or nil if there is no terminal.
func (s *session) secretPrompt() func(context.Context, string) (secrets.Value, error) {
	if term.File(s.env.Stdin) == nil && term.File(s.env.Stderr) == nil {
		return nil
	}
	return s.askForSecret
}

// askForSecret asks without showing what is typed. While stdin carries data, it reads
// from the process's terminal.
func (s *session) askForSecret(ctx context.Context, label string) (secrets.Value, error) {
	terminal := term.File(s.env.Stdin)
	if terminal == nil {
		tty, err := os.Open("/dev/tty")
		if err != nil {
			return secrets.Value{}, usagef("there is no terminal on which to ask: %s", label)
		}
		defer tty.Close()
		terminal = tty
	}
	giveBack := s.takeTerminal(ctx)
	defer giveBack()
	s.saying.Lock()
	defer s.saying.Unlock()
	answer, err := term.AskHidden(ctx, terminal, s.stderr, term.Escape(label))
	if errors.Is(err, io.EOF) {
		err = fault.Errorf(fault.Interrupted, "no answer was given")
	}
	return secrets.New(answer), err
}

// readStdin calls read with stdin. It returns when ctx ends, though the read itself
// cannot be cancelled.
func readStdin[T any](ctx context.Context, s *session, read func(io.Reader) (T, error)) (T, error) {
	giveBack := s.takeTerminal(ctx) // a program at the other end of a pipe may be asking on it too
	defer giveBack()
	var content T
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read(s.env.Stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
