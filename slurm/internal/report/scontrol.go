package report

import (
	"fmt"
	"strings"
)

// Reservations reads "scontrol -o show reservation" as rows of the name, the start,
// the end and the values of keys. scontrol takes no format but that of its times,
// so the marker follows each of those, and only a true row has it.
func Reservations[T any](text, marker string, keys []string, read func(*Row) T) ([]T, error) {
	const opening = "ReservationName="
	if strings.TrimSpace(text) == "No reservations in the system" {
		return nil, nil
	}
	var values []T
	for text != "" {
		head, rest, _ := strings.Cut(text, marker+" EndTime=")
		end, rest, whole := strings.Cut(rest, marker)
		at := strings.LastIndex(head, " StartTime=")
		if !whole || at < 0 || !strings.HasPrefix(head, opening) || strings.Contains(head, marker) {
			return nil, fmt.Errorf("row %d is no reservation: %q", len(values)+1, firstLine(text))
		}
		row := Row{fields: []string{head[len(opening):at], head[at+len(" StartTime="):], end}}
		details, _, _ := strings.Cut(rest, "\n")
		for _, key := range keys {
			_, value, found := strings.Cut(details, " "+key+"=")
			if !found {
				return nil, fmt.Errorf("row %d has no %s: %q", len(values)+1, key, firstLine(text))
			}
			value, _, _ = strings.Cut(value, " ")
			row.fields = append(row.fields, value)
		}
		values = append(values, read(&row))
		if row.err != nil {
			return nil, fmt.Errorf("row %d: %w", len(values), row.err)
		}
		// A comment may go on for lines; the next row is the last opening before
		// the next marker.
		text = ""
		if next, _, more := strings.Cut(rest, marker); more {
			text = rest[strings.LastIndex(next, "\n"+opening)+1:]
		}
	}
	return values, nil
}
