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
	return change.Prepare(ctx, gate, change.Request{Verb: "remove the host keys of", Nodes: nodes}, c.prepareRemove)
}

func (c *Client) prepareRemove(ctx context.Context, nodes nodeset.Set) (change.Work[Findings], error) {
	var work change.Work[Findings]
	found := eachTarget(ctx, c, "find host keys", nodes, c.findRecorded)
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
	work.Do = func(ctx context.Context) (Findings, error) { return c.remove(ctx, found, targets) }
	return work, nil
}

// findRecorded returns the keys that a removal would take out of the file.
func (c *Client) findRecorded(ctx context.Context, t transport.Target) (Finding, error) {
	recorded, file, err := c.options.SSH.RecordedKeys(ctx, t)
	return Finding{Recorded: recorded, Effect: effectOfRemoving(recorded), file: file}, err
}

// remove takes the targets' keys out of the file, and puts what really went into the findings.
func (c *Client) remove(ctx context.Context, found Findings, targets []transport.Target) (Findings, error) {
	removed, err := c.options.SSH.ForgetKeys(ctx, targets...)
	if err != nil {
		return failWrites(found, err)
	}
	for i := range found {
		found[i].Value.Recorded = removed[i]
		found[i].Value.Effect = effectOfRemoving(removed[i])
	}
	return found, nil
}

func effectOfRemoving(keys sshclient.HostKeys) Effect {
	if len(keys.Keys) == 0 {
		return Unchanged
	}
	return Removed
}
