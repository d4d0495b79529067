// Package report reads the text that Slurm's clients print. They escape nothing,
// so each reader has its own way to tell free text, such as a job's name, from the fields around it.
package report

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// NewMarker returns a field terminator that no job name or reason can hold, since
// it did not exist when they were written. Slurm takes none of its characters for
// a width, a list or a format.
func NewMarker() string { return "<" + rand.Text()[:8] + ">" }

// Marked reads rows of n fields. Each field ends with the marker, and each row
// with a newline.
func Marked[T any](text, marker string, n int, read func(*Row) T) ([]T, error) {
	// Free text may hold many newlines, so the length of the markers also bounds the rows.
	mostRows := min(strings.Count(text, "\n"), len(text)/(n*len(marker)))
	values := make([]T, 0, mostRows)
	row := Row{fields: make([]string, n)}
	for text != "" {
		rest, ok := cutMarkedRow(text, marker, row.fields)
		if !ok {
			return nil, unreadable(len(values), strings.ReplaceAll(firstLine(text), marker, "|"), n)
		}
		text = rest
		row.next = 0
		values = append(values, read(&row))
		if row.err != nil {
			return nil, fmt.Errorf("row %d: %w", len(values), row.err)
		}
	}
	return values, nil
}

// cutMarkedRow fills the fields from the first row of the text, and returns the rest of the text.
func cutMarkedRow(text, marker string, fields []string) (rest string, ok bool) {
	for i := range fields {
		fields[i], text, ok = strings.Cut(text, marker)
		if !ok {
			return "", false
		}
	}
	// The first field is never free text. A newline in it means that something else printed a line.
	if strings.Contains(fields[0], "\n") {
		return "", false
	}
	return strings.CutPrefix(text, "\n")
}

// Piped reads lines of n fields with | between them, none of which is free text.
func Piped[T any](text string, n int, read func(*Row) T) ([]T, error) {
	values := make([]T, 0, strings.Count(text, "\n"))
	var row Row
	for line := range strings.Lines(text) {
		row.fields = strings.Split(strings.TrimSuffix(line, "\n"), "|")
		row.next = 0
		if len(row.fields) != n {
			return nil, unreadable(len(values), firstLine(line), n)
		}
		values = append(values, read(&row))
		if row.err != nil {
			return nil, fmt.Errorf("row %d: %w", len(values), row.err)
		}
	}
	return values, nil
}

func unreadable(index int, text string, n int) error {
	return fmt.Errorf("row %d does not have %d fields: %q", index+1, n, text)
}

// firstLine returns the start of a text that cannot be read, for a message.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fault.Excerpt(line, 200)
}
