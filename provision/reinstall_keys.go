package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// keyed holds a value for each node. It is safe for concurrent use.
type keyed[T any] struct{ values sync.Map }

func (k *keyed[T]) set(node string, value T) { k.values.Store(node, value) }

func (k *keyed[T]) get(node string) T {
	stored, _ := k.values.Load(node)
	value, _ := stored.(T)
	return value
}

func fingerprints(keys sshclient.HostKeys) string {
	var all []string
	for _, key := range keys.Keys {
		all = append(all, key.Type+" "+key.Fingerprint)
	}
	return strings.Join(all, ", ")
}

func (r *reinstallation) forgetKeys(ctx context.Context, nodes nodeset.Set) (Step, error) {
	files := map[string]bool{}
	old := map[string]string{}
	for node := range nodes.All() {
		keys, file, err := r.Keys.RecordedKeys(ctx, r.Shell.target(node))
		if err != nil {
			return Step{}, fmt.Errorf("the host keys of %s: %w", node, err)
		}
		files[file] = true
		old[node] = strings.Join(keys.Lines(), "\n")
	}
	return Step{
		Actions: []change.Action{{
			Nodes: nodes,
			Text:  "forget the host keys in " + strings.Join(slices.Sorted(maps.Keys(files)), " and "),
		}},
		Remember: func(n *Node) { n.keep(factOldKeys, old[n.Name]) },
		All:      r.forget,
		Undo:     r.restore,
		Remedy:   remedy("hostkey refresh"),
	}, nil
}

func (r *reinstallation) forget(ctx context.Context, nodes []*Node) error {
	targets := make([]transport.Target, len(nodes))
	for i, n := range nodes {
		targets[i] = r.Shell.target(n.Name)
	}
	forgotten, err := r.Keys.ForgetKeys(ctx, targets...)
	for i, keys := range forgotten {
		if len(keys.Keys) > 0 {
			r.forgotten.set(nodes[i].Name, keys)
			nodes[i].Facts[factOldKeys] = strings.Join(keys.Lines(), "\n")
			nodes[i].Report(fingerprints(keys))
		}
	}
	return err
}

func (r *reinstallation) restore(ctx context.Context, nodes []*Node) (err error) {
	var lost []sshclient.HostKeys
	for _, n := range nodes {
		keys := r.forgotten.get(n.Name)
		if len(keys.Keys) == 0 { // another process may have forgotten them
			keys, err = r.Keys.ParseKeys(ctx, r.Shell.target(n.Name), splitLines(n.Facts[factOldKeys])...)
			if err != nil {
				n.Fail(err)
				continue
			}
		}
		// A file that could not be rewritten has lost nothing.
		if now, _, err := r.Keys.RecordedKeys(ctx, r.Shell.target(n.Name)); err != nil || len(now.Keys) == 0 {
			lost = append(lost, keys)
		}
	}
	return r.Keys.RecordKeys(ctx, lost...)
}

func (r *reinstallation) recordKey(_ context.Context, nodes nodeset.Set) (Step, error) {
	step := Step{
		Each:    r.namingKeptLink(r.record),
		Actions: []change.Action{{Nodes: nodes, Text: "record the new host key, whichever it is (--trust-new-key)"}},
	}
	if !r.TrustNewKey {
		step.Actions[0].Text = "go on only if the host key file vouches for the new host key"
	}
	return step, nil
}

// record decides who gets the secrets.
func (r *reinstallation) record(ctx context.Context, n *Node) error {
	if len(r.seen.get(n.Name).Keys) == 0 { // another process did the waiting
		if err := r.awaitKey(ctx, n); err != nil {
			return err
		}
	}
	keys := r.seen.get(n.Name)
	verdict, err := r.Keys.JudgeKeys(keys)
	switch n.Report(fingerprints(keys)); {
	case err != nil:
		return err
	case verdict == sshclient.KeyMatches:
		return nil
	case verdict == sshclient.KeyRevoked:
		return fault.Mark(fault.Errorf(fault.Unreachable, "it shows a revoked host key: %s", fingerprints(keys)), fault.ErrTrust)
	case !verdict.Trusted() && !r.TrustNewKey:
		return fault.Mark(fault.Errorf(fault.Unreachable, "nothing vouches for its new host key, %s; compare that with its console, then run: clusterctl hostkey refresh %s",
			fingerprints(keys), transport.Quote(n.Name)), fault.ErrTrust)
	}
	return r.Keys.RecordKeys(ctx, keys)
}
