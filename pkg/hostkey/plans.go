package hostkey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// An Effect is what a change does to a host's lines in the file.
type Effect string

// The effects.
const (
	Unchanged Effect = "unchanged"
	Added     Effect = "added"    // keys were written, and none taken away
	Replaced  Effect = "replaced" // keys that the host does not show made way for those that it does
	Removed   Effect = "removed"
)

// Writes reports whether the effect changes the file.
func (e Effect) Writes() bool { return e != Unchanged && e != "" }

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

// without returns the fingerprints of the keys that are not among the others.
func without(keys, others sshclient.HostKeys) (fingerprints []string) {
	for _, key := range keys.Keys {
		if !slices.ContainsFunc(others.Keys, func(other sshclient.HostKey) bool { return other.Base64 == key.Base64 }) {
			fingerprints = append(fingerprints, key.Fingerprint)
		}
	}
	return fingerprints
}

func writes(r fanout.Result[Finding]) bool { return r.Err == nil && r.Value.Effect.Writes() }

// actions has the fingerprints, so that the preview changes when a key does.
func actions(found Findings) []change.Action {
	describe := func(r fanout.Result[Finding]) [2]string {
		var parts []string
		if old := without(r.Value.Recorded, r.Value.Shown); len(old) > 0 {
			parts = append(parts, "remove "+strings.Join(old, " "))
		}
		if fresh := without(r.Value.Shown, r.Value.Recorded); len(fresh) > 0 {
			parts = append(parts, "add "+strings.Join(fresh, " "))
		}
		return [2]string{r.Value.file, strings.Join(parts, ", ")}
	}
	var all []change.Action
	written := slices.DeleteFunc(slices.Clone(found), func(r fanout.Result[Finding]) bool { return !writes(r) })
	for _, group := range fanout.GroupBy(written, describe) {
		said := describe(group.First)
		all = append(all, change.Action{Nodes: group.Nodes, Via: said[0], Text: said[1]})
	}
	return all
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

func unwritten(found Findings, err error) (Findings, error) {
	for i, r := range found {
		if writes(r) {
			found[i].Err = err
		}
	}
	return found, err
}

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
