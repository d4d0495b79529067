package bmc

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

// logTimeLayouts are the forms in which firmware writes the time of an entry.
var logTimeLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00",
}

func (d *redfishDriver) log(ctx context.Context) ([]LogEntry, error) {
	s, err := d.system(ctx)
	if err != nil {
		return nil, err
	}
	events, err := d.conn.Events(ctx, s)
	entries := make([]LogEntry, len(events))
	for i, event := range events {
		entries[i] = LogEntry{
			ID:       event.ID,
			Time:     parseLogTime(cmp.Or(event.Created, event.EventTimestamp)),
			Severity: severityOf(event.Severity),
			Message:  strings.TrimSpace(cmp.Or(event.Message, event.MessageID)),
		}
	}
	slices.SortStableFunc(entries, compareEntries)
	return entries, err
}

// parseLogTime returns zero for a text that is no time, or that is from a clock which was
// never set. Such a clock starts in 1970.
func parseLogTime(text string) time.Time {
	for _, layout := range logTimeLayouts {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 1990 {
			return t.UTC()
		}
	}
	return time.Time{}
}

// compareEntries orders entries by their times, and then by their ids. Ids that are no
// numbers compare as equal.
func compareEntries(a, b LogEntry) int {
	if byTime := a.Time.Compare(b.Time); byTime != 0 {
		return byTime
	}
	aNumber, _ := strconv.Atoi(a.ID)
	bNumber, _ := strconv.Atoi(b.ID)
	return cmp.Compare(aNumber, bNumber)
}
