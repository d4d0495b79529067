package journal

import (
	"errors"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Finding is an error as a journal stores it. Without an Exit it is only a remark.
type Finding struct {
	Text string `json:"text,omitempty"`
	// Exit is the exit code of the error's class.
	Exit int `json:"exit,omitempty"`
	// Unknown says that something was sent, and that nobody knows what came of it.
	Unknown bool `json:"outcomeUnknown,omitempty"`
}

// NewFinding returns the stored form of err, with text as its wording.
func NewFinding(text string, err error) Finding {
	return Finding{
		Text:    text,
		Exit:    min(fault.Of(err), fault.Unreachable).ExitCode(),
		Unknown: errors.Is(err, fault.ErrOutcomeUnknown),
	}
}

// Classify gives err the class and the mark of the error that was stored.
func (f Finding) Classify(err error) error {
	if f.Unknown {
		err = fault.Mark(err, fault.ErrOutcomeUnknown)
	}
	switch f.Exit {
	case fault.Usage.ExitCode():
		return fault.Wrap(fault.Usage, err)
	case fault.Unreachable.ExitCode():
		return fault.Wrap(fault.Unreachable, err)
	}
	return fault.Wrap(fault.Failed, err)
}
