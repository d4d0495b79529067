package transport

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// The wrapper is the shell code around a command on its host. The login shell only starts
// sh, which reads two scripts from its environment: the run script, and if needed the guard
// script around it. In the arguments of sh, "pgrep -f" and "pkill -f" would see the scripts.
//
// Each script must be one line, since no way of quoting a newline suits both sh and csh.
const (
	// markFunction starts both scripts. It defines _m, which writes a mark (see marks.go) to
	// stderr and stdout. It also moves stderr to descriptor 3 and silences the shell, which
	// would otherwise add "Terminated" to the output of a command that timed out.
	// Its arguments are the nonce and markStdout.
	markFunction = `exec 3>&2 2>/dev/null; _m() { printf "\036%[1]s%%s\037" "$1" >&3; %[2]s; }; `
	markStdout   = `printf "\036%[1]s%%s\037" "$1"`

	// runScript runs the command. Its arguments are the command's words, killAfterSeconds
	// and the input script.
	runScript = `unset CLUSTERCTL_RUN CLUSTERCTL_GUARD; ` +
		// After a TERM the script goes on waiting for the command, so that timeout goes on to KILL.
		`_t=; trap _t=1 TERM; ` +
		`_m start; %[3]s` +
		`(exec 2>&3 3>&-; set -- %[1]s; ` +
		// A path, or a program on the PATH, is preferred to a built-in of sh.
		`case $1 in */*) exec "$@";; esac; ` +
		`IFS=:; for _d in $PATH; do [ -f "$_d/$1" ] && [ -x "$_d/$1" ] && exec "$@"; done; unset IFS; ` +
		`command -v -- "$1" >/dev/null || { printf "%%s: command not found\n" "$1" >&2; exit 127; }; ` +
		`"$@"); _s=$?; ` +
		// If a TERM came, the rest of the process group gets a KILL a little later.
		`[ -z "$_t" ] || { (sleep %[2]d; kill -9 0) >/dev/null 3>&- & exit 143; }; ` +
		`_m "exit $_s"`

	// runToEndScript passes both outputs of a script through cat. When the connection
	// closes, SIGPIPE ends only that cat, and head drops the rest. After 1 GiB head
	// ends too, so that a flood which nobody reads does not keep the host busy for ever.
	runToEndScript = `trap '' HUP; _pass() { cat || head -c 1073741824 >/dev/null; }; ` +
		`{ { %s; } 2>&1 >&4 4>&- | _pass >&2 2>/dev/null 4>&-; } 4>&1 | _pass 2>/dev/null`

	// guardScript starts the run script under timeout and sudo, and reports when they end it.
	// Its arguments are the code that starts the run script, and withTimeout and withSudo.
	guardScript = `set -- sh -c %[1]s; %[2]s(exec "$@" 2>&3 3>&-); _s=$?; ` +
		// The kill is for the timeout of BusyBox, which spares the process group.
		`[ $_s = 0 ] || { _m "abort $_s"; [ $_s != 137 ] || kill -9 0; }`
	withTimeout = `command -v timeout >/dev/null && set -- timeout -k %d %s "$@"; `
	withSudo    = `set -- sudo -S -p "$(printf "\036%spassword\037")" -- env "CLUSTERCTL_RUN=$CLUSTERCTL_RUN" "$@"; `
)

const (
	// killAfterSeconds is the time from TERM to KILL.
	killAfterSeconds = 3
	// timeoutGrace is how long after a command's timeout its host may take to report it.
	timeoutGrace = 5 * time.Second
	// maxLine is just below what Linux lets one argument of the login shell hold.
	maxLine = 127 << 10
)

// wrap returns the line that makes a login shell run the command within the wrapper.
func wrap(t Target, c Command) (string, error) {
	if len(c.Argv) == 0 || c.Argv[0] == "" {
		return "", fault.Errorf(fault.Usage, "the command is empty")
	}
	words := c.words()
	if strings.Contains(words, "\x00") {
		return "", fault.Errorf(fault.Usage, "an argument holds a NUL byte, which no program can be given; send it on stdin")
	}

	marks := c.markFunction()
	script := marks + fmt.Sprintf(runScript, words, killAfterSeconds, c.inputScript())
	if c.RunToEnd {
		script = fmt.Sprintf(runToEndScript, script)
	}
	start := `eval "$CLUSTERCTL_RUN"`
	if strings.ContainsFunc(script, isUnprintable) {
		script = encodeForPrintf(script)
		start = `eval "$(printf %b "$CLUSTERCTL_RUN")"`
	}

	line := "exec env CLUSTERCTL_RUN=" + quoteForLogin(script)
	if layers := guardLayers(t, c); layers != "" {
		guard := marks + fmt.Sprintf(guardScript, Quote(start), layers)
		line += " CLUSTERCTL_GUARD=" + quoteForLogin(guard)
		start = `eval "$CLUSTERCTL_GUARD"`
	}
	line += " sh -c " + quoteForLogin(start)

	if len(line) > maxLine {
		return "", fault.Errorf(fault.Usage,
			"the command takes %d KiB once quoted, and a host accepts %d; send the bulk on stdin", len(line)>>10, maxLine>>10)
	}
	return line, nil
}

// markFunction returns the definition of _m. A dialogue gets only the start mark on stdout.
func (c Command) markFunction() string {
	toStdout := fmt.Sprintf(markStdout, nonce())
	if c.Dialogue {
		toStdout = `[ "$1" != start ] || ` + toStdout
	}
	return fmt.Sprintf(markFunction, nonce(), toStdout)
}

// guardLayers returns the code that puts timeout and sudo before the run script. It is
// empty if the command needs neither.
func guardLayers(t Target, c Command) string {
	layers := ""
	if c.Timeout > 0 && !c.RunToEnd {
		seconds := max(c.Timeout, time.Millisecond).Seconds()
		layers += fmt.Sprintf(withTimeout, killAfterSeconds, strconv.FormatFloat(seconds, 'f', -1, 64))
	}
	if t.Sudo != nil {
		layers += fmt.Sprintf(withSudo, nonce())
	}
	return layers
}

// Check returns the error that any [Runner] would give for the command itself,
// such as a command that is too long, before anything is sent.
func (c Command) Check() error {
	// The longest wrapper counts, whichever the command gets in the end.
	c.BeforeStart = func(context.Context) error { return nil }
	c.RunToEnd = true
	_, err := wrap(Target{Sudo: new(Sudo)}, c)
	return err
}

// LoginLine returns the command as a line for a login shell that has a terminal,
// where it needs no marks and no timeout. Arguments arrive as with [Runner].
func (c Command) LoginLine() string {
	script := c.words()
	if strings.ContainsFunc(script, isUnprintable) {
		const decodeAndRun = `eval "$(printf %b "$0")"`
		return "exec sh -c " + quoteForLogin(decodeAndRun) + " " + quoteForLogin(encodeForPrintf(script))
	}
	if strings.ContainsAny(script, `'\!`) {
		return "exec sh -c " + quoteForLogin(script)
	}
	return script
}
