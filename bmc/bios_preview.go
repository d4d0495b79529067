package bmc

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// describe words the edits for the preview. The old and new values are notes, so that they stand
// before the question and in the audit log.
func (r *biosRun) describe(f *fleet, edits fanout.Results[biosEdit]) findings {
	vias := make(map[string]string, len(f.bmcs))
	for _, located := range f.bmcs {
		vias[located.Node] = located.Value.Via()
	}
	var found findings
	actionKey := func(e fanout.Result[biosEdit]) string { return vias[e.Node] + e.Value.actionText() }
	for _, group := range fanout.GroupBy(edits, actionKey) {
		if first := group.First; len(first.Value.changes) > 0 {
			found.actions = append(found.actions, change.Action{Nodes: group.Nodes, Via: vias[first.Node], Text: first.Value.actionText()})
		}
	}

	nodesByNote := map[string][]string{}
	for _, edit := range edits {
		for _, note := range r.notesOn(edit) {
			nodesByNote[note] = append(nodesByNote[note], edit.Node)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(nodesByNote)) {
		found.notes = append(found.notes, fmt.Sprintf("%v: %s", nodeset.OfValid(nodesByNote[note]...), note))
	}
	if r.model != nil {
		found.notes = append(found.notes, r.model.notes()...)
	}

	unlisted := edits.Nodes(func(e fanout.Result[biosEdit]) bool { return e.Value.noRegistry })
	if !unlisted.IsEmpty() {
		found.unchecked = []string{fmt.Sprintf("whether %v allow these values, since their BMCs give no registry", unlisted)}
	}
	return found
}

func (e biosEdit) actionText() string {
	words := make([]string, len(e.changes))
	for i, c := range e.changes {
		words[i] = c.Name + "=" + c.Next
	}
	return "at the next start, " + strings.Join(words, ", ")
}

// notesOn returns the notes about one node, without its name.
func (r *biosRun) notesOn(result fanout.Result[biosEdit]) []string {
	const longestValue = 200
	if result.Err != nil {
		return []string{"left out: " + result.Err.Error()}
	}
	edit := result.Value
	var notes []string
	for _, c := range edit.changes {
		current := fault.Excerpt(c.Current, longestValue)
		if c.Current == c.Next {
			notes = append(notes, fmt.Sprintf("%s stays %q, and its waiting change is taken back", c.Name, current))
		} else {
			notes = append(notes, fmt.Sprintf("%s goes from %q to %q", c.Name, current, fault.Excerpt(c.Next, longestValue)))
		}
	}
	if len(edit.changes) == 0 {
		notes = append(notes, "nothing to send")
	}
	if len(edit.own) > 0 {
		notes = append(notes, "not copied, since each machine has its own: "+listSome(edit.own))
	}
	if len(edit.unfit) > 0 {
		notes = append(notes, "not copied, since the BIOS does not take it: "+listSome(edit.unfit))
	}
	if edit.otherProduct {
		notes = append(notes, "not the same product as "+r.model.node)
	}
	return notes
}
