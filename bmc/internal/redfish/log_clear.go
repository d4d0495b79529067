package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A WholeEntry is an entry of a log, with all that the BMC has said of it.
type WholeEntry struct {
	Entry
	Body json.RawMessage
}

// A LogMark is what the ends of a log looked like when it was read.
type LogMark []pageMark

// A pageMark is what a page of a log held.
type pageMark struct{ link, content string }

// ErrLogGrew refuses to clear a log that has entries which the caller has not seen.
var ErrLogGrew = errors.New("new entries came while the log was saved, so it was not cleared")

// WholeLog reads a log afresh. Unlike [Survey.Entries] it fails unless it gets every entry, so
// that what it returns can stand in for the log.
func (c *Conn) WholeLog(ctx context.Context, log Log) ([]WholeEntry, LogMark, error) {
	s := c.Survey()
	members, count, err := s.readPages(ctx, log.Entries.Path)
	if err != nil {
		return nil, nil, IgnoreAbsent(err)
	}
	if len(members) < count {
		return nil, nil, fmt.Errorf("it counts %d entries, and shows only %d", count, len(members))
	}
	entries := make([]WholeEntry, len(members))
	for i, m := range members {
		if m.body == nil {
			reply, err := c.Get(ctx, m.Path)
			if err != nil {
				return nil, nil, err
			}
			m.body = bytes.TrimPrefix(reply.Body, []byte("\ufeff"))
		}
		if err := decode(log.Entries.Path, m.body, &entries[i].Entry); err != nil {
			return nil, nil, err
		}
		entries[i].Body = m.body
	}
	return entries, s.markLog(ctx, log, count), nil
}

// markLog returns the mark of the first page that the survey has read, whose count tells of a new
// entry on any page. For a log that gives no count it adds the mark of the last page.
func (s *Survey) markLog(ctx context.Context, log Log, count int) LogMark {
	var pages LogMark
	seen := map[string]bool{}
	for link := log.Entries.Path; s.hasRead(link) && !seen[link]; {
		seen[link] = true
		mark, next, _ := s.markPage(ctx, link) // the survey has decoded this answer before
		pages = append(pages, mark)
		link = next
	}
	if count > 0 || len(pages) < 2 {
		return pages[:min(1, len(pages))]
	}
	return LogMark{pages[0], pages[len(pages)-1]}
}

// markPage returns the mark of a page, and the link to the next one.
func (s *Survey) markPage(ctx context.Context, link string) (_ pageMark, next string, _ error) {
	var p struct {
		page
		Members []struct {
			Link
			ID               json.RawMessage `json:"Id"`
			Created, Message json.RawMessage
		}
	}
	err := s.decode(ctx, link, &p)
	next = cmp.Or(p.MembersNext, p.Next)
	return pageMark{link: link, content: fmt.Sprintf("%d %t %q", p.Count, next != "", p.Members)}, next, err
}

// ClearLog sends the action that empties a log, once, unless the log has changed since it was
// marked. Redfish cannot make the action depend on that, so the check is the request before it.
func (c *Conn) ClearLog(ctx context.Context, log Log, seen LogMark) error {
	target, err := c.localPath(log.ClearTarget)
	if err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	for _, then := range seen {
		now, _, err := c.Survey().markPage(ctx, then.link)
		if err == nil && now != then {
			err = ErrLogGrew
		}
		if err != nil {
			return fault.Mark(err, fault.ErrNotSent)
		}
	}
	_, err = c.Post(ctx, target, []byte("{}"))
	return err
}
