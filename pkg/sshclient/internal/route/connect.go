package route

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const betweenAttempts = time.Second

// ConnectTimeout bounds one attempt to connect and log in.
func (rt *Route) ConnectTimeout() time.Duration {
	if d := rt.duration("connecttimeout"); d > 0 {
		return d
	}
	return 10 * time.Second
}

func (rt *Route) attempts() int { return rt.e.number("connectionattempts", 1) }

// Allowance is the longest that connecting can take, over all hops.
func (rt *Route) Allowance() time.Duration {
	if rt == nil {
		return 0
	}
	return time.Duration(rt.attempts())*(rt.ConnectTimeout()+betweenAttempts) - betweenAttempts + rt.Via.Allowance()
}

// Retry calls attempt until it succeeds, or fails in a way that trying again
// cannot mend or might repeat a command.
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
