package ipmi

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// consoleScript opens the console with the ipmitool command in its arguments, until stdin
// ends. Afterwards it frees the console, unless that was someone else's or never opened.
const consoleScript = readSecrets + `trap : HUP TERM; trap '' PIPE; { said=$("$@" sol activate 2>&1 >&3); } 3>&1
case $said in *"already active"*|*"Unable to establish"*|*"disabled"*|*"Error activating"*) echo "$said" >&2; exit 1;; esac
"$@" sol deactivate >/dev/null 2>&1; exit 0`

func (l *toolLink) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	suite, err := l.suite(ipmitoolProgram)
	if err != nil {
		return err
	}
	// The caller has the escape key, so ipmitool gets one that cannot be typed.
	args := l.tools.ipmitoolArgs(&job{config: l.config, suite: suite, args: []string{"-e", "\xff"}})
	var stderr strings.Builder

	command := transport.Script(consoleScript, args...)
	command.Stdin = io.MultiReader(strings.NewReader(l.config.secretLines()), in)
	command.Stdout = &bannerSkipper{out: out}
	command.Stderr = &stderr
	command.Dialogue = true
	exit, err := l.tools.Runner.Run(ctx, l.tools.Target, command)
	switch {
	case err != nil:
		return err
	case exit == 0:
		return nil
	case strings.Contains(stderr.String(), "already active"):
		return errConsoleInUse
	default:
		return l.ipmitoolExitError(exit, stderr.String())
	}
}

// A bannerSkipper drops ipmitool's first line, which advertises ipmitool's own escape key.
type bannerSkipper struct {
	out     io.Writer
	skipped bool
}

func (w *bannerSkipper) Write(p []byte) (int, error) {
	rest := p
	if !w.skipped {
		_, rest, w.skipped = bytes.Cut(p, []byte("\n"))
	}
	if len(rest) == 0 {
		return len(p), nil
	}
	_, err := w.out.Write(rest)
	return len(p), err
}
