package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// forgetKeys prepares [StageForgetKeys].
func (r *reinstallation) forgetKeys(ctx context.Context, nodes nodeset.Set) (Step, error) {
	files := map[string]bool{}
	oldLines := map[string]string{}
	for node := range nodes.All() {
		keys, file, err := r.Keys.RecordedKeys(ctx, r.Shell.target(node))
		if err != nil {
			return Step{}, fmt.Errorf("the host keys of %s: %w", node, err)
		}
		files[file] = true
		oldLines[node] = strings.Join(keys.Lines(), "\n")
	}
	fileNames := slices.Sorted(maps.Keys(files))
	text := "forget the host keys in " + strings.Join(fileNames, " and ")
	return Step{
		Actions:  []change.Action{{Nodes: nodes, Text: text}},
		Remember: func(n *Node) { n.keep(factOldKeys, oldLines[n.Name]) },
		All:      r.forget,
		Undo:     r.restore,
		Remedy:   remedy("hostkey refresh"),
	}, nil
}

// forget takes the nodes' keys out of the host key file, and keeps them for restore.
func (r *reinstallation) forget(ctx context.Context, nodes []*Node) error {
	targets := make([]transport.Target, len(nodes))
	for i, n := range nodes {
		targets[i] = r.Shell.target(n.Name)
	}
	forgotten, err := r.Keys.ForgetKeys(ctx, targets...)
	for i, keys := range forgotten {
		if len(keys.Keys) == 0 {
			continue
		}
		n := nodes[i]
		r.forgottenKeys.set(n.Name, keys)
		n.Facts[factOldKeys] = strings.Join(keys.Lines(), "\n")
		n.Report(fingerprints(keys))
	}
	return err
}

// restore puts the nodes' old keys back into the host key file.
func (r *reinstallation) restore(ctx context.Context, nodes []*Node) error {
	var missing []sshclient.HostKeys
	for _, n := range nodes {
		oldKeys, err := r.oldKeys(ctx, n)
		if err != nil {
			n.Fail(err)
			continue
		}
		// If the file could not be rewritten, it still has the keys.
		recorded, _, err := r.Keys.RecordedKeys(ctx, r.Shell.target(n.Name))
		if err != nil || len(recorded.Keys) == 0 {
			missing = append(missing, oldKeys)
		}
	}
	return r.Keys.RecordKeys(ctx, missing...)
}

// oldKeys returns the keys that a node had before the reinstall. If another process has forgotten
// them, they come from the node's facts.
func (r *reinstallation) oldKeys(ctx context.Context, n *Node) (sshclient.HostKeys, error) {
	if keys := r.forgottenKeys.get(n.Name); len(keys.Keys) > 0 {
		return keys, nil
	}
	lines := splitLines(n.Facts[factOldKeys])
	return r.Keys.ParseKeys(ctx, r.Shell.target(n.Name), lines...)
}

// recordKey prepares [StageRecordKey].
func (r *reinstallation) recordKey(_ context.Context, nodes nodeset.Set) (Step, error) {
	text := "go on only if the host key file vouches for the new host key"
	if r.TrustNewKey {
		text = "record the new host key, whichever it is"
	}
	return Step{
		Actions: []change.Action{{Nodes: nodes, Text: text}},
		Each:    r.reportingKeptLink(r.record),
	}, nil
}

// record writes the keys of the new system to the host key file, if they are to be trusted.
// This decides who gets the secrets.
func (r *reinstallation) record(ctx context.Context, n *Node) error {
	if len(r.newKeys.get(n.Name).Keys) == 0 { // another process did the waiting
		if err := r.awaitKey(ctx, n); err != nil {
			return err
		}
	}
	keys := r.newKeys.get(n.Name)
	n.Report(fingerprints(keys))
	verdict, err := r.Keys.JudgeKeys(keys)
	switch {
	case err != nil:
		return err
	case verdict == sshclient.KeyMatches:
		return nil
	case verdict == sshclient.KeyRevoked:
		err := fault.Errorf(fault.Unreachable, "it shows a revoked host key: %s", fingerprints(keys))
		return fault.Mark(err, fault.ErrTrust)
	case !verdict.Trusted() && !r.TrustNewKey:
		err := fault.Errorf(fault.Unreachable,
			"nothing vouches for its new host key, %s; compare that with its console, then run: %s",
			fingerprints(keys), commandFor("hostkey refresh", nodeset.OfValid(n.Name)))
		return fault.Mark(err, fault.ErrTrust)
	}
	return r.Keys.RecordKeys(ctx, keys)
}

// fingerprints lists the type and the fingerprint of each key.
func fingerprints(keys sshclient.HostKeys) string {
	var all []string
	for _, key := range keys.Keys {
		all = append(all, key.Type+" "+key.Fingerprint)
	}
	return strings.Join(all, ", ")
}
