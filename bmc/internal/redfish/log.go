package redfish

import (
	"context"
	"slices"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"
)

// A LogKind says what a log holds.
type LogKind int

// The kinds of logs.
const (
	// UnknownLog may hold events of the hardware. It is worth reading, and is not safe to clear.
	UnknownLog LogKind = iota
	// HardwareLog holds events of the hardware.
	HardwareLog
	// AuditLog tells who has logged in, and what they have changed.
	AuditLog
	// DebugLog holds dumps, POST codes, a console, the BMC's journal or copies of alerts.
	DebugLog
)

// Redfish has no property that tells the kinds apart on most firmware, so these go by a
// log's id and name, in lower case and without spaces.
var (
	hardwareLogIDs = []string{"sel", "iml", "platformlog", "eventlog", "xid", "log1", "log", "logs"}
	auditLogIDs    = []string{"sl", "iel", "lclog", "redfishlog"}
	auditLogWords  = []string{"audit", "security", "maintenance", "account", "login", "lifecycle"}
	debugLogIDs    = []string{"event", "fdr", "faultlog"}
	debugLogWords  = []string{"dump", "debug", "diagnostic", "journal", "postcode", "hostlogger", "console", "telemetry"}
)

// A Log is a log service of a node.
type Log struct {
	Link
	// Name is the path without the parts that all logs have: Systems/1/SEL.
	Name string
	Kind LogKind
	// Entries is zero for a service that does not show its entries.
	Entries Link
	// ClearTarget is where LogService.ClearLog is posted, or "".
	ClearTarget string
	// IsShared says that the log may hold the entries of other nodes too.
	IsShared bool
}

// HasEvents reports whether the log is one in which to look for events of the hardware.
func (l Log) HasEvents() bool {
	return l.Entries.Path != "" && (l.Kind == HardwareLog || l.Kind == UnknownLog)
}

// A logService is the resource behind a Log.
type logService struct {
	Link
	Name         string
	LogEntryType schema.LogEntryTypes
	LogPurposes  []schema.LogPurpose
	Entries      Link
	Actions      struct {
		Clear   struct{ Target string } `json:"#LogService.ClearLog"`
		Collect struct{ Target string } `json:"#LogService.CollectDiagnosticData"`
	}
}

func (l logService) kind() LogKind {
	id := strings.ToLower(l.Base())
	words := id + "/" + strings.ReplaceAll(strings.ToLower(l.Name), " ", "")
	says := func(word string) bool { return strings.Contains(words, word) }
	switch {
	case slices.Contains(l.LogPurposes, schema.SecurityLogPurpose),
		slices.Contains(auditLogIDs, id), slices.ContainsFunc(auditLogWords, says):
		return AuditLog
	case l.LogEntryType == schema.SELLogEntryTypes, slices.Contains(hardwareLogIDs, id):
		return HardwareLog
	case l.Actions.Collect.Target != "", slices.Contains(l.LogPurposes, schema.TelemetryLogPurpose),
		slices.Contains(debugLogIDs, id), slices.ContainsFunc(debugLogWords, says):
		return DebugLog
	default:
		return UnknownLog
	}
}

// Logs returns the log services of a node: those of its systems, its managers and its
// chassis, in that order.
func (s *Survey) Logs(ctx context.Context, scope *Scope) []Log {
	var logs []Log
	add := func(services Link, isShared bool) {
		for _, service := range Collect[logService](ctx, s, services) {
			if slices.ContainsFunc(logs, func(l Log) bool { return l.is(service.Link) }) {
				continue // a chassis may link to the services of its system
			}
			name := strings.Trim(strings.TrimPrefix(service.Path, Root), "/")
			logs = append(logs, Log{
				Link:        service.Link,
				Name:        strings.Replace(name, "/LogServices/", "/", 1),
				Kind:        service.kind(),
				Entries:     service.Entries,
				ClearTarget: service.Actions.Clear.Target,
				IsShared:    isShared,
			})
		}
	}
	for _, system := range scope.Systems {
		add(system.LogServices, false)
	}
	for _, manager := range s.controllers(ctx, scope) {
		served := manager.Links.ManagerForServers
		add(manager.LogServices, scope.IsShared() && (len(served) == 0 || slices.ContainsFunc(served, scope.isForeign)))
	}
	for _, chassis := range scope.Chassis {
		add(chassis.LogServices, slices.ContainsFunc(scope.shared, chassis.is))
	}
	return logs
}

// logEntry is gofish's type without its decoder, which loses a whole entry to one mistyped field.
type logEntry schema.LogEntry

// An Entry is one event in a log.
type Entry struct {
	logEntry
	Links struct{ OriginOfCondition Link }
}

// Entries returns all entries of a log, those of other nodes too.
func (s *Survey) Entries(ctx context.Context, log Log) []Entry {
	if log.Entries.Path == "" {
		return nil
	}
	// A log holds its entries in place as a rule, and so needs no $expand.
	members, _, err := s.readPages(ctx, log.Entries.Path)
	if err == nil && len(members) > 1 && members[0].body == nil {
		members, err = s.listExpanded(ctx, log.Entries.Path)
	}
	s.fail(log.Entries.Path, IgnoreAbsent(err))
	return readMembers[Entry](ctx, s, members)
}

// Concerns reports whether an entry is about this node, or about something that it shares.
func (scope *Scope) Concerns(e Entry) bool { return !scope.isForeign(e.Links.OriginOfCondition) }
