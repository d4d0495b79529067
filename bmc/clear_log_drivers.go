package bmc

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/clusterctl/clusterctl/bmc/internal/ipmi"
	"github.com/clusterctl/clusterctl/bmc/internal/redfish"
)

// hardwareLogs finds the logs that [Client.Log] reads for any of the peers. It fails if a part of
// the BMC cannot be read, since that part may have a log.
func (d *redfishDriver) hardwareLogs(ctx context.Context, peers []*BMC) ([]hardwareLog, error) {
	var logs []hardwareLog
	for _, peer := range peers {
		survey, scope, err := d.systemDriver(peer).survey(ctx)
		if err != nil {
			return nil, err
		}
		for _, log := range survey.Logs(ctx, scope) {
			if log.HasEvents() && !slices.ContainsFunc(logs, func(l hardwareLog) bool { return l.name == log.Name }) {
				logs = append(logs, d.hardwareLog(log))
			}
		}
		if err := survey.Err(); err != nil {
			return nil, fmt.Errorf("nothing was cleared, since a log may have been missed: %w", err)
		}
	}
	if len(logs) == 0 {
		return nil, unsupported("this BMC offers no event log over Redfish")
	}
	return logs, nil
}

func (d *redfishDriver) hardwareLog(log redfish.Log) hardwareLog {
	result := hardwareLog{name: log.Name}
	var seen redfish.LogMark // by the latest read
	result.read = func(ctx context.Context) ([]SavedEntry, error) {
		whole, mark, err := d.conn.WholeLog(ctx, log)
		seen = mark
		entries := make([]SavedEntry, len(whole))
		for i, entry := range whole {
			entries[i] = savedEntry(log.Name, entryFromRedfish(entry.Entry), entry.Body)
		}
		return entries, err
	}
	if log.Kind == redfish.HardwareLog && log.ClearTarget != "" {
		result.clear = func(ctx context.Context) error { return d.conn.ClearLog(ctx, log, seen) }
	}
	return result
}

func (d ipmiDriver) hardwareLog() hardwareLog {
	const name = "SEL"
	seen := 0 // by the latest read
	read := func(ctx context.Context) ([]SavedEntry, error) {
		events, err := ipmi.AllEvents(ctx, d.link)
		seen = len(events)
		entries := make([]SavedEntry, len(events))
		for i, event := range events {
			entry := LogEntry{ID: strconv.Itoa(int(event.ID)), Time: event.Time, Severity: ipmiSeverities[event.Level], Message: event.Message}
			entries[i] = savedEntry(name, entry, fmt.Appendf(nil, `"%x"`, event.Record))
		}
		return entries, err
	}
	return hardwareLog{name: name, read: read, clear: func(ctx context.Context) error { return ipmi.ClearEvents(ctx, d.link, seen) }}
}

func savedEntry(log string, e LogEntry, raw json.RawMessage) SavedEntry {
	return SavedEntry{Log: log, ID: e.ID, Time: e.Time, Severity: e.Severity.String(), Message: e.Message, Raw: raw}
}
