package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Change is one change of the audit log, or one refusal.
type Change struct {
	// Record is the last record of the change, but with the Time of the first. If its
	// Phase is still Started, the change is running or its process was killed. Its
	// Outcomes are then [change.Unknown] for all nodes.
	change.Record
	// Ended is zero unless the Phase is Finished.
	Ended time.Time

	// lacksStart is set if only the record of the end was read.
	lacksStart bool
}

// Outcome says what came of the change for one node. It is [change.NotSent] after a
// refusal, and for a node that the change was not about.
func (c Change) Outcome(node string) change.Outcome {
	for outcome, nodes := range c.Outcomes {
		if nodes.Contains(node) {
			return outcome
		}
	}
	if c.Phase != change.Refused && c.Nodes.Contains(node) {
		return change.Unknown
	}
	return change.NotSent
}

// A Filter picks changes.
type Filter struct {
	// Context picks the changes that were made in it, unless AllContexts is set.
	Context     string
	AllContexts bool
	// Nodes, if not nil, picks the changes that were about any of them.
	Nodes *nodeset.Set
	// Since leaves out the changes that were over before it.
	Since time.Time
	// Last, if not zero, keeps only that many of the newest.
	Last int
}

// picks reports whether a record has the context and the nodes that are asked for.
func (f Filter) picks(r change.Record) bool {
	if !f.AllContexts && r.Context != f.Context {
		return false
	}
	return f.Nodes == nil || !r.Nodes.Intersect(*f.Nodes).IsEmpty()
}

// newest applies Since and Last, which need whole changes rather than records.
func (f Filter) newest(changes []Change) []Change {
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		return cmp.Or(c.Ended, c.Time).Before(f.Since)
	})
	if f.Last > 0 && len(changes) > f.Last {
		return changes[len(changes)-f.Last:]
	}
	return changes
}

// History returns the changes that the filter picks, oldest first. A line that is torn
// or of a newer version costs only itself, and a note. With [Filter.Last] it reads no
// more of the log's end than it needs.
func (l Log) History(ctx context.Context, f Filter) ([]Change, error) {
	file, err := os.Open(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "reading the audit log: %w", err)
	}
	defer file.Close()

	read, err := readEnough(ctx, file, f)
	l.noteSkipped(read.skipped)
	if err != nil {
		return read.changes, fmt.Errorf("reading the audit log: %w", err)
	}
	return read.changes, nil
}

func (l Log) noteSkipped(skipped map[skipCause][]int) {
	if l.Note == nil {
		return
	}
	for _, cause := range slices.Sorted(maps.Keys(skipped)) {
		numbers := skipped[cause]
		lines := fmt.Sprintf("%s:%d", l.path(), numbers[0])
		if len(numbers) > 1 {
			lines += fmt.Sprintf(" and %d more", len(numbers)-1)
		}
		l.Note(fmt.Sprintf("left out %s: %s", lines, cause))
	}
}
