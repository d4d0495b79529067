package mcp

import (
	"errors"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// refusal returns the error for a request that the server will not carry out.
func refusal(format string, args ...any) error {
	return fault.Errorf(fault.Usage, "refused: "+format, args...)
}

// An advisedError is an error together with what the agent should do about it.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

// advise adds advice to err, unless err has advice already, which was given closer to
// the cause. It returns nil for nil.
func advise(err error, advice string) error {
	if err == nil {
		return nil
	}
	if _, hasAdvice := errors.AsType[advisedError](err); hasAdvice {
		return err
	}
	return advisedError{error: err, advice: advice}
}

// errorLines words err for the agent. Each line starts with "error:" or "next:", so
// that foreign text cannot pass for advice. Any error may quote a host, so credentials are hidden.
func errorLines(err error) []string {
	messages := hideCredentials(view.Messages(err))
	var lines []string
	for _, message := range shortLines(messages, maxRemarks) {
		lines = append(lines, "error: "+message)
	}
	if advised, ok := errors.AsType[advisedError](err); ok {
		lines = append(lines, "next: "+advised.advice)
	}
	return lines
}

// A redactedError keeps an error's text, which may quote any argument, out of logs and traces.
type redactedError struct{ error }

func (e redactedError) Unwrap() error  { return e.error }
func (redactedError) Redacted() string { return "the call failed" }

// redacted wraps err in a redactedError. It returns nil for nil.
func redacted(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}
