package record

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// The end of the log is read in ever longer tails. They grow fast, so that all tails
// together cost little more than the last.
const (
	firstTail  = 64 << 10
	tailGrowth = 8
)

// A reading is what a part of the log holds.
type reading struct {
	// changes are in the order of the file, which a clock that was set cannot upset.
	changes []Change
	// running has the index in changes of each change that has started, by its id.
	running map[string]int
	// skipped has the numbers of the lines that could not be read.
	skipped map[skipCause][]int
}

// readEnough reads as much of the log as the filter needs.
func readEnough(ctx context.Context, file *os.File, f Filter) (reading, error) {
	info, err := file.Stat()
	if err != nil {
		return reading{}, err
	}
	size := info.Size()
	for tail := int64(firstTail); f.Last > 0 && tail < size/2; tail *= tailGrowth {
		lines := bufio.NewReader(io.NewSectionReader(file, size-tail, tail))
		// The tail most likely starts within a line.
		if _, err := lines.ReadBytes('\n'); err != nil {
			continue
		}
		read, err := readChanges(ctx, lines, f)
		if err != nil {
			return read, err
		}
		// A change whose start lies before the tail would stand in the wrong place.
		lacksStart := slices.ContainsFunc(read.changes, func(c Change) bool { return c.lacksStart })
		if len(read.changes) == f.Last && !lacksStart {
			return read, read.renumber(io.NewSectionReader(file, 0, size-tail))
		}
	}
	return readChanges(ctx, bufio.NewReader(file), f)
}

// readChanges joins the records of the lines into changes, and applies the filter.
func readChanges(ctx context.Context, lines *bufio.Reader, f Filter) (reading, error) {
	read := reading{running: map[string]int{}, skipped: map[skipCause][]int{}}
	var err error
	for number := 1; err == nil; number++ {
		var text []byte
		text, err = lines.ReadBytes('\n')
		read.addLine(number, text, f)
		if err == nil {
			err = context.Cause(ctx)
		}
	}
	read.changes = f.newest(read.changes)
	if errors.Is(err, io.EOF) {
		return read, nil
	}
	return read, err
}

func (r *reading) addLine(number int, text []byte, f Filter) {
	// A crash can leave zeros where a line was, and an editor a byte order mark.
	text = bytes.Trim(text, "\x00\ufeff \t\r\n")
	if len(text) == 0 {
		return
	}
	record, cause := parseLine(text)
	if cause != "" {
		r.skipped[cause] = append(r.skipped[cause], number)
		return
	}
	if f.picks(record) {
		r.addRecord(record)
	}
}

func (r *reading) addRecord(record change.Record) {
	switch record.Phase {
	case change.Planned:
		// A plan has changed nothing.
	case change.Refused:
		r.changes = append(r.changes, Change{Record: record})
	case change.Started:
		record.Outcomes = map[change.Outcome]nodeset.Set{change.Unknown: record.Nodes}
		r.running[record.ID] = len(r.changes)
		r.changes = append(r.changes, Change{Record: record})
	case change.Finished:
		finished := Change{Record: record, Ended: record.Time}
		i, started := r.running[record.ID]
		if !started {
			finished.lacksStart = true
			r.changes = append(r.changes, finished)
			return
		}
		finished.Time = r.changes[i].Time
		r.changes[i] = finished
	}
}

// renumber turns the numbers of the skipped lines of a tail into those of the file.
// The head is the part of the file before the tail.
func (r *reading) renumber(head io.Reader) error {
	if len(r.skipped) == 0 {
		return nil
	}
	before := lineCounter(1) // the line within which the tail starts
	if _, err := io.Copy(&before, head); err != nil {
		return err
	}
	for _, numbers := range r.skipped {
		for i := range numbers {
			numbers[i] += int(before)
		}
	}
	return nil
}

// A lineCounter counts the line ends that are written to it.
type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}
