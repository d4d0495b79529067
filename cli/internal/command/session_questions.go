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

// takeTerminal keeps displays, notes and other questions away until it is given back.
func (s *session) takeTerminal(ctx context.Context) (giveBack func()) {
	s.asking.Lock()
	resume := progress.Suspend(ctx)
	return func() {
		resume()
		s.asking.Unlock()
	}
}

// confirmation is nil, which refuses, if stdin is no terminal.
func (s *session) confirmation() change.Confirm {
	terminal := term.File(s.env.Stdin)
	if terminal == nil {
		return nil
	}
	return func(ctx context.Context, p change.Preview) error {
		defer s.takeTerminal(ctx)()
		s.say(append(view.Steps(p), "About to "+p.String())...)
		reply, err := term.Ask(ctx, terminal, s.stderr, p.Question())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return p.Answer(reply)
	}
}

// secretPrompt is nil if there is no terminal. While stdin carries data, that of
// stderr serves.
func (s *session) secretPrompt() func(context.Context, string) (secrets.Value, error) {
	if term.File(s.env.Stdin) == nil && term.File(s.env.Stderr) == nil {
		return nil
	}
	return func(ctx context.Context, label string) (secrets.Value, error) {
		terminal := term.File(s.env.Stdin)
		if terminal == nil {
			var err error
			if terminal, err = os.Open("/dev/tty"); err != nil {
				return secrets.Value{}, usagef("there is no terminal on which to ask: %s", label)
			}
			defer terminal.Close()
		}
		defer s.takeTerminal(ctx)()
		s.saying.Lock()
		defer s.saying.Unlock()
		answer, err := term.AskHidden(ctx, terminal, s.stderr, term.Escape(label))
		if errors.Is(err, io.EOF) {
			err = fault.Errorf(fault.Interrupted, "no answer was given")
		}
		return secrets.New(answer), err
	}
}

// readStdin returns when ctx ends, though the read itself cannot be cancelled.
func readStdin[T any](ctx context.Context, s *session, read func(io.Reader) (T, error)) (none T, _ error) {
	var content T
	done := make(chan error, 1)
	defer s.takeTerminal(ctx)() // a program at the other end of a pipe may be asking on it too
	go func() {
		var err error
		content, err = read(s.env.Stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
