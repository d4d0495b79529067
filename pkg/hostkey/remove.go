package hostkey

import (
	"context"
	"fmt"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// PlanRemove plans to take the nodes' keys out of the file, in one rewrite. Patterns,
// authorities and revocations stay. It connects to nothing.
func (c *Client) PlanRemove(ctx context.Context, gate change.Gate, nodes nodeset.Set) (*change.Plan[Findings], error) {
	return change.Prepare(ctx, gate, change.Request{Verb: "remove the host keys of", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (work change.Work[Findings], _ error) {
			found := eachTarget(ctx, c, "find host keys", nodes, func(ctx context.Context, t transport.Target) (f Finding, err error) {
				f.Recorded, f.file, err = c.options.SSH.RecordedKeys(ctx, t)
				f.Effect = removal(f.Recorded)
				return f, err
			})
			targets := make([]transport.Target, len(found))
			for i, r := range found {
				if r.Err != nil {
					return work, fmt.Errorf("%s: %w", r.Node, r.Err)
				}
				targets[i], _ = c.options.Target(r.Node) // it has just worked
			}
			if absent := nodes.Difference(found.Nodes(writes)); !absent.IsEmpty() {
				work.Notes = []string{fmt.Sprintf("no key is recorded under the name of %v", absent)}
			}
			work.Actions = actions(found)
			work.Do = func(ctx context.Context) (Findings, error) {
				gone, err := c.options.SSH.ForgetKeys(ctx, targets...)
				if err != nil {
					return unwritten(found, err)
				}
				for i := range found {
					found[i].Value.Recorded = gone[i]
					found[i].Value.Effect = removal(gone[i])
				}
				return found, nil
			}
			return work, nil
		})
}

func removal(keys sshclient.HostKeys) Effect {
	if len(keys.Keys) == 0 {
		return Unchanged
	}
	return Removed
}
