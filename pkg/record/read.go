package record

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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

const (
	bufferSize = 256 << 10
	// maxLine is far more than the record of a change to a million scattered nodes takes.
	maxLine = 64 << 20
	// maxSkipped is how far the end of a longer line is looked for. A sparse file can have terabytes of zeros.
	maxSkipped = 4 * maxLine
)

var errEndlessLine = fmt.Errorf("a line has no end within %d MiB, so the rest cannot be read", maxSkipped>>20)

// A reading is what a part of the log holds.
type reading struct {
	// changes are in the order of the file, which a clock that was set cannot upset.
	changes []Change
	// running has the index in changes of each change that has started, by its id.
	running map[string]int
	// skipped has the numbers of the lines that could not be read.
	skipped map[skipCause][]int
}

// readEnough reads as much of a file as the query needs.
func readEnough(ctx context.Context, file *io.SectionReader, q query) (reading, error) {
	size := file.Size()
	for tail := int64(firstTail); q.Last > 0 && tail < size/2; tail *= tailGrowth {
		lines := bufio.NewReaderSize(io.NewSectionReader(file, size-tail, tail), bufferSize)
		// The tail most likely starts within a line.
		_, err := nextLine(lines)
		if errors.Is(err, errEndlessLine) {
			break
		}
		if err != nil {
			continue
		}
		read, err := readChanges(ctx, lines, q)
		if err != nil {
			return read, err
		}
		// A change whose start lies before the tail would stand in the wrong place.
		lacksStart := slices.ContainsFunc(read.changes, func(c Change) bool { return c.lacksStart })
		if len(read.changes) == q.Last && !lacksStart {
			return read, read.renumber(io.NewSectionReader(file, 0, size-tail))
		}
	}
	return readChanges(ctx, bufio.NewReaderSize(file, bufferSize), q)
}

// readChanges joins the records of the lines into changes, and applies the query.
func readChanges(ctx context.Context, lines *bufio.Reader, q query) (reading, error) {
	read := reading{running: map[string]int{}, skipped: map[skipCause][]int{}}
	sieve := newSieve(q, func(number int, text []byte) { read.addLine(number, text, q) })
	var err error
	for number := 1; err == nil; number++ {
		var text []byte
		text, err = nextLine(lines)
		sieve.add(number, text)
		if err == nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}
	read.changes = q.newest(read.changes)
	if errors.Is(err, io.EOF) {
		return read, nil
	}
	return read, err
}

// nextLine returns a line, which is valid until the next call. Of a line that is longer
// than maxLine it returns only the start.
func nextLine(lines *bufio.Reader) ([]byte, error) {
	text, err := lines.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return text, err
	}
	long := slices.Clone(text)
	for size := len(text); errors.Is(err, bufio.ErrBufferFull); size += len(text) {
		if size > maxSkipped {
			return nil, errEndlessLine
		}
		text, err = lines.ReadSlice('\n')
		if len(long) < maxLine {
			long = append(long, text...)
		}
	}
	return long, err
}

func (r *reading) addLine(number int, text []byte, q query) {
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
	record.User = q.author(record.User)
	if q.picks(record) {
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
