package view

import (
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrorText words a node's error for the operator. It is empty for nil.
func ErrorText(err error) string {
	if err == nil {
		return ""
	}
	if fault.Of(err) == fault.Interrupted {
		return "interrupted"
	}
	return Explain(err)
}

// fullErrorText is [ErrorText] that keeps the whole text after an interrupt too. It
// serves for errors that say in which state a node was left.
func fullErrorText(err error) string {
	if err == nil {
		return ""
	}
	return Explain(err)
}

// ChangeErrorText is [ErrorText] that also says how far a change got.
func ChangeErrorText(err error) string {
	text := ErrorText(err)
	if delivery := fault.Delivery(err); delivery != nil && !strings.Contains(text, delivery.Error()) {
		return fmt.Sprintf("%s (%v)", text, delivery)
	}
	return text
}

// Messages words an error for the operator, with one message for each of the errors
// that were joined in it. A newline within a message is foreign text, which the
// caller has to escape.
func Messages(err error) []string {
	parts := joinedParts(err)
	if parts == nil {
		return []string{Explain(err)}
	}
	var messages []string
	for _, part := range parts {
		messages = append(messages, Messages(part)...)
	}
	if len(messages) == 1 {
		// Nothing was joined. Unwrapping has lost the marks, and with them the hints.
		return []string{Explain(err)}
	}
	return messages
}

// joinedParts returns the errors inside an error of several lines. It returns nil
// if err adds words of its own, which would be lost with the parts alone.
func joinedParts(err error) []error {
	text := err.Error()
	if !strings.Contains(text, "\n") {
		return nil
	}
	parts := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		parts = joined.Unwrap()
	}
	rejoined := errors.Join(parts...)
	if rejoined == nil || rejoined.Error() != text {
		return nil
	}
	return parts
}
