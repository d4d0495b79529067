package view

import (
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// FileChange is the JSON of something that a copy would make or alter.
type FileChange struct {
	Path string               `json:"path"`
	Kind transport.ChangeKind `json:"kind"`
	Diff string               `json:"diff,omitempty"`
}

// CopyChanges is the result of a dry run of copy. Below the table, it names each change once,
// under the nodes that it concerns.
func CopyChanges(results fanout.Results[transport.Transfer]) render.Result {
	result := Transfers(results)
	result.Table = render.TableOf(results, func(r fanout.Result[transport.Transfer], row *render.Row) {
		t := newTransfer(r)
		if t.Changed > 0 {
			t.Result = "would change"
		}
		t.cells(row)
	})
	result.Text = func(p *render.Printer) {
		var changes grouper[transport.Change]
		var unnamed grouper[int]
		for _, r := range results {
			if r.Err != nil {
				continue
			}
			for _, change := range r.Value.Changes {
				changes.add(change, r.Node)
			}
			if more := r.Value.Changed - len(r.Value.Changes); more > 0 {
				unnamed.add(more, r.Node)
			}
		}

		var headings []string
		byHeading := map[string][]transport.Change{}
		for _, group := range changes.groups() {
			heading := "Would change on " + group.Nodes.String() + ":"
			if byHeading[heading] == nil {
				headings = append(headings, heading)
			}
			byHeading[heading] = append(byHeading[heading], group.Key)
		}
		for _, heading := range headings {
			p.Line("")
			p.Line(heading)
			printChanges(p, byHeading[heading])
		}
		for _, group := range unnamed.groups() {
			p.Linef("%v: %d more, which are not named", group.Nodes, group.Key)
		}
	}
	return result
}

func printChanges(p *render.Printer, changes []transport.Change) {
	slices.SortStableFunc(changes, func(a, b transport.Change) int { return strings.Compare(a.Path, b.Path) })
	for _, change := range changes {
		p.Linef("  %s (%s)", change.Path, change.Kind)
		p.Copy("", strings.NewReader(change.Diff))
	}
}
