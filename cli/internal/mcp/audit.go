package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

// record writes an audit record for an event that the gate does not see, such as a new plan.
func (c *call) record(ctx context.Context, p *plan, phase change.Phase, reason string) error {
	gate := c.clusters.gate()
	return gate.Audit(context.WithoutCancel(ctx), change.Record{
		Time:    time.Now().UTC(),
		ID:      p.id,
		Phase:   phase,
		Cluster: gate.Cluster,
		Action:  p.verb,
		Nodes:   p.nodes,
		Trace:   progress.TraceOf(ctx).String(),
		Reason:  fault.Excerpt(reason, maxLine),
	})
}

// refuse records a refusal in the audit log, unless the gate has recorded it. It
// returns the reason, together with any failure to record it.
func (c *call) refuse(ctx context.Context, p *plan, reason error) error {
	if errors.Is(reason, change.ErrRefused) {
		return reason
	}
	if err := c.record(ctx, p, change.Refused, reason.Error()); err != nil {
		return errors.Join(reason, fmt.Errorf("the refusal is not in the audit log: %w", err))
	}
	return reason
}
