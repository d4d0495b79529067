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
	ID, Created, EventTimestamp, Severity, Message, MessageID string
}

// eventLogs are the vendors' names for the log of hardware events, the best first.
var eventLogs = []string{"iml", "platformlog", "sel", "eventlog", "log1", "log"}

// Events returns the log of hardware events: the first one with entries, of the
// system's and then of its managers'.
func (c *Conn) Events(ctx context.Context, s *System) ([]Entry, error) {
	entries, found, err := c.eventsOf(ctx, s.LogServices)
	if err != nil || len(entries) > 0 {
		return entries, err
	}
	managers := s.Links.ManagedBy
	if len(managers) == 0 {
		if managers, err = c.Links(ctx, Root+"/Managers"); err != nil && !Absent(err) {
			return nil, err
		}
	}
	for _, link := range managers {
		var manager struct{ LogServices Link }
		if err := c.Read(ctx, link.Path, &manager); err != nil && !Absent(err) {
			return nil, err
		}
		entries, here, err := c.eventsOf(ctx, manager.LogServices)
		if err != nil || len(entries) > 0 {
			return entries, err
		}
		found = found || here
	}
	if !found {
		return nil, fault.Mark(errors.New("this BMC offers no event log over Redfish"), errors.ErrUnsupported)
	}
	return nil, nil
}

func (c *Conn) eventsOf(ctx context.Context, services Link) (_ []Entry, found bool, _ error) {
	if services.Path == "" {
		return nil, false, nil
	}
	links, err := c.Links(ctx, services.Path)
	if err != nil && !Absent(err) {
		return nil, false, err
	}
	for _, name := range eventLogs {
		i := slices.IndexFunc(links, func(l Link) bool { return strings.EqualFold(l.Base(), name) })
		if i < 0 {
			continue
		}
		var service struct{ Entries Link }
		var entries []Entry
		if err = c.Read(ctx, links[i].Path, &service); err == nil && service.Entries.Path != "" {
			entries, err = Members[Entry](ctx, c, service.Entries.Path)
			found = found || err == nil
		}
		if err != nil && !Absent(err) || len(entries) > 0 {
			return entries, found, err
		}
	}
	return nil, found, nil
}
