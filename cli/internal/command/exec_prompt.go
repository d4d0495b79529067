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

// prompt runs each line of stdin as a script, and returns the exit code. The nodes are
// selected once, so that a group or @last cannot come to mean other nodes between two lines.
func (c *execCommand) prompt(ctx context.Context, s *session) int {
	if c.dashes || c.Script != "" || c.File != "" || c.Stdin || c.OutputDir != "" {
		s.report(usagef("--interactive reads its scripts from stdin, " +
			"so it goes with none of a command, --script, --file, --stdin and --output-dir"))
		return fault.Usage.ExitCode()
	}
	s.keepOpen = true
	defer s.cleanUp()

	// Planning a harmless script lets the flags and the gate refuse before the first line is typed.
	c.Script = "true"
	p, err := c.Plan(ctx, s)
	if err != nil {
		s.report(err)
		return fault.Of(err).ExitCode()
	}
	c.promptNodes = p.preview.Nodes

	terminal := term.File(s.env.Stdin)
	if terminal == nil {
		return c.runPiped(ctx, s)
	}
	editor := term.NewEditor(terminal, s.env.Stderr, promptFor(c.promptNodes))
	err = c.runTyped(ctx, s, editor)
	if ctx.Err() != nil {
		err = ctx.Err()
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

// runTyped runs the lines that are typed at a terminal. Ctrl-C ends only the running line.
func (c *execCommand) runTyped(ctx context.Context, s *session, editor *term.Editor) error {
	nodes := view.Count(c.promptNodes.Len(), "node")
	s.say("Each line runs on " + nodes + ", in a new shell. Ctrl-C ends a line, and Ctrl-D the prompt.")
	stdoutClosed := false
	for !stdoutClosed {
		line, err := editor.ReadLine(ctx)
		switch {
		case errors.Is(err, term.ErrLineTooLong):
			s.note("nothing was sent: %v; use --script", err)
		case errors.Is(err, io.EOF):
			fmt.Fprintln(s.env.Stderr)
			return nil
		case err != nil:
			return err
		case isExitWord(line):
			return nil
		default:
			interrupt.Part(ctx, func(ctx context.Context) {
				_, stdoutClosed = c.runLine(ctx, s, line)
			})
		}
	}
	return nil
}

// runPiped runs the lines of a pipe or file. It goes on after a line that failed, and
// returns the worst exit code of all.
func (c *execCommand) runPiped(ctx context.Context, s *session) int {
	const byteOrderMark = "\uFEFF"
	lines := bufio.NewReader(s.env.Stdin)
	nextLine := func(io.Reader) (string, error) { return readScriptLine(lines) }
	worst := fault.OK
	for number := 1; ; number++ {
		line, err := readStdin(ctx, s, nextLine)
		isLast := errors.Is(err, io.EOF)
		if err != nil && !isLast {
			s.report(err)
			worst = max(worst, fault.Of(err))
			break
		}
		if number == 1 {
			line = strings.TrimPrefix(line, byteOrderMark)
		}
		if isExitWord(line) {
			break
		}
		class, stdoutClosed := c.runLine(ctx, s, line)
		worst = max(worst, class)
		if stdoutClosed || class == fault.Interrupted || isLast {
			return exitCode(s.onceSent(worst), stdoutClosed)
		}
	}
	return s.onceSent(worst).ExitCode()
}

func isExitWord(line string) bool {
	word := strings.TrimSpace(line)
	return word == "exit" || word == "quit"
}

// runLine runs one line as a script, unless the line is blank or a comment.
func (c *execCommand) runLine(ctx context.Context, s *session, line string) (class fault.Class, stdoutClosed bool) {
	text := strings.TrimSpace(line)
	if text == "" || strings.HasPrefix(text, "#") {
		return fault.OK, false
	}
	c.Script = nonBlank(line)
	s.hints = nil
	// The progress display of this line replaces the session's streams.
	defer func() {
		s.stdout = s.env.Stdout
		s.stderr = s.env.Stderr
	}()
	return s.once(ctx)
}
