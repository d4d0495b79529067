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

// fingerprintsNotIn returns the fingerprints of the keys that are not among the others.
func fingerprintsNotIn(keys, others sshclient.HostKeys) []string {
	var fingerprints []string
	for _, key := range keys.Keys {
		isSame := func(other sshclient.HostKey) bool { return other.Base64 == key.Base64 }
		if !slices.ContainsFunc(others.Keys, isSame) {
			fingerprints = append(fingerprints, key.Fingerprint)
		}
	}
	return fingerprints
}

// writes reports whether the plan changes the node's lines.
func writes(r fanout.Result[Finding]) bool { return r.Err == nil && r.Value.Effect.Writes() }

// An edit is what a plan does to the lines of one node.
type edit struct {
	file string
	text string
}

// editOf names the fingerprints that go and come, so that the preview changes when a key does.
func editOf(r fanout.Result[Finding]) edit {
	f := r.Value
	var parts []string
	if removed := fingerprintsNotIn(f.Recorded, f.Shown); len(removed) > 0 {
		parts = append(parts, "remove "+strings.Join(removed, " "))
	}
	if added := fingerprintsNotIn(f.Shown, f.Recorded); len(added) > 0 {
		parts = append(parts, "add "+strings.Join(added, " "))
	}
	return edit{file: f.file, text: strings.Join(parts, ", ")}
}

// actions returns the lines of the preview, one for each group of nodes with the same edit.
func actions(found Findings) []change.Action {
	var written Findings
	for _, r := range found {
		if writes(r) {
			written = append(written, r)
		}
	}
	var all []change.Action
	for _, group := range fanout.GroupBy(written, editOf) {
		e := editOf(group.First)
		all = append(all, change.Action{Nodes: group.Nodes, Via: e.file, Text: e.text})
	}
	return all
}

// failWrites gives err to each node whose lines were to change, and returns it for the whole too.
func failWrites(found Findings, err error) (Findings, error) {
	for i, r := range found {
		if writes(r) {
			found[i].Err = err
		}
	}
	return found, err
}
