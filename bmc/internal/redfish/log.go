package redfish

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// An Entry is one event in a log.
type Entry struct {
	ID             string
	Created        string
	EventTimestamp string
	Severity       string
	Message        string
	MessageID      string
}

// eventLogs are the vendors' names for the log of hardware events, the best first.
var eventLogs = []string{"iml", "platformlog", "sel", "eventlog", "log1", "log"}

// Events returns the log of hardware events. That is the first log with entries, among
// those of the system and then those of its managers.
func (c *Conn) Events(ctx context.Context, s *System) ([]Entry, error) {
	entries, hasLog, err := c.eventsOf(ctx, s.LogServices)
	if err != nil || len(entries) > 0 {
		return entries, err
	}
	managers, err := c.managersOf(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, link := range managers {
		var manager struct{ LogServices Link }
		if err := IgnoreAbsent(c.Read(ctx, link.Path, &manager)); err != nil {
			return nil, err
		}
		entries, managerHasLog, err := c.eventsOf(ctx, manager.LogServices)
		if err != nil || len(entries) > 0 {
			return entries, err
		}
		hasLog = hasLog || managerHasLog
	}
	if !hasLog {
		return nil, fault.Mark(errors.New("this BMC offers no event log over Redfish"), errors.ErrUnsupported)
	}
	return nil, nil
}

// managersOf returns the managers that a system names, or else all.
func (c *Conn) managersOf(ctx context.Context, s *System) ([]Link, error) {
	if len(s.Links.ManagedBy) > 0 {
		return s.Links.ManagedBy, nil
	}
	managers, err := c.links(ctx, Root+"/Managers")
	return managers, IgnoreAbsent(err)
}

// eventsOf returns the entries of the best event log among some log services that has any.
// hasLog tells an empty log from none.
func (c *Conn) eventsOf(ctx context.Context, services Link) (_ []Entry, hasLog bool, _ error) {
	if services.Path == "" {
		return nil, false, nil
	}
	links, err := c.links(ctx, services.Path)
	if err != nil {
		return nil, false, IgnoreAbsent(err)
	}
	for _, name := range eventLogs {
		i := slices.IndexFunc(links, func(l Link) bool { return strings.EqualFold(l.Base(), name) })
		if i < 0 {
			continue
		}
		entries, exists, err := c.readLog(ctx, links[i])
		if err != nil || len(entries) > 0 {
			return entries, exists, err
		}
		hasLog = hasLog || exists
	}
	return nil, hasLog, nil
}

// readLog returns the entries of one log service, and whether it has a collection of them.
func (c *Conn) readLog(ctx context.Context, link Link) (_ []Entry, exists bool, _ error) {
	var service struct{ Entries Link }
	if err := c.Read(ctx, link.Path, &service); err != nil {
		return nil, false, IgnoreAbsent(err)
	}
	if service.Entries.Path == "" {
		return nil, false, nil
	}
	entries, err := Members[Entry](ctx, c, service.Entries.Path)
	if err != nil {
		return nil, false, IgnoreAbsent(err)
	}
	return entries, true, nil
}
