package bmc

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// logTimeLayouts are the forms in which firmware writes the time of an entry.
var logTimeLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00",
}

func (d *redfishDriver) log(ctx context.Context) ([]LogEntry, error) {
	survey, scope, err := d.survey(ctx)
	if err != nil {
		return nil, err
	}
	logs := slices.DeleteFunc(survey.Logs(ctx, scope), func(l redfish.Log) bool { return !l.HasEvents() })
	if len(logs) == 0 {
		return nil, cmp.Or(survey.Err(), unsupported("this BMC offers no event log over Redfish"))
	}

	var entries []LogEntry
	// The log of a part may list entries of its system's log again, under the same paths.
	type identity struct {
		path  string
		entry LogEntry
	}
	listed := map[identity]bool{}
	for _, log := range logs {
		for _, event := range survey.Entries(ctx, log) {
			entry := entryFromRedfish(event)
			id := identity{path: cmp.Or(event.ODataID, log.Path), entry: entry}
			if listed[id] || !scope.Concerns(event) {
				continue
			}
			listed[id] = true
			entry.Log = log.Name
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, compareEntries)
	if len(entries) == 0 {
		return nil, survey.Err()
	}
	return entries, incomplete(survey.Err())
}

func entryFromRedfish(event redfish.Entry) LogEntry {
	return LogEntry{
		ID:       event.ID,
		Time:     parseLogTime(cmp.Or(event.Created, event.EventTimestamp)),
		Severity: severityOf(string(event.Severity)),
		Message:  strings.TrimSpace(cmp.Or(event.Message, event.MessageID)),
	}
}

// parseLogTime returns zero for a text that is no time, or that is from a clock which was
// never set. Such a clock starts in 1970, or overflows to 9999.
func parseLogTime(text string) time.Time {
	for _, layout := range logTimeLayouts {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 1990 && t.Year() < 9999 {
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
