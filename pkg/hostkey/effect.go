package hostkey

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/sshclient"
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

func unwritten(found Findings, err error) (Findings, error) {
	for i, r := range found {
		if writes(r) {
			found[i].Err = err
		}
	}
	return found, err
}
