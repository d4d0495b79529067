package provision

import (
	"cmp"
	"context"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision/internal/journal"
)

// This file runs the operator's scripts at the start of a run, before any node is drained.

// runSkipIf skips the pending nodes on which [RollingOptions.SkipIf] succeeds, or gives no answer.
func (r *rollingRun) runSkipIf(ctx context.Context) {
	pending := r.state.Where((*journal.Node).IsPending)
	if r.SkipIf == "" || pending.IsEmpty() {
		return
	}
	var entries []journal.Entry
	for _, result := range r.runScript(ctx, "skip-if", pending, r.SkipIf) {
		n := r.state.Node(result.Node)
		switch {
		case scriptSucceeded(result):
			entries = append(entries, n.SettleEntry(journal.Skipped, remark("--skip-if succeeded")))
		case result.Err != nil && ctx.Err() == nil:
			cause := fault.Errorf(fault.Of(result.Err), "the skip-if script gave no answer: %w", quoteError(result.Err))
			entries = append(entries, n.SettleEntry(journal.Skipped, r.leftAlone(cause)))
		}
	}
	r.recordOrStop(entries...)
}

// findRepaired returns the nodes that failed in an earlier process and now pass the check. It is only
// for nodes that no scheduler lists. Of any other node, the scheduler says whether it is in service.
func (r *rollingRun) findRepaired(ctx context.Context) nodeset.Set {
	failed := r.failedEarlier.Intersect(r.state.Unlisted)
	if failed.IsEmpty() {
		return nodeset.Set{}
	}
	script := cmp.Or(r.Check, "true")
	return r.verifiedNow(ctx, r.runScript(ctx, "check failed nodes", failed, script).Nodes(scriptSucceeded))
}

// verifiedNow returns those of the nodes that pass the run's checks to verify at the first try.
func (r *rollingRun) verifiedNow(ctx context.Context, nodes nodeset.Set) nodeset.Set {
	if len(r.Verify) == 0 || nodes.IsEmpty() {
		return nodes
	}
	step, err := r.Verifier(r.Verify, 0).Prepare(ctx, nodes)
	if err != nil {
		return nodeset.Set{}
	}
	options := fanout.Options{Name: "verify failed nodes", Limit: r.Shell.Limit}
	results := fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (struct{}, error) {
		return struct{}{}, step.Each(ctx, &Node{Name: node, Facts: map[string]string{}})
	})
	return nodes.Difference(results.Failed())
}

// runScript returns the exit status of a script on each node.
func (r *rollingRun) runScript(ctx context.Context, name string, nodes nodeset.Set, script string) fanout.Results[int] {
	command := transport.Script(script)
	command.Timeout = r.Shell.Timeout
	// The script is the operator's, and may change the node, so it is never killed.
	command.RunToEnd = true
	options := fanout.Options{Name: name, Limit: r.Shell.Limit}
	return fanout.Map(ctx, nodes, options, func(ctx context.Context, node string) (int, error) {
		if err := r.checkOwner(); err != nil {
			return 0, err
		}
		return r.Shell.Runner.Run(ctx, r.Shell.target(node), command)
	})
}

func scriptSucceeded(result fanout.Result[int]) bool {
	return result.Err == nil && result.Value == 0
}
