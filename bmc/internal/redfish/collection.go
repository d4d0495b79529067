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

// key returns the path in a form that can be compared. Firmware varies its case and its last slash.
func (l Link) key() string { return strings.ToLower(strings.TrimSuffix(l.Path, "/")) }

// is reports whether two links lead to the same resource.
func (l Link) is(other Link) bool { return l.key() == other.key() }

// holds reports whether other leads to this resource, or to one below it.
func (l Link) holds(other Link) bool {
	rest, found := strings.CutPrefix(other.key(), l.key())
	return found && (rest == "" || rest[0] == '/' || rest[0] == '#')
}

// setPath gives a resource the path under which its collection lists it.
func (l *Link) setPath(path string) { l.Path = cmp.Or(path, l.Path) }

// A member is an entry of a collection.
type member struct {
	Link
	body json.RawMessage // nil if the collection holds only the link
}

// A page is one answer about a collection. Firmware names the next page in either way.
type page struct {
	Members     []json.RawMessage
	Count       int    `json:"Members@odata.count"`
	MembersNext string `json:"Members@odata.nextLink"`
	Next        string `json:"@odata.nextLink"`
}

// links returns the links to the members of a collection.
func (c *Conn) links(ctx context.Context, collection string) ([]Link, error) {
	members, _, err := c.Survey().readPages(ctx, collection)
	if err != nil {
		return nil, err
	}
	links := make([]Link, len(members))
	for i, m := range members {
		links[i] = m.Link
	}
	return links, nil
}

// Members returns the members of a collection, and fails if one cannot be read. A member
// that is gone is left out.
func Members[T any](ctx context.Context, c *Conn, collection string) ([]T, error) {
	s := c.Survey()
	members, err := s.listExpanded(ctx, collection)
	if err != nil {
		return nil, err
	}
	values := readMembers[T](ctx, s, members)
	if err := s.Err(); err != nil {
		return nil, err
	}
	return values, nil
}

// Collect returns those members of a collection that can be read. The result is nil only if
// the collection is not there, or could not be listed.
func Collect[T any](ctx context.Context, s *Survey, collection Link) []T {
	members, listed := s.list(ctx, collection)
	if !listed {
		return nil
	}
	return readMembers[T](ctx, s, members)
}

// readMembers decodes members, and fetches those of which there is only a link.
func readMembers[T any](ctx context.Context, s *Survey, members []member) []T {
	values := make([]T, 0, len(members))
	for _, m := range members {
		if value, ok := readMember[T](ctx, s, m); ok {
			values = append(values, value)
		}
	}
	return values
}

func readMember[T any](ctx context.Context, s *Survey, m member) (value T, ok bool) {
	if m.body == nil {
		ok = s.Read(ctx, m.Link, &value)
	} else {
		ok = decode(m.Path, m.body, &value) == nil
	}
	if linked, hasLink := any(&value).(interface{ setPath(string) }); hasLink {
		linked.setPath(m.Path)
	}
	return value, ok
}

// list returns the members of a collection, and whether it could be listed. If a later page
// fails, it returns the members of the earlier ones.
func (s *Survey) list(ctx context.Context, collection Link) ([]member, bool) {
	if collection.Path == "" {
		return nil, false
	}
	members, err := s.listExpanded(ctx, collection.Path)
	s.fail(collection.Path, IgnoreAbsent(err))
	return members, err == nil || len(members) > 0
}

// listExpanded asks for a collection with its members in place. If the firmware cannot do
// that, it asks for the collection as it is.
func (s *Survey) listExpanded(ctx context.Context, collection string) ([]member, error) {
	var expanded []member
	var refusal error
	if s.expand != "" && !strings.Contains(collection, "?") {
		var count int
		expanded, count, refusal = s.readPages(ctx, collection+"?$expand="+s.expand)
		if refusal == nil && len(expanded) >= count {
			s.hasExpanded = s.hasExpanded || (len(expanded) > 0 && expanded[0].body != nil)
			return expanded, nil
		}
	}
	members, _, err := s.readPages(ctx, collection)
	isRefused := Status(refusal) != 0 && Status(refusal) != http.StatusInternalServerError && !hasWaited(refusal)
	if err == nil && isRefused && !s.hasExpanded {
		s.expand = "" // it is the query that the firmware refuses, and not this collection
	}
	if len(expanded) >= len(members) && len(expanded) > 0 {
		return expanded, err
	}
	return members, err
}

// readPages walks a collection until a page is the last, or brings nothing new. It returns
// the members, also those before an error, and how many the collection claims to have.
func (s *Survey) readPages(ctx context.Context, collection string) (_ []member, count int, _ error) {
	var found memberList
	visited := map[string]bool{} // the links of pages
	for link := collection; link != "" && !visited[link]; {
		if len(visited) == maxPages || found.size > maxCollectionBytes {
			return nil, count, fault.Errorf(fault.Unreachable,
				"%s was cut off after %d pages and %d MiB", collection, len(visited), found.size>>20)
		}
		visited[link] = true
		var p page
		err := s.decode(ctx, link, &p)
		if link != collection && Absent(err) {
			if count > 0 && len(found.members) >= count {
				break // the link led past the last member
			}
			// The error is not wrapped, or the whole collection would count as absent.
			err = fmt.Errorf("a page of %s is missing: %s", collection, err.Error())
		}
		if err == nil && p.Members == nil && strings.Contains(link, "$expand") {
			err = fmt.Errorf("%s has no members", link) // some firmware answers so to a query that it cannot serve
		}
		if err != nil {
			return found.members, count, err
		}
		count = max(count, p.Count)
		if !found.addNew(p.Members) {
			break
		}
		link = cmp.Or(p.MembersNext, p.Next)
	}
	return found.members, count, nil
}

// A memberList gathers the members of pages that may overlap.
type memberList struct {
	members []member
	size    int
	seen    map[string]bool // the bodies and the paths of members
}

// addNew adds the members that are not in the list yet, and reports whether there were any.
func (l *memberList) addNew(bodies []json.RawMessage) bool {
	if l.seen == nil {
		l.seen = map[string]bool{}
	}
	before := len(l.members)
	for _, body := range bodies {
		m, ok := parseMember(body)
		if !ok || l.seen[string(m.body)] || (m.body == nil && l.seen[m.Path]) {
			continue
		}
		l.members = append(l.members, m)
		l.size += len(body)
		if m.body != nil {
			l.seen[string(m.body)] = true
		}
		if m.Path != "" {
			l.seen[m.Path] = true
		}
	}
	return len(l.members) > before
}

// parseMember returns false for an entry that has neither a link nor any content. An error
// in place of a member is no content.
func parseMember(body json.RawMessage) (member, bool) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return member{}, false
	}
	var m member
	_ = json.Unmarshal(fields["@odata.id"], &m.Path) // an entry in place needs no link
	for name := range fields {
		if !strings.HasPrefix(name, "@") && fields["error"] == nil {
			m.body = body
			break
		}
	}
	return m, m.Path != "" || m.body != nil
}
