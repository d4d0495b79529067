package transport

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// The login shell only starts sh, which reads two scripts from its environment.
// There, unlike in its arguments, "pgrep -f" and "pkill -f" do not see them.
//
// Both write marks to stdout and stderr (see frame). They keep their own stderr
// shut, or sh would add "Terminated" to the output of a command that timed out.
const (
	markFunction = `exec 3>&2 2>/dev/null; _m() { printf "\036%[1]s%%s\037" "$1" >&3; %[2]s; }; `
	markStdout   = `printf "\036%[1]s%%s\037" "$1"`

	// runScript runs the command. After a TERM it waits for it, so that timeout
	// goes on to KILL, and it leaves a KILL behind for the rest of the group.
	runScript = `unset CLUSTERCTL_RUN CLUSTERCTL_GUARD; _t=; trap _t=1 TERM; _m start; %[3]s` +
		`(exec 2>&3 3>&-; set -- %[1]s; case $1 in */*) exec "$@";; esac; ` +
		`IFS=:; for _d in $PATH; do [ -f "$_d/$1" ] && [ -x "$_d/$1" ] && exec "$@"; done; unset IFS; ` +
		`command -v -- "$1" >/dev/null || { printf "%%s: command not found\n" "$1" >&2; exit 127; }; "$@"); _s=$?; ` +
		`[ -z "$_t" ] || { (sleep %[2]d; kill -9 0) >/dev/null 3>&- & exit 143; }; _m "exit $_s"`

	// runToEndScript passes both outputs of a script through cat. When the connection
	// closes, SIGPIPE ends only that cat, and head drops the rest. After 1 GiB head
	// ends too, so that a flood which nobody reads does not keep the host busy for ever.
	runToEndScript = `trap '' HUP; _pass() { cat || head -c 1073741824 >/dev/null; }; ` +
		`{ { %s; } 2>&1 >&4 4>&- | _pass >&2 2>/dev/null 4>&-; } 4>&1 | _pass 2>/dev/null`

	// guardScript puts timeout and sudo around runScript, and reports when they
	// end it. The timeout of BusyBox spares the group, hence the last kill.
	guardScript = `set -- sh -c %[1]s; %[2]s(exec "$@" 2>&3 3>&-); _s=$?; ` +
		`[ $_s = 0 ] || { _m "abort $_s"; [ $_s != 137 ] || kill -9 0; }`
	withTimeout = `command -v timeout >/dev/null && set -- timeout -k %d %s "$@"; `
	withSudo    = `set -- sudo -S -p "$(printf "\036%spassword\037")" -- env "CLUSTERCTL_RUN=$CLUSTERCTL_RUN" "$@"; `
)

const (
	killAfterSeconds = 3
	// timeoutGrace is how long after its timeout a host may take to say so.
	timeoutGrace = 5 * time.Second
	// maxLine is just below what Linux lets one argument of the login shell hold.
	maxLine = 127 << 10
)

// wrap returns the line for the login shell.
func wrap(t Target, c Command, nonce string) (string, error) {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return "", fault.Errorf(fault.Usage, "the command is empty")
	}
	words := c.words()
	if strings.Contains(words, "\x00") {
		return "", fault.Errorf(fault.Usage, "an argument holds a NUL byte, which no program can be given; send it on stdin")
	}
	stdoutMark := fmt.Sprintf(markStdout, nonce)
	if c.Dialogue {
		stdoutMark = `[ "$1" != start ] || ` + stdoutMark
	}
	marks := fmt.Sprintf(markFunction, nonce, stdoutMark)
	run := marks + fmt.Sprintf(runScript, words, killAfterSeconds, c.inputScript())
	if c.RunToEnd {
		run = fmt.Sprintf(runToEndScript, run)
	}
	start := `eval "$CLUSTERCTL_RUN"`
	if strings.ContainsFunc(run, unprintable) {
		run, start = encodeForPrintf(run), `eval "$(printf %b "$CLUSTERCTL_RUN")"`
	}
	line := "exec env CLUSTERCTL_RUN=" + quoteForLogin(run)

	var layers string
	if c.Timeout > 0 && !c.RunToEnd {
		seconds := max(c.Timeout, time.Millisecond).Seconds()
		layers += fmt.Sprintf(withTimeout, killAfterSeconds, strconv.FormatFloat(seconds, 'f', -1, 64))
	}
	if t.Sudo != nil {
		layers += fmt.Sprintf(withSudo, nonce)
	}
	if layers != "" {
		line += " CLUSTERCTL_GUARD=" + quoteForLogin(marks+fmt.Sprintf(guardScript, Quote(start), layers))
		start = `eval "$CLUSTERCTL_GUARD"`
	}
	if line += " sh -c " + quoteForLogin(start); len(line) > maxLine {
		return "", fault.Errorf(fault.Usage, "the command takes %d KiB once quoted, and a host accepts %d; send the bulk on stdin",
			len(line)>>10, maxLine>>10)
	}
	return line, nil
}

// Check returns the error that any [Runner] would give for the command itself,
// such as one that is too long, before anything is sent.
func (c Command) Check() error {
	// The longest wrapper counts, whichever the command gets in the end.
	c.BeforeStart = func(context.Context) error { return nil }
	c.RunToEnd = true
	_, err := wrap(Target{Sudo: new(Sudo)}, c, nonce())
	return err
}

// LoginLine returns the command as a line for a login shell that has a terminal,
// where it needs no marks and no timeout. Arguments arrive as with [Runner].
func (c Command) LoginLine() string {
	script := c.words()
	if strings.ContainsFunc(script, unprintable) {
		return "exec sh -c " + quoteForLogin(`eval "$(printf %b "$0")"`) + " " + quoteForLogin(encodeForPrintf(script))
	}
	if strings.ContainsAny(script, `'\!`) {
		return "exec sh -c " + quoteForLogin(script)
	}
	return script
}
