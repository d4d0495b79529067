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

// Status reads the power state of the nodes, and at the same time logs in to them. A
// node that is off or does not answer ssh is a finding, as it is during every reinstall:
// a node's error is that of its power state, or an interrupt. If power is nil, no state is read.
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
	results := fanout.Map(ctx, nodes, fanout.Options{Name: "uptime", Limit: s.Limit}, func(ctx context.Context, node string) (status NodeStatus, _ error) {
		status.Uptime, status.SSHErr = s.uptime(ctx, s.target(node))
		return status, ctx.Err()
	})
	reading.Wait()
	for i, state := range states {
		r := &results[i]
		r.Value.Power = state.Value
		r.Value.PowerErr = state.Err
		if r.Err != nil {
			r.Value.SSHErr = r.Err
		} else {
			r.Err = state.Err
		}
	}
	return results
}
