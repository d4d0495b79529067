package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// silent is an error that sets the exit code and has nothing to add to the output.
type silent struct{ error }

func (s silent) Unwrap() error { return s.error }

// report prints an error and its hints. By now no question is open, so the trace of
// a panic can be printed too.
func (s *session) report(err error) {
	if _, isSilent := errors.AsType[silent](err); err == nil || isSilent {
		return
	}
	if panicked, ok := errors.AsType[*fanout.PanicError](err); ok {
		s.note("%v; please report this trace:", panicked)
		fmt.Fprint(s.stderr, term.EscapeBut(string(panicked.Stack), "\t\n"))
	}
	for _, message := range view.Messages(err) {
		s.note("%s", message)
	}
	for _, hint := range slices.Concat(armedHints(err), sudoHints(err), s.hints) {
		s.note("hint: %s", hint)
	}
}

// sudoHints names the way around a sudo that refused.
func sudoHints(err error) []string {
	if _, refused := errors.AsType[*transport.SudoError](err); !refused {
		return nil
	}
	return []string{"to work without sudo, log in as root: " +
		"-r in place of --sudo, or for a role user: root in place of sudo: true"}
}
