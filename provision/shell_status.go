package provision

import (
	"context"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
)

// A NodeStatus says how far a node has come up.
type NodeStatus struct {
	// Power is as the service processor names it, or empty if there is a PowerErr.
	Power    string
	PowerErr error
	// Uptime is known unless there is an SSHErr.
	Uptime time.Duration
	SSHErr error
}

// Status reads the power state of the nodes, and at the same time logs in to them. If power is nil,
// no state is read.
//
// A node that is off or does not answer ssh has not failed, since that is normal during a
// reinstall. A node fails only if its power state cannot be read, or on an interrupt.
func (s Shell) Status(
	ctx context.Context,
	nodes nodeset.Set,
	power func(context.Context, nodeset.Set) fanout.Results[string],
) fanout.Results[NodeStatus] {
	var states fanout.Results[string]
	var reading sync.WaitGroup
	if power != nil {
		reading.Go(func() { states = power(ctx, nodes) })
	}
	options := fanout.Options{Name: "uptime", Limit: s.Limit}
	results := fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (NodeStatus, error) {
		uptime, err := s.uptime(ctx, s.target(node))
		return NodeStatus{Uptime: uptime, SSHErr: err}, ctx.Err()
	})
	reading.Wait()
	for i, state := range states {
		r := &results[i]
		r.Value.Power = state.Value
		r.Value.PowerErr = state.Err
		if r.Err != nil { // the login was interrupted, or never started
			r.Value.SSHErr = r.Err
		} else {
			r.Err = state.Err
		}
	}
	return results
}
