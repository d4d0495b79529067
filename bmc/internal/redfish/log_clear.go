package redfish

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A WholeEntry is an entry of a log, with all that the BMC has said of it.
type WholeEntry struct {
	Entry
	Body json.RawMessage
}

// WholeLog reads a log afresh. Unlike [Survey.Entries] it fails unless it gets every entry, so
// that what it returns can stand in for the log.
func (c *Conn) WholeLog(ctx context.Context, log Log) ([]WholeEntry, error) {
	members, count, err := c.Survey().readPages(ctx, log.Entries.Path)
	if err != nil {
		return nil, IgnoreAbsent(err)
	}
	if len(members) < count {
		return nil, fmt.Errorf("it counts %d entries, and shows only %d", count, len(members))
	}
	entries := make([]WholeEntry, len(members))
	for i, m := range members {
		if m.body == nil {
			reply, err := c.Get(ctx, m.Path)
			if err != nil {
				return nil, err
			}
			m.body = bytes.TrimPrefix(reply.Body, []byte("\ufeff"))
		}
		if err := decode(log.Entries.Path, m.body, &entries[i].Entry); err != nil {
			return nil, err
		}
		entries[i].Body = m.body
	}
	return entries, nil
}

// ClearLog sends the action that empties a log, once.
func (c *Conn) ClearLog(ctx context.Context, log Log) error {
	target, err := c.localPath(log.ClearTarget)
	if err != nil {
		return fault.Mark(err, fault.ErrNotSent)
	}
	_, err = c.Post(ctx, target, []byte("{}"))
	return err
}
