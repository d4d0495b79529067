package mcp

import (
	"errors"

	"github.com/clusterctl/clusterctl/cli/internal/view"
)

// advised is an error with what the agent should do about it.
type advised struct {
	error
	advice string
}

func (a advised) Unwrap() error { return a.error }

// advise leaves advice that was given closer to the cause alone.
func advise(err error, advice string) error {
	if _, has := errors.AsType[advised](err); has || err == nil {
		return err
	}
	return advised{error: err, advice: advice}
}

// errorLines start with our own word, so that foreign text cannot pass for advice.
func errorLines(err error) []string {
	lines := shortLines(view.Messages(err))
	for i := range lines {
		lines[i] = "error: " + lines[i]
	}
	if a, ok := errors.AsType[advised](err); ok {
		lines = append(lines, "next: "+a.advice)
	}
	return lines
}

// unquoted keeps an error's text, which may quote any argument, out of logs and traces.
type unquoted struct{ error }

func (u unquoted) Unwrap() error { return u.error }

func (unquoted) Redacted() string { return "the call failed" }

func redacted(err error) error {
	if err == nil {
		return nil
	}
	return unquoted{err}
}
