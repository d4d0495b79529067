package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A Change is one change of the audit log, or one refusal.
type Change struct {
	// Record is the last record of the change, but with the Time of the first. If its
	// Phase is still Started, the change is running or its process was killed. Its
	// Outcomes are then [change.Unknown] for all nodes. In the team's log, its User is
	// taken from the owner of the file.
	change.Record
	// Ended is zero unless the Phase is Finished.
	Ended time.Time
	// Shared is set if the change is from the team's log.
	Shared bool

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

// History returns the changes that the filter picks, oldest first. A line that is torn
// or of a newer version costs only itself, and a note. So does a file of the team that cannot
// be read, or the team's whole directory, unless that is refused with [statefile.ErrUnsafe].
// With [Filter.Last] History reads no more of each file's end than it needs.
func (l Log) History(ctx context.Context, f Filter) ([]Change, error) {
	if l.Team == nil {
		return l.privateHistory(ctx, f)
	}
	changes, err := l.mergedHistory(ctx, f)
	if err != nil || f.Last == 0 || !slices.ContainsFunc(changes, func(c Change) bool { return c.lacksStart }) {
		return changes, err
	}
	// After an outage of the team's directory, a change's start may be in another file than its
	// end, and further back than was read.
	const furtherBack = 1000
	wider := f
	wider.Last += furtherBack
	l.Note = nil // the notes have been given
	changes, err = l.mergedHistory(ctx, wider)
	return f.newest(changes), err
}

func (l Log) mergedHistory(ctx context.Context, f Filter) ([]Change, error) {
	private, err := l.privateHistory(ctx, f)
	if err != nil {
		return private, err
	}
	lists, err := l.teamHistory(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	return f.newest(merge(append(lists, private))), nil
}

func (l Log) privateHistory(ctx context.Context, f Filter) ([]Change, error) {
	if l.Dir == "" {
		return nil, nil
	}
	file, err := os.Open(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fault.Errorf(fault.Usage, "reading the audit log: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}

	read, err := readEnough(ctx, io.NewSectionReader(file, 0, info.Size()), query{Filter: f})
	l.noteSkipped(l.path(), read.skipped)
	if err != nil {
		return read.changes, fmt.Errorf("reading the audit log: %w", err)
	}
	return read.changes, nil
}

func (l Log) noteSkipped(path string, skipped map[skipCause][]int) {
	for _, cause := range slices.Sorted(maps.Keys(skipped)) {
		numbers := skipped[cause]
		lines := fmt.Sprintf("%s:%d", path, slices.Min(numbers))
		if len(numbers) > 1 {
			lines += fmt.Sprintf(" and %d more", len(numbers)-1)
		}
		l.note("left out %s: %s", lines, cause)
	}
}

func (l Log) note(format string, args ...any) {
	if l.Note != nil {
		l.Note(fmt.Sprintf(format, args...))
	}
}
