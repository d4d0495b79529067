package progress_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

func TestCause(t *testing.T) {
	silent := fault.Errorf(fault.Unreachable, "no route")
	for want, err := range map[progress.Cause]error{
		"":          nil,
		"target":    errors.New("exit 1"),
		"transport": silent,
		"timeout":   fault.Mark(silent, fault.ErrTimeout),
		"auth":      fault.Mark(silent, fault.ErrAuth),
		"pin":       fault.Mark(silent, fault.ErrTrust),
		"usage":     fault.Mark(fault.Errorf(fault.Usage, "no credential"), fault.ErrAuth),
		"canceled":  fault.Mark(context.Canceled, fault.ErrTimeout),
	} {
		assert.Equal(t, want, progress.Event{Err: err}.Cause())
	}
	assert.Empty(t, progress.Event{Err: fault.ErrNotTried, Status: progress.Skipped}.Cause())
}

type shouting struct{ error }

func (s shouting) Error() string { return strings.ToUpper(s.error.Error()) }
func (s shouting) Unwrap() error { return s.error }

func TestReasonHoldsNoOutput(t *testing.T) {
	exit := &transport.ExitError{Program: "sinfo", Host: "ctl", Exit: 1, Said: "hunter2"}
	for want, err := range map[string]error{
		"":                                 nil,
		"two lines":                        errors.New("two\r\n\tlines\x00"),
		"read: sinfo on ctl exited 1; try": fault.Errorf(fault.Failed, "read: %w; try", exit),
		"first sinfo on ctl exited 1":      errors.Join(errors.New("first"), fault.Mark(exit, fault.ErrNotSent)),
		"sinfo on ctl exited 1":            shouting{exit},
		strings.Repeat("x", 1000) + "…":    errors.New(strings.Repeat("x", 5000)),
	} {
		assert.Equal(t, want, progress.Event{Err: err}.Reason())
	}
}
