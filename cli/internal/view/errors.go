package view

import (
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrorText words a node's error, or is empty for none.
func ErrorText(err error) string {
	if fault.Of(err) == fault.Interrupted {
		return "interrupted"
	}
	if err != nil {
		return Explain(err)
	}
	return ""
}

// ChangeErrorText is [ErrorText] that also says how far a change got.
func ChangeErrorText(err error) string {
	text := ErrorText(err)
	if delivery := fault.Delivery(err); delivery != nil && !strings.Contains(text, delivery.Error()) {
		return fmt.Sprintf("%s (%v)", text, delivery)
	}
	return text
}

// Messages splits joined errors, which get a line each. A newline within one of
// them is foreign text, and stays for the escaper.
func Messages(err error) []string {
	text := err.Error()
	if !strings.Contains(text, "\n") {
		return []string{Explain(err)}
	}
	parts := []error{errors.Unwrap(err)}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		parts = joined.Unwrap()
	}
	if whole := errors.Join(parts...); whole == nil || whole.Error() != text {
		return []string{Explain(err)}
	}
	var messages []string
	for _, part := range parts {
		messages = append(messages, Messages(part)...)
	}
	return messages
}
