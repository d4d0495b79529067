package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A service processor that has accepted a reset carries it out within resetDelay. One that
// was announced longer than resetAge ago is no longer on its way either.
const resetDelay, resetAge = 30 * time.Second, 5 * time.Minute

// resetArrived reports whether the node received a reset that an earlier process may have sent. A
// false result with a nil error means that the reset is safe to send again.
//
// That needs proof: a login works, the uptime shows no restart since the reset was due, and the
// node stays up for resetDelay, or until resetAge has passed. To log in, resetArrived restores the
// node's old host keys. It removes them again before it returns.
func (r *reinstallation) resetArrived(ctx context.Context, n *Node) (arrived bool, err error) {
	due, err := time.Parse(time.RFC3339Nano, n.Facts[factResetAt])
	if err != nil {
		return false, err
	}
	if !r.KeepHostKeys {
		if err := r.restore(ctx, []*Node{n}); cmp.Or(err, n.err) != nil {
			return false, cmp.Or(err, n.err)
		}
		defer func() { err = cmp.Or(err, r.forget(context.WithoutCancel(ctx), []*Node{n})) }()
	}
	began := time.Now()
	err = await(ctx, cmp.Or(r.WaitTimeout, defaultWait), func(ctx context.Context) (bool, error) {
		up, err := r.Shell.uptime(ctx, r.Shell.target(n.Name))
		switch {
		case err == nil && up > time.Since(due)+time.Second:
			if time.Since(began) > resetDelay || time.Since(due) > resetAge {
				return true, nil
			}
			return false, errors.New("the old system is still running")
		case err == nil, errors.Is(err, fault.ErrTrust):
			arrived = true
		default: // a link that is gone has been served
			state, err := r.bootState(ctx, n)
			arrived = err == nil && !state.IsArmed()
		}
		if arrived {
			return true, nil
		}
		return false, fmt.Errorf("it has not booted from the network, and gives no login: %w", err)
	})
	return arrived, err
}
