package ipmi

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/transport"
)

// consoleScript frees the console afterwards, unless it was someone else's. The
// end of stdin ends ipmitool.
const consoleScript = readPassword + `trap : HUP TERM; trap '' PIPE; { said=$("$@" sol activate 2>&1 >&3); } 3>&1
case $said in *"already active"*|*"Unable to establish"*|*"disabled"*|*"Error activating"*) echo "$said" >&2; exit 1;; esac
"$@" sol deactivate >/dev/null 2>&1; exit 0`

// afterBanner drops ipmitool's first line, which advertises its own escape key.
type afterBanner struct {
	out    io.Writer
	passed bool
}

func (w *afterBanner) Write(p []byte) (_ int, err error) {
	rest := p
	if !w.passed {
		_, rest, w.passed = bytes.Cut(p, []byte("\n"))
	}
	if len(rest) > 0 {
		_, err = w.out.Write(rest)
	}
	return len(p), err
}

func (l *toolLink) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	suite, err := l.suite(false)
	if err != nil {
		return err
	}
	t := l.seat.crew.tools
	var said strings.Builder
	// The caller has the escape key, so ipmitool gets one that cannot be typed.
	command := transport.Script(consoleScript, t.ipmitoolArgs(&job{config: l.config, suite: suite, args: []string{"-e", "\xff"}})...)
	command.Stdin = io.MultiReader(strings.NewReader(l.config.Password.Reveal()+"\n"), in)
	command.Stdout, command.Stderr, command.Dialogue = &afterBanner{out: out}, &said, true
	exit, err := t.Runner.Run(ctx, t.Target, command)
	switch {
	case err != nil, exit == 0:
		return err
	case strings.Contains(said.String(), "already active"):
		return errConsoleInUse
	}
	return &transport.ExitError{Program: "ipmitool", Host: t.Target.Hostname(), Exit: exit, Said: said.String()}
}
