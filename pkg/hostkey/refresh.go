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

// Err is the error that Apply will return, unless the file cannot be written.
func (r Refresh) Err() error { return summarize(r.Found) }

// PlanRefresh scans the hosts and plans to make what they showed their keys in the
// file. Apply writes just those keys, in one rewrite, and asks no host again.
//
// A silent host keeps its lines. So does one with a revoked key, which makes the
// whole [fault.Failed]. A host that is trusted through a pattern or an authority
// gets no lines of its own.
func (c *Client) PlanRefresh(ctx context.Context, gate change.Gate, nodes nodeset.Set) (r Refresh, err error) {
	r.Plan, err = change.Prepare(ctx, gate, change.Request{Verb: "refresh the host keys of", Nodes: nodes},
		func(ctx context.Context, nodes nodeset.Set) (change.Work[Findings], error) {
			found := c.compare(ctx, nodes, c.foresee)
			r.Found = slices.Clone(found)
			return change.Work[Findings]{
				Actions: actions(found),
				Notes:   refreshNotes(found),
				Do:      func(ctx context.Context) (Findings, error) { return c.record(ctx, found) },
			}, ctx.Err()
		})
	return r, err
}

func (c *Client) foresee(ctx context.Context, node string, f *Finding) error {
	if f.Verdict == sshclient.KeyRevoked {
		return distrust(f.Verdict)
	}
	t, err := c.options.Target(node)
	if err == nil {
		f.Recorded, f.file, err = c.options.SSH.RecordedKeys(ctx, t)
	}
	switch {
	case err != nil:
		return err
	case len(without(f.Recorded, f.Shown)) > 0, f.Verdict == sshclient.KeyChanged:
		f.Effect = Replaced
	case len(without(f.Shown, f.Recorded)) == 0, f.Verdict.Trusted() && len(f.Recorded.Keys) == 0:
		f.Effect = Unchanged
	default:
		f.Effect = Added
	}
	return nil
}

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

func (c *Client) record(ctx context.Context, found Findings) (Findings, error) {
	var hosts []sshclient.HostKeys
	for i, r := range found {
		if !writes(r) {
			found[i].Err = fault.Mark(r.Err, fault.ErrNotSent)
		} else if now, _ := c.options.SSH.JudgeKeys(r.Value.Shown); now == sshclient.KeyRevoked { // since the plan; other errors come again below
			found[i].Value.Verdict = now
			found[i].Err = fault.Mark(distrust(now), fault.ErrNotSent)
		} else {
			hosts = append(hosts, r.Value.Shown)
		}
	}
	if err := c.options.SSH.RecordKeys(ctx, hosts...); err != nil {
		return unwritten(found, err)
	}
	return found, summarize(found)
}
