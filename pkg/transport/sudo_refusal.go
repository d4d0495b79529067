package transport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A SudoReason says why sudo did not run a command.
type SudoReason int

// The reasons.
const (
	SudoRefused       SudoReason = iota // for a reason that only its own words give
	SudoNeedsTerminal                   // sudoers has "Defaults requiretty"
	SudoNotPermitted                    // sudoers has no rule that fits
	SudoMissing                         // sudo is not installed
)

// A SudoError is a command that sudo did not run. A password that is wrong, or that
// nobody can give, has another error.
type SudoError struct {
	Reason SudoReason
	// User is the account that called sudo, or "" if the ssh configuration chose it.
	User string
	// Exit is sudo's exit status.
	Exit int
	// Said is the last line that was printed.
	Said string
}

// notPermittedPhrases are how versions of sudo say that no rule fits.
var notPermittedPhrases = []string{
	"not allowed", "not in the sudoers", "may not run", "will be reported", "has been reported",
}

// newSudoError finds the reason for a refusal in sudo's exit status and last line.
func newSudoError(user string, exit int, said string) *SudoError {
	const wrapperVariable = "CLUSTERCTL_RUN"
	e := &SudoError{User: user, Exit: exit, Said: said}
	lowerCase := strings.ToLower(said)
	says := func(phrase string) bool { return strings.Contains(lowerCase, phrase) }
	switch {
	case exit == exitNotFound:
		e.Reason = SudoMissing
	case strings.Contains(said, wrapperVariable):
		// Only a refusal by the rules quotes the command. That is the whole wrapper, which is left out.
		e.Reason = SudoNotPermitted
		e.Said = ""
		if start, _, found := strings.Cut(said, " "+wrapperVariable+"="); found {
			e.Said = start + " ...'"
		}
	case says(" tty"): // most translations keep this word
		e.Reason = SudoNeedsTerminal
	case slices.ContainsFunc(notPermittedPhrases, says):
		e.Reason = SudoNotPermitted
	}
	return e
}

// Redacted leaves out what the host printed, for logs.
func (e *SudoError) Redacted() string {
	return fmt.Sprintf("sudo did not run the command (exit %d)", e.Exit)
}

func (e *SudoError) Error() string {
	text := e.Redacted()
	if e.Said != "" {
		text += ": " + strings.TrimSuffix(e.Said, ".")
	}
	user := cmp.Or(e.User, "USER")
	switch e.Reason {
	case SudoNeedsTerminal:
		// A terminal is no way out, since it would merge stdout and stderr.
		return fmt.Sprintf(`%s; add "Defaults:%s !requiretty" to sudoers, or log in as root`, text, user)
	case SudoNotPermitted:
		rule := user + " ALL=(root) ALL"
		return fmt.Sprintf(`%s; sudoers must let the account run any command, as "%s" does, or log in as root`, text, rule)
	case SudoMissing:
		return text + "; install sudo, or log in as root"
	}
	return text
}
