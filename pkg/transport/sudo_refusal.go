package transport

import (
	"cmp"
	"fmt"
	"strings"
)

// A SudoReason says why sudo did not run a command.
type SudoReason int

// The reasons.
const (
	SudoRefused       SudoReason = iota // for a reason that only its own words give
	SudoNeedsTerminal                   // sudoers has "Defaults requiretty"
	SudoNotPermitted                    // sudoers has no rule that fits
	SudoMissing                         // it is not installed
)

// A SudoError is a command that sudo did not run. A password that is wrong, or that
// nobody can give, has another error.
type SudoError struct {
	Reason SudoReason
	// User is the account that called sudo, or "" if the ssh configuration chose it.
	User string
	Exit int
	// Said is the last line that was printed.
	Said string
}

func newSudoError(user string, exit int, said string) *SudoError {
	const notFound = 127
	const wrapperVariable = "CLUSTERCTL_RUN"
	e := &SudoError{User: user, Exit: exit, Said: said}
	words := strings.ToLower(said)
	switch {
	case exit == notFound:
		e.Reason = SudoMissing
	case strings.Contains(said, wrapperVariable):
		// Only a refusal by the rules quotes the command, which is the whole wrapper.
		e.Reason = SudoNotPermitted
		e.Said = ""
		if start, _, found := strings.Cut(said, " "+wrapperVariable+"="); found {
			e.Said = start + " ...'"
		}
	case strings.Contains(words, " tty"): // most translations keep this word
		e.Reason = SudoNeedsTerminal
	case strings.Contains(words, "not allowed"), strings.Contains(words, "not in the sudoers"),
		strings.Contains(words, "may not run"), strings.Contains(words, "will be reported"),
		strings.Contains(words, "has been reported"):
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
		return fmt.Sprintf(`%s; sudoers must let the account run any command, as "%s ALL=(root) ALL" does, or log in as root`, text, user)
	case SudoMissing:
		return text + "; install sudo, or log in as root"
	}
	return text
}
