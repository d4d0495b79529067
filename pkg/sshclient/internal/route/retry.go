package route

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// betweenAttempts is the pause before a host is dialled again.
const betweenAttempts = time.Second

// ConnectTimeout returns the limit on one attempt to connect and log in.
func (rt *Route) ConnectTimeout() time.Duration {
	if d := rt.duration("connecttimeout"); d > 0 {
		return d
	}
	return 10 * time.Second
}

func (rt *Route) attempts() int { return rt.settings.number("connectionattempts", 1) }

// Allowance returns the longest that connecting can take, over all hops.
func (rt *Route) Allowance() time.Duration {
	if rt == nil {
		return 0
	}
	attempts := time.Duration(rt.attempts()) * rt.ConnectTimeout()
	pauses := time.Duration(rt.attempts()-1) * betweenAttempts
	return attempts + pauses + rt.Via.Allowance()
}

// Retry calls attempt until it succeeds, or fails in a way that trying again
// cannot mend or that might repeat a command. It retries [ErrNoConnection] as often as
// ConnectionAttempts allows, and [ErrDropped] with growing pauses for the connect timeout.
func (rt *Route) Retry(ctx context.Context, attempt func() error) error {
	began := time.Now()
	tries := 1
	backOff := 40 * time.Millisecond
	for {
		err := attempt()
		wait := betweenAttempts
		switch {
		case errors.Is(err, ErrDropped) && time.Since(began) < rt.ConnectTimeout():
			wait = backOff/2 + rand.N(backOff)
			backOff = min(2*backOff, betweenAttempts)
		case errors.Is(err, ErrNoConnection) && tries < rt.attempts():
			tries++
		default:
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return fault.Mark(context.Cause(ctx), fault.ErrNotSent)
		}
	}
}

// A Purpose says what a connection to a host is made for.
type Purpose int

// The purposes.
const (
	AsTarget   Purpose = iota // to run something on the host
	AsJumpHost                // to reach the hosts behind it
)

// failureMemory is how long a failure to connect can be shared.
const failureMemory = 10 * time.Second

// SharesFailure reports whether a caller gets the error of an earlier attempt to connect,
// and makes no attempt of its own. The nodes behind a jump host that failed do not each try it
// again, and the calls that follow a mistyped password do not each ask for it again.
func (rt *Route) SharesFailure(as Purpose, err error, failedAt time.Time) bool {
	if time.Since(failedAt) > failureMemory {
		return false
	}
	return as == AsJumpHost || rt.Target.Shared && errors.Is(err, fault.ErrAuth)
}
