package record

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// teamHistory returns the changes of each of the team's files.
func (l Log) teamHistory(ctx context.Context, f Filter) ([][]Change, error) {
	files, err := l.Team.List(ctx)
	if err != nil {
		return nil, l.goOnWithout(ctx, "the team's changes", err)
	}
	// A file that is empty may be so new that the group cannot read it yet.
	files = slices.DeleteFunc(files, func(file statefile.SharedFile) bool {
		return file.Size == 0 || !strings.HasSuffix(file.Name, statefile.AppendSuffix)
	})

	readings := make([]reading, len(files))
	errs := make([]error, len(files))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var readers sync.WaitGroup
	for i, file := range files {
		slots <- struct{}{}
		readers.Go(func() {
			defer func() { <-slots }()
			readings[i], errs[i] = l.readTeamFile(ctx, file.Name, f)
		})
	}
	readers.Wait()

	var lists [][]Change
	for i, file := range files {
		if errors.Is(errs[i], statefile.ErrHung) {
			return nil, l.goOnWithout(ctx, "the team's changes", errs[i])
		}
		if errors.Is(errs[i], errEndlessLine) {
			l.note("left out the end of %s: %v", l.Team.Path(file.Name), errs[i])
		} else if errs[i] != nil {
			if err := l.goOnWithout(ctx, "a file of the team's", errs[i]); err != nil {
				return nil, err
			}
			continue
		}
		l.noteSkipped(l.Team.Path(file.Name), readings[i].skipped)
		for j := range readings[i].changes {
			readings[i].changes[j].Shared = true
		}
		lists = append(lists, readings[i].changes)
	}
	return lists, nil
}

// goOnWithout notes that a part of the log is left out. If the cause must end the reading
// instead, it returns the cause.
func (l Log) goOnWithout(ctx context.Context, part string, cause error) error {
	if ctx.Err() != nil || errors.Is(cause, statefile.ErrUnsafe) {
		return cause
	}
	l.note("left out %s: %v", part, cause)
	return nil
}

func (l Log) readTeamFile(ctx context.Context, name string, f Filter) (reading, error) {
	file, err := l.Team.Open(ctx, name)
	if err != nil {
		return reading{}, err
	}
	defer file.Close()
	return readEnough(ctx, io.NewSectionReader(file, 0, file.Size), query{Filter: f, teamFile: &file.SharedFile})
}

// merge makes one list of those of several files, in the order of time. A change may be in
// two files, if the team's directory failed while the change ran.
func merge(lists [][]Change) []Change {
	// With the author in the key, nobody's record can take the place of another's.
	type key struct {
		id   string
		user string
		// refusedAt tells apart the refusals of one plan.
		refusedAt time.Time
	}
	all := slices.Concat(lists...)
	merged := all[:0]
	index := make(map[key]int, len(all))
	for _, c := range all {
		k := key{id: c.ID, user: c.User}
		if c.Phase == change.Refused {
			k.refusedAt = c.Time.UTC()
		}
		if i, seen := index[k]; seen {
			merged[i] = joinHalves(merged[i], c)
			continue
		}
		index[k] = len(merged)
		merged = append(merged, c)
	}
	slices.SortFunc(merged, func(a, b Change) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return strings.Compare(a.ID, b.ID)
	})
	return merged
}

// joinHalves returns one change with all that two files have of it.
func joinHalves(a, b Change) Change {
	if a.Phase != change.Finished {
		a, b = b, a
	}
	if a.lacksStart {
		a.Time = b.Time
		a.lacksStart = b.lacksStart
	}
	return a
}
