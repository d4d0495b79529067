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

// resetArrived says no only on proof: the old system lets us in, has been running since
// before the reset was due, and goes on doing so. For that the old keys come back a while.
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
	began, links := time.Now(), r.links.get(n.Name)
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
		case links.Once != "":
			link := r.PXE.onceLink(links.Address)
			entries, err := r.PXE.survey(ctx, false, link)
			arrived = err == nil && entries[link].link == ""
		}
		if arrived {
			return true, nil
		}
		return false, fmt.Errorf("it has not booted from the network, and gives no login: %w", err)
	})
	return arrived, err
}
