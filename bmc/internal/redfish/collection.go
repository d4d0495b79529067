package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
)

// No real collection comes near these.
const maxPages, maxCollection = 10_000, 128 << 20

// A Link points at a resource. The zero Link points nowhere.
type Link struct {
	Path string `json:"@odata.id"`
}

// Base returns the last element of the path, which is by custom the resource's id.
func (l Link) Base() string { return path.Base(l.Path) }

type member struct {
	Link
	body json.RawMessage // nil if the collection holds only the link
}

// Links returns the links to the members of a collection.
func (c *Conn) Links(ctx context.Context, collection string) ([]Link, error) {
	members, err := c.pages(ctx, collection)
	links := make([]Link, len(members))
	for i, m := range members {
		links[i] = m.Link
	}
	return links, err
}

// Members returns the members of a collection, and fetches those of which it
// holds only a link. A member that is gone is left out.
func Members[T any](ctx context.Context, c *Conn, collection string) ([]T, error) {
	members, err := c.pages(ctx, collection)
	if err != nil {
		return nil, err
	}
	// One request in place of many, where the firmware can do it.
	if len(members) > 2 && members[0].body == nil && !strings.Contains(collection, "?") {
		expanded, err := c.pages(ctx, collection+"?$expand=.")
		if err == nil && len(expanded) >= len(members) {
			members = expanded
		} else if err != nil && (Status(err) == 0 || Status(err) == http.StatusUnauthorized) {
			return nil, err
		}
	}
	values := make([]T, 0, len(members))
	for _, m := range members {
		var value T
		if m.body != nil {
			err = decode(collection, m.body, &value)
		} else if err = c.Read(ctx, m.Path, &value); Absent(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// pages walks a collection until a page is the last, or brings nothing new.
func (c *Conn) pages(ctx context.Context, collection string) ([]member, error) {
	var members []member
	visited, seen, size := map[string]bool{}, map[string]bool{}, 0
	for next := collection; next != "" && !visited[next]; {
		if len(visited) == maxPages || size > maxCollection {
			return nil, fault.Errorf(fault.Unreachable, "%s was cut off after %d pages and %d MiB", collection, len(visited), size>>20)
		}
		visited[next] = true
		var page struct {
			Members     []json.RawMessage
			MembersNext string `json:"Members@odata.nextLink"`
			Next        string `json:"@odata.nextLink"`
		}
		if err := c.Read(ctx, next, &page); err != nil && next != collection && Absent(err) {
			return nil, fmt.Errorf("a page of %s is missing: %s", collection, err.Error())
		} else if err != nil {
			return nil, err
		}
		before := len(members)
		for _, body := range page.Members {
			if m, ok := parseMember(body); ok && !seen[string(body)] {
				members, seen[string(body)], size = append(members, m), true, size+len(body)
			}
		}
		if next = cmp.Or(page.MembersNext, page.Next); len(members) == before {
			break
		}
	}
	return members, nil
}

func parseMember(body json.RawMessage) (m member, ok bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return m, false
	}
	_ = json.Unmarshal(fields["@odata.id"], &m.Path) // an entry in place needs no link
	if slices.ContainsFunc(slices.Collect(maps.Keys(fields)), func(key string) bool { return !strings.HasPrefix(key, "@") }) {
		m.body = body
	}
	return m, m.Path != "" || m.body != nil
}
