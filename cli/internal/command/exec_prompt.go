package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/interrupt"
	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// longestPrompt is the length of a folded set beyond which the prompt only counts it.
const longestPrompt = 32

// prompt runs the command once for each line. The nodes are selected once, so
// that a group or @last cannot come to mean others between two lines.
func (c *execCommand) prompt(ctx context.Context, s *session) int {
	if c.dashes || c.Script != "" || c.Stdin || c.OutputDir != "" {
		s.report(usagef("--interactive reads its scripts from stdin, so it goes with none of a command, --script, --stdin and --output-dir"))
		return fault.Usage.ExitCode()
	}
	s.keepOpen = true
	defer s.cleanUp()
	c.Script = "true" // so that flags and the gate refuse before the first line is typed
	p, err := c.Plan(ctx, s)
	if err == nil {
		c.chosen = p.preview.Nodes
		if terminal := term.File(s.env.Stdin); terminal == nil {
			return c.runPiped(ctx, s)
		} else if err = c.runTyped(ctx, s, term.NewEditor(terminal, s.env.Stderr, promptFor(c.chosen))); ctx.Err() != nil {
			err = ctx.Err()
		}
	}
	s.report(err)
	return fault.Of(err).ExitCode()
}

func promptFor(nodes nodeset.Set) string {
	if folded := nodes.String(); len(folded) <= longestPrompt {
		return folded + "> "
	}
	return view.Count(nodes.Len(), "node") + "> "
}

func (c *execCommand) runTyped(ctx context.Context, s *session, editor *term.Editor) error {
	s.say("Each line runs on " + view.Count(c.chosen.Len(), "node") + ", in a new shell. Ctrl-C ends a line, and Ctrl-D the prompt.")
	for closed := false; !closed; {
		line, err := editor.ReadLine(ctx)
		switch {
		case errors.Is(err, term.ErrLineTooLong):
			s.note("nothing was sent: %v; use --script", err)
		case errors.Is(err, io.EOF):
			fmt.Fprintln(s.env.Stderr)
			return nil
		case err != nil:
			return err
		case isGoodbye(line):
			return nil
		default:
			interrupt.Part(ctx, func(ctx context.Context) { _, closed = c.runLine(ctx, s, line) })
		}
	}
	return nil
}

// runPiped goes on after a line that failed, and returns the worst code of all.
func (c *execCommand) runPiped(ctx context.Context, s *session) int {
	worst, lines := fault.OK, bufio.NewReader(s.env.Stdin)
	for first, last := true, false; !last; first = false {
		line, err := readStdin(ctx, s, func(io.Reader) (string, error) { return readScriptLine(lines) })
		if last = errors.Is(err, io.EOF); err != nil && !last {
			s.report(err)
			return s.onceSent(max(worst, fault.Of(err))).ExitCode()
		}
		if first {
			line = strings.TrimPrefix(line, "\uFEFF")
		}
		if isGoodbye(line) {
			break
		}
		class, closed := c.runLine(ctx, s, line)
		if worst = max(worst, class); closed || class == fault.Interrupted {
			return exitCode(s.onceSent(worst), closed)
		}
	}
	return s.onceSent(worst).ExitCode()
}

func isGoodbye(line string) bool {
	word := strings.TrimSpace(line)
	return word == "exit" || word == "quit"
}

func (c *execCommand) runLine(ctx context.Context, s *session, line string) (_ fault.Class, closed bool) {
	if text := strings.TrimSpace(line); text == "" || text[0] == '#' {
		return fault.OK, false
	}
	c.Script, s.hints = nonBlank(line), nil
	defer func() { s.stdout, s.stderr = s.env.Stdout, s.env.Stderr }()
	return s.once(ctx)
}
