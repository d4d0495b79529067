package report

import (
	"fmt"
	"regexp"
	"strings"
)

// Events reads the rows of "sacctmgr show event", which have | between a node, a start, an end,
// a state, a user and a reason. The reason is free text and may have several lines, so a row is
// known by the marker that follows each time.
func Events[T any](text, marker string, read func(*Row) T) ([]T, error) {
	const fields = 6
	rowStart := regexp.MustCompile(`(?m)^[^|\n]+\|\d+` + regexp.QuoteMeta(marker))
	starts := rowStart.FindAllStringIndex(text, -1)
	if text != "" && (len(starts) == 0 || starts[0][0] != 0) {
		return nil, unreadable(0, firstLine(text), fields)
	}
	values := make([]T, 0, len(starts))
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		line := strings.ReplaceAll(strings.TrimSuffix(text[start[0]:end], "\n"), marker, "")
		row := Row{fields: strings.SplitN(line, "|", fields)}
		if len(row.fields) != fields {
			return nil, unreadable(i, firstLine(line), fields)
		}
		values = append(values, read(&row))
		if row.err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, row.err)
		}
	}
	return values, nil
}
