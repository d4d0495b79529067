package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A PastChange is one change of the audit log, or one refusal.
type PastChange struct {
	// Record is the last that was written of it, but with the Time of the first. If
	// its Phase is still Started, it runs yet or was killed, and its Outcomes are
	// [change.Unknown] for all nodes.
	change.Record
	// Ended is zero unless it is Finished.
	Ended time.Time
}

// Outcome says what came of the change for one node. It is [change.NotSent] after a
// refusal, and for a node that the change was not about.
func (p PastChange) Outcome(node string) change.Outcome {
	for outcome, nodes := range p.Outcomes {
		if nodes.Contains(node) {
			return outcome
		}
	}
	if p.Phase != change.Refused && p.Nodes.Contains(node) {
		return change.Unknown
	}
	return change.NotSent
}

// A HistoryFilter picks changes. The zero value picks all of this context.
type HistoryFilter struct {
	// Nodes, if not nil, picks those that were about any of them.
	Nodes *nodeset.Set
	Since time.Time
	// Last, if not zero, keeps only that many of the newest.
	Last        int
	AllContexts bool
}

// History reads the audit log, oldest change first. Lines that are torn or of a newer
// version cost nothing but themselves, and a note.
func (c *Cluster) History(ctx context.Context, f HistoryFilter) ([]PastChange, error) {
	path := filepath.Join(c.state.dir, auditFile)
	if c.state.dir == "" {
		return nil, fault.Errorf(fault.Usage, "there is no audit log, since neither HOME nor XDG_STATE_HOME is set")
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fault.Errorf(fault.Usage, "reading the audit log: %w", err)
	}
	defer file.Close()
	changes, skipped, err := readAudit(ctx, file, func(r change.Record) bool {
		return (f.AllContexts || r.Context == c.Context()) && (f.Nodes == nil || !r.Nodes.Intersect(*f.Nodes).IsEmpty())
	})
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		lines, more := skipped[why], ""
		if len(lines) > 1 {
			more = fmt.Sprintf(" and %d more", len(lines)-1)
		}
		c.options.Note(fmt.Sprintf("left out %s:%d%s: %s", path, lines[0], more, why))
	}
	changes = slices.DeleteFunc(changes, func(p PastChange) bool { return cmp.Or(p.Ended, p.Time).Before(f.Since) })
	if f.Last > 0 {
		changes = changes[max(0, len(changes)-f.Last):]
	}
	return changes, err
}

// readAudit keeps the order of the file, which a clock that was set cannot upset. It
// returns the numbers of the lines that it skipped, by the reason.
func readAudit(ctx context.Context, r io.Reader, keep func(change.Record) bool) (changes []PastChange, skipped map[string][]int, _ error) {
	lines, running := bufio.NewReader(r), map[string]int{}
	skipped = map[string][]int{}
	for number := 1; ; number++ {
		text, err := lines.ReadBytes('\n')
		// A crash can leave zeros where a line was, and an editor a BOM.
		text = bytes.Trim(text, "\x00\ufeff \t\r\n")
		var line auditLine
		switch {
		case len(text) == 0:
		case json.Unmarshal(text, &line) != nil || !line.isSound():
			why := whyUnreadable(text)
			skipped[why] = append(skipped[why], number)
		case line.Phase == change.Planned || !keep(line.Record):
		case line.Phase == change.Started:
			line.Outcomes, running[line.ID] = map[change.Outcome]nodeset.Set{change.Unknown: line.Nodes}, len(changes)
			changes = append(changes, PastChange{Record: line.Record})
		case line.Phase == change.Refused:
			changes = append(changes, PastChange{Record: line.Record})
		default:
			finished := PastChange{line.Record, line.Time}
			if i, ok := running[line.ID]; ok {
				finished.Time = changes[i].Time
				changes[i] = finished
			} else {
				changes = append(changes, finished)
			}
		}
		if errors.Is(err, io.EOF) {
			return changes, skipped, nil
		} else if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return changes, skipped, fmt.Errorf("reading the audit log: %w", err)
		}
	}
}

func (l auditLine) isSound() bool {
	return l.Version == auditVersion && l.ID != "" && !l.Time.IsZero() &&
		slices.Contains([]change.Phase{change.Planned, change.Refused, change.Started, change.Finished}, l.Phase)
}

func whyUnreadable(text []byte) string {
	var line struct {
		Version int `json:"v"`
	}
	if json.Unmarshal(text, &line) == nil && line.Version > auditVersion {
		return "written by a newer clusterctl; upgrade to read all"
	}
	return "damaged"
}
