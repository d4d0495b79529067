package report

import (
	"fmt"
	"strings"
)

const (
	reservationOpening = "ReservationName="
	startKey           = " StartTime="
)

// Reservations reads "scontrol -o show reservation" as rows of the name, the start, the end and
// the values of keys. scontrol lets a caller format only its times, so the marker follows each
// time. A comment that imitates a row lacks the marker.
func Reservations[T any](text, marker string, keys []string, read func(*Row) T) ([]T, error) {
	if strings.TrimSpace(text) == "No reservations in the system" {
		return nil, nil
	}
	var values []T
	for text != "" {
		number := len(values) + 1
		fields, rest, ok := cutNameAndTimes(text, marker)
		if !ok {
			return nil, fmt.Errorf("row %d is no reservation: %q", number, firstLine(text))
		}
		details, _, _ := strings.Cut(rest, "\n")
		for _, key := range keys {
			_, value, found := strings.Cut(details, " "+key+"=")
			if !found {
				return nil, fmt.Errorf("row %d has no %s: %q", number, key, firstLine(text))
			}
			value, _, _ = strings.Cut(value, " ")
			fields = append(fields, value)
		}

		row := Row{fields: fields}
		values = append(values, read(&row))
		if row.err != nil {
			return nil, fmt.Errorf("row %d: %w", number, row.err)
		}
		text = skipToNextReservation(rest, marker)
	}
	return values, nil
}

// cutNameAndTimes returns the name, the start and the end of the first reservation, and the text after them.
func cutNameAndTimes(text, marker string) (fields []string, rest string, ok bool) {
	head, rest, _ := strings.Cut(text, marker+" EndTime=")
	end, rest, hasEnd := strings.Cut(rest, marker)
	head, hasOpening := strings.CutPrefix(head, reservationOpening)
	// The name is free text, so the last StartTime is the true one.
	at := strings.LastIndex(head, startKey)
	if !hasEnd || !hasOpening || at < 0 || strings.Contains(head, marker) {
		return nil, "", false
	}
	return []string{head[:at], head[at+len(startKey):], end}, rest, true
}

// skipToNextReservation returns the text from the next row on, or "" if no row follows. A comment
// may go on for lines, so the next row starts at the last opening before the next marker.
func skipToNextReservation(text, marker string) string {
	beforeMarker, _, found := strings.Cut(text, marker)
	if !found {
		return ""
	}
	return text[strings.LastIndex(beforeMarker, "\n"+reservationOpening)+1:]
}
