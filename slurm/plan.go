package slurm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An Effect says what a change that succeeded has done. It is empty after a failure.
type Effect string

// The effects.
const (
	Changed   Effect = "changed"
	Unchanged Effect = "unchanged" // it was in place already
)

func (c *Client) action(nodes nodeset.Set, k call) change.Action {
	text := transport.Quote(k.argv...)
	if k.stdin != "" {
		text += " <<< " + transport.Quote(strings.TrimSpace(k.stdin))
	}
	return change.Action{Nodes: nodes, Via: "Slurm on " + c.options.Target.Hostname(), Text: text}
}

// A gap is what separates the cluster from what was asked for.
type gap struct {
	calls []call // none if it is in place
	notes []string
}

// planGap plans a change that succeeds or fails as a whole. After a failure it
// looks again, since the answer may have been lost, or someone else been quicker.
func (c *Client) planGap(
	ctx context.Context,
	g change.Gate,
	r change.Request,
	look func(context.Context, nodeset.Set) (gap, error),
) (*change.Plan[Effect], error) {
	return change.Prepare(ctx, g, r, func(ctx context.Context, nodes nodeset.Set) (change.Work[Effect], error) {
		found, err := look(ctx, nodes)
		work := change.Work[Effect]{Notes: found.notes}
		for _, k := range found.calls {
			work.Actions = append(work.Actions, c.action(nodes, k))
		}
		work.Do = func(ctx context.Context) (Effect, error) {
			if len(found.calls) == 0 {
				return Unchanged, nil
			}
			err := c.sendAll(ctx, found.calls)
			if err == nil {
				return Changed, nil
			}
			if errors.Is(err, fault.ErrNotSent) || ctx.Err() != nil {
				return "", err
			}
			if left, lookErr := look(ctx, nodes); lookErr != nil || len(left.calls) > 0 {
				return "", err
			}
			if errors.Is(err, fault.ErrOutcomeUnknown) {
				return Changed, nil
			}
			return Unchanged, nil
		}
		return work, err
	})
}

func inPlace(format string, args ...any) gap {
	return gap{notes: []string{fmt.Sprintf(format, args...)}}
}
