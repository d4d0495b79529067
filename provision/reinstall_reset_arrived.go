package provision

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	// resetDelay is how long a service processor may take to carry out a reset that it has accepted.
	resetDelay = 30 * time.Second
	// resetAge is the age at which a reset that was due can no longer be on its way.
	resetAge = 5 * time.Minute
)

// resetArrived reports whether the node received a reset that an earlier process may have sent. A
// false result with a nil error means that the reset is safe to send again.
//
// That needs proof: a login works, the uptime shows no restart since the reset was due, and the
// node stays up for resetDelay, or until resetAge has passed. To log in, resetArrived restores the
// node's old host keys. It removes them again before it returns.
func (r *reinstallation) resetArrived(ctx context.Context, n *Node) (bool, error) {
	due, err := resetTime(n)
	if err != nil {
		return false, err
	}
	if r.KeepHostKeys {
		return r.watchForReset(ctx, n, due)
	}

	if err := r.restore(ctx, []*Node{n}); err != nil {
		return false, err
	}
	if n.err != nil { // restore could not read this node's keys
		return false, n.err
	}
	arrived, err := r.watchForReset(ctx, n, due)
	forgetErr := r.forget(context.WithoutCancel(ctx), []*Node{n})
	if err != nil {
		return arrived, err
	}
	return arrived, forgetErr
}

// watchForReset probes a node until it is certain whether the reset that was due has arrived.
func (r *reinstallation) watchForReset(ctx context.Context, n *Node, due time.Time) (bool, error) {
	began := time.Now()
	arrived := false
	err := await(ctx, r.waitTimeout(), func(ctx context.Context) (bool, error) {
		uptime, loginErr := r.Shell.uptime(ctx, r.Shell.target(n.Name))
		if loginErr == nil && startedBefore(due, uptime) {
			if time.Since(began) > resetDelay || time.Since(due) > resetAge {
				return true, nil
			}
			return false, errOldSystem
		}

		hasRestarted := loginErr == nil
		hasNewKey := errors.Is(loginErr, fault.ErrTrust)
		arrived = hasRestarted || hasNewKey || r.linkWasServed(ctx, n)
		if !arrived {
			return false, fmt.Errorf("it has not booted from the network, and gives no login: %w", loginErr)
		}
		return true, nil
	})
	return arrived, err
}

// linkWasServed reports whether the node's boot link is known to be gone.
func (r *reinstallation) linkWasServed(ctx context.Context, n *Node) bool {
	state, err := r.bootState(ctx, n)
	return err == nil && !state.IsArmed()
}
