package bmc

import (
	"context"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func notSent(err error) error { return fault.Mark(err, fault.ErrNotSent) }

// wasNotSent reports whether the change behind err has certainly not reached the BMC.
func wasNotSent(err error) bool { return errors.Is(fault.Delivery(err), fault.ErrNotSent) }

// atLeast raises the class of err to class, unless it is higher already.
func atLeast(class fault.Class, err error) error { return fault.Wrap(max(class, fault.Of(err)), err) }

// unsupported returns the error for something that a machine cannot do.
func unsupported(format string, args ...any) error {
	return fault.Mark(fmt.Errorf(format, args...), errors.ErrUnsupported, fault.ErrNotSent)
}

// isNoService reports whether a protocol was not found at the BMC's address at all.
func isNoService(err error) bool {
	return errors.Is(err, redfish.ErrNoService) || errors.Is(err, ipmi.ErrNoService)
}

// isFinal reports whether no other protocol, and no later try, may follow err.
func isFinal(err error) bool {
	if class := fault.Of(err); class == fault.Interrupted || class == fault.Usage {
		return true
	}
	return errors.Is(err, fault.ErrAuth) || errors.Is(err, fault.ErrTrust)
}

// afterSending explains the failure of a step that followed a change, as "DONE, but ERR".
// It drops the marks that would call the change safe to repeat.
func afterSending(done string, err error) error {
	class := fault.Of(err)
	explained := fault.Errorf(class, "%s, but %s", done, err.Error())
	for _, mark := range []error{fault.ErrTimeout, fault.ErrAuth, fault.ErrTrust, context.Canceled} {
		if errors.Is(err, mark) {
			explained = fault.Mark(explained, mark)
		}
	}
	if class != fault.Failed {
		return fault.Mark(explained, fault.ErrOutcomeUnknown)
	}
	return explained
}
