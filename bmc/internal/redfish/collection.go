package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// Limits on a collection. No real one comes near them.
const (
	maxPages           = 10_000
	maxCollectionBytes = 128 << 20
)

// A Link points at a resource. The zero Link points nowhere.
type Link struct {
	Path string `json:"@odata.id"`
}

// Base returns the last element of the path, which is by custom the resource's id.
func (l Link) Base() string { return path.Base(l.Path) }

// A member is an entry of a collection.
type member struct {
	Link
	body json.RawMessage // nil if the collection holds only the link
}

// A page is one answer about a collection. Firmware names the next page in either way.
type page struct {
	Members     []json.RawMessage
	MembersNext string `json:"Members@odata.nextLink"`
	Next        string `json:"@odata.nextLink"`
}

// links returns the links to the members of a collection.
func (c *Conn) links(ctx context.Context, collection string) ([]Link, error) {
	members, err := c.readPages(ctx, collection)
	if err != nil {
		return nil, err
	}
	links := make([]Link, len(members))
	for i, m := range members {
		links[i] = m.Link
	}
	return links, nil
}

// Members returns the members of a collection, and fetches those of which the collection
// holds only a link. A member that is gone is left out.
func Members[T any](ctx context.Context, c *Conn, collection string) ([]T, error) {
	members, err := c.readPages(ctx, collection)
	if err != nil {
		return nil, err
	}
	members, err = c.expand(ctx, collection, members)
	if err != nil {
		return nil, err
	}
	values := make([]T, 0, len(members))
	for _, m := range members {
		var value T
		if m.body != nil {
			err = decode(collection, m.body, &value)
		} else {
			err = c.Read(ctx, m.Path, &value)
		}
		if Absent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// expand asks for a collection again with its members in place, where one request would
// replace many. It returns the members as they were if the firmware cannot do that.
func (c *Conn) expand(ctx context.Context, collection string, members []member) ([]member, error) {
	if len(members) <= 2 || members[0].body != nil || strings.Contains(collection, "?") {
		return members, nil
	}
	expanded, err := c.readPages(ctx, collection+"?$expand=.")
	switch {
	case err == nil && len(expanded) >= len(members):
		return expanded, nil
	case err != nil && (Status(err) == 0 || Status(err) == http.StatusUnauthorized):
		return nil, err // no answer came, or the password is wrong
	default:
		return members, nil
	}
}

// readPages walks a collection until a page is the last, or brings nothing new.
func (c *Conn) readPages(ctx context.Context, collection string) ([]member, error) {
	var members []member
	visited := map[string]bool{} // the links of pages
	seen := map[string]bool{}    // the bodies of members
	size := 0
	for link := collection; link != "" && !visited[link]; {
		if len(visited) == maxPages || size > maxCollectionBytes {
			return nil, fault.Errorf(fault.Unreachable,
				"%s was cut off after %d pages and %d MiB", collection, len(visited), size>>20)
		}
		visited[link] = true
		var p page
		err := c.Read(ctx, link, &p)
		if link != collection && Absent(err) {
			// The error is not wrapped, or the whole collection would count as absent.
			return nil, fmt.Errorf("a page of %s is missing: %s", collection, err.Error())
		}
		if err != nil {
			return nil, err
		}

		countBefore := len(members)
		for _, body := range p.Members {
			m, ok := parseMember(body)
			if !ok || seen[string(body)] {
				continue
			}
			members = append(members, m)
			seen[string(body)] = true
			size += len(body)
		}
		if len(members) == countBefore {
			break
		}
		link = cmp.Or(p.MembersNext, p.Next)
	}
	return members, nil
}

// parseMember returns false for an entry that has neither a link nor any content.
func parseMember(body json.RawMessage) (member, bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return member{}, false
	}
	var m member
	_ = json.Unmarshal(fields["@odata.id"], &m.Path) // an entry in place needs no link
	for name := range fields {
		if !strings.HasPrefix(name, "@") {
			m.body = body
			break
		}
	}
	return m, m.Path != "" || m.body != nil
}
