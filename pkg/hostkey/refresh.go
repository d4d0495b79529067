package hostkey

import (
	"context"
	"fmt"
	"slices"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
)

// A Refresh is a plan to record keys, and the scan that it rests on.
type Refresh struct {
	*change.Plan[Findings]
	// Found is what Apply will return, unless the file cannot be written.
	Found Findings
}

// Err returns the error that Apply will return, unless the file cannot be written.
func (r Refresh) Err() error { return summarize(r.Found) }

// PlanRefresh scans the hosts, and plans to record the keys that they showed. Apply
// writes just those keys, in one rewrite, and asks no host again.
//
// A silent host keeps its lines. So does a host with a revoked key, which makes the
// error of the whole [fault.Failed]. A host that is trusted through a pattern or an
// authority gets no lines of its own.
func (c *Client) PlanRefresh(ctx context.Context, gate change.Gate, nodes nodeset.Set) (Refresh, error) {
	var refresh Refresh
	prepare := func(ctx context.Context, nodes nodeset.Set) (change.Work[Findings], error) {
		found := c.compare(ctx, nodes, c.planEffect)
		refresh.Found = slices.Clone(found)
		work := change.Work[Findings]{
			Actions: actions(found),
			Notes:   refreshNotes(found),
			Do:      func(ctx context.Context) (Findings, error) { return c.record(ctx, found) },
		}
		return work, ctx.Err()
	}
	plan, err := change.Prepare(ctx, gate, change.Request{Verb: "refresh the host keys of", Nodes: nodes}, prepare)
	refresh.Plan = plan
	return refresh, err
}

// planEffect reads the node's recorded keys, and sets what a refresh does to them.
func (c *Client) planEffect(ctx context.Context, node string, f *Finding) error {
	if f.Verdict == sshclient.KeyRevoked {
		return verdictError(f.Verdict)
	}
	t, err := c.options.Target(node)
	if err != nil {
		return err
	}
	f.Recorded, f.file, err = c.options.SSH.RecordedKeys(ctx, t)
	if err != nil {
		return err
	}
	removes := len(fingerprintsNotIn(f.Recorded, f.Shown)) > 0
	adds := len(fingerprintsNotIn(f.Shown, f.Recorded)) > 0
	trustedWithoutLines := f.Verdict.Trusted() && len(f.Recorded.Keys) == 0
	switch {
	case removes || f.Verdict == sshclient.KeyChanged:
		f.Effect = Replaced
	case adds && !trustedWithoutLines:
		f.Effect = Added
	default:
		f.Effect = Unchanged
	}
	return nil
}

// refreshNotes returns the preview's warnings about changed keys, revoked keys and silent hosts.
func refreshNotes(found Findings) (notes []string) {
	note := func(format string, match func(fanout.Result[Finding]) bool) {
		if nodes := found.Nodes(match); !nodes.IsEmpty() {
			notes = append(notes, fmt.Sprintf(format, nodes))
		}
	}
	note("the host key of %v has changed; trust the new one only if you know why", func(r fanout.Result[Finding]) bool {
		return r.Value.Verdict == sshclient.KeyChanged
	})
	note("the host key of %v is revoked, and is never recorded", func(r fanout.Result[Finding]) bool {
		return r.Value.Verdict == sshclient.KeyRevoked
	})
	note("no key was read from %v, whose lines stay as they are", func(r fanout.Result[Finding]) bool {
		return r.Err != nil && r.Value.Verdict == ""
	})
	return notes
}

// record writes the keys that the hosts showed for the plan.
func (c *Client) record(ctx context.Context, found Findings) (Findings, error) {
	var hosts []sshclient.HostKeys
	for i, r := range found {
		if !writes(r) {
			found[i].Err = fault.Mark(r.Err, fault.ErrNotSent)
			continue
		}
		// The key may have been revoked since the plan. RecordKeys reports any other error.
		verdict, _ := c.options.SSH.JudgeKeys(r.Value.Shown)
		if verdict == sshclient.KeyRevoked {
			found[i].Value.Verdict = verdict
			found[i].Err = fault.Mark(verdictError(verdict), fault.ErrNotSent)
			continue
		}
		hosts = append(hosts, r.Value.Shown)
	}
	if err := c.options.SSH.RecordKeys(ctx, hosts...); err != nil {
		return failWrites(found, err)
	}
	return found, summarize(found)
}
