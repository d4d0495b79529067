package knownhosts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"
)

// A Key is what a line says after its hosts.
type Key struct {
	Type    string
	Wire    []byte
	Comment string
	Hashed  bool // the name before it is
	Short   bool // the line also has the name without its domain
}

// An Edit is a file that is being rewritten.
type Edit struct {
	file      *File
	lines     []string
	allHashed bool
	gone      map[int]string // the hosts of removed lines, by index
	added     map[string][]string
}

// NewEdit starts from text, which has plain newlines.
func (c *Cache) NewEdit(text string) *Edit {
	e := &Edit{file: parse(text, &c.hashes), gone: map[int]string{}, added: map[string][]string{}}
	for line := range strings.Lines(text) {
		e.lines = append(e.lines, strings.TrimSuffix(line, "\n"))
	}
	plain := slices.DeleteFunc(slices.Clone(e.file.Entries), func(entry Entry) bool { return entry.Marker != Plain })
	e.allHashed = len(plain) > 0 && !slices.ContainsFunc(plain, func(entry Entry) bool { return entry.Hosts != nil })
	return e
}

// Own returns the keys that the file has under just this name: not those of a
// pattern or with a marker.
func (f *File) Own(name string) []Entry {
	return slices.DeleteFunc(f.Find(name), func(e Entry) bool {
		return e.Marker != Plain || e.Hosts != nil && !slices.Contains(e.Hosts, strings.ToLower(name))
	})
}

// KeyOf returns the entry as a key of one of its hosts, without its comment.
func (e Entry) KeyOf(name string) Key {
	name = strings.ToLower(name)
	short := shortName(name) != name && slices.Contains(e.Hosts, shortName(name))
	return Key{Type: e.Type, Wire: e.Key, Hashed: e.Hosts == nil, Short: short}
}

// Replace makes keys the name's own, and returns those that it took away. A line
// whose key stays is left alone. New lines are hashed if the name's old ones
// were; for a new name, if all others are or the key says so.
func (e *Edit) Replace(name string, keys []Key) (removed []Key) {
	name = strings.ToLower(name)
	keys = slices.Clone(keys)
	own := e.file.Own(name)
	for _, entry := range own {
		if !slices.ContainsFunc(keys, func(k Key) bool { return bytes.Equal(k.Wire, entry.Key) }) {
			key := entry.KeyOf(name)
			key.Comment = e.remove(entry, name)
			removed = append(removed, key)
		}
	}
	e.added[name] = nil
	for _, key := range keys {
		if slices.ContainsFunc(own, func(entry Entry) bool { return bytes.Equal(entry.Key, key.Wire) }) {
			continue
		}
		key.Hashed = key.Hashed || e.allHashed
		if len(own) > 0 {
			key.Hashed = own[0].Hosts == nil
		}
		if i := slices.IndexFunc(removed, func(k Key) bool { return k.Type == key.Type }); i >= 0 {
			key.Comment = cmp.Or(key.Comment, removed[i].Comment)
		}
		key.Short = key.Short || slices.ContainsFunc(removed, func(k Key) bool { return k.Short })
		e.added[name] = append(e.added[name], key.Line(name))
	}
	return removed
}

// shortName is a name without its domain.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil || strings.HasPrefix(name, "[") {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

// remove takes the name out of a line, and its short form, under which the old key
// would still be trusted. If no host is left, it returns the line's comment.
func (e *Edit) remove(entry Entry, name string) (comment string) {
	i := entry.Line - 1
	fields := fieldsOf(e.lines[i])
	others := slices.DeleteFunc(strings.Split(fields[0], ","), func(host string) bool {
		return !canLead(host) || strings.EqualFold(host, name) || strings.EqualFold(host, shortName(name))
	})
	if entry.Hosts == nil || len(others) == 0 {
		e.gone[i] = fields[0]
		return strings.Join(fields[3:], " ")
	}
	e.lines[i] = strings.Replace(e.lines[i], fields[0], strings.Join(others, ","), 1)
	return ""
}

// canLead is false for what names no host and would spoil a line that began with
// it, such as the nothing after a stray comma.
func canLead(host string) bool { return host != "" && !strings.ContainsAny(host[:1], "#@|") }

// Line returns the key as a line of a file, for a host of that name.
func (k Key) Line(name string) string {
	encode := base64.StdEncoding.EncodeToString
	if k.Hashed {
		salt := make([]byte, sha1.Size)
		_, _ = rand.Read(salt) // it never fails
		hash := hashName(salt, name)
		name = "|1|" + encode(salt) + "|" + encode(hash[:])
	} else if k.Short {
		name += "," + shortName(name)
	}
	return strings.TrimSpace(strings.Join([]string{name, k.Type, encode(k.Wire), k.Comment}, " "))
}

// Text returns the file, sorted. Comments and damaged lines stay above the line
// that they were above, except that those at either end of the file stay there.
func (e *Edit) Text() string {
	type block struct {
		order string
		lines []string
	}
	var head []string
	var blocks []block
	next := 0
	for n, entry := range e.file.Entries {
		i := entry.Line - 1
		if n == 0 {
			next = headLength(e.lines[:i])
			head = e.lines[:next]
		}
		if hosts, gone := e.gone[i]; gone {
			blocks = append(blocks, block{order: hosts, lines: e.lines[next:i]})
		} else {
			blocks = append(blocks, block{order: strings.TrimSpace(e.lines[i]), lines: e.lines[next : i+1]})
		}
		next = i + 1
	}
	tail := e.lines[next:]
	if len(e.file.Entries) == 0 {
		head = tail
		tail = nil
	}
	for _, lines := range e.added {
		for _, line := range lines {
			blocks = append(blocks, block{order: line, lines: []string{line}})
		}
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return strings.Compare(a.order, b.order) })
	var text strings.Builder
	for _, b := range slices.Concat([]block{{lines: head}}, blocks, []block{{lines: tail}}) {
		for _, line := range b.lines {
			text.WriteString(line)
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// headLength tells the file's heading from a comment on its first key by the
// blank line between them.
func headLength(lines []string) int {
	for i, line := range slices.Backward(lines) {
		if strings.TrimSpace(line) == "" {
			return i + 1
		}
	}
	return len(lines)
}
