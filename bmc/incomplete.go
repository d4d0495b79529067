package bmc

import (
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrIncomplete marks the error of a read of which only some requests have failed. The value
// beside such an error holds all the rest, and the error names the paths that failed.
var ErrIncomplete = errors.New("incomplete")

// ErrGone marks an incomplete health that lacks a page or a leak detector which the BMC has shown
// within the last day. If the hardware was taken out, [Client.PlanForget] ends the error.
var ErrGone = redfish.ErrGone

// incomplete marks err with [ErrIncomplete]. It returns nil for nil.
func incomplete(err error) error {
	if err == nil {
		return nil
	}
	return fault.Mark(fmt.Errorf("incomplete: %w", err), ErrIncomplete)
}
