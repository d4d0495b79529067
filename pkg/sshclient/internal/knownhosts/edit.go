package knownhosts

import (
	"bytes"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"
)

// A Key is a host's key as a line has it.
type Key struct {
	Type    string
	Wire    []byte
	Comment string
	Hashed  bool // the host's name is hashed
	Short   bool // the line also has the name without its domain
}

// An Edit is a file that is being rewritten.
type Edit struct {
	file      *File
	lines     []string
	allHashed bool                // the file has keys, and hashes the names of all
	gone      map[int]string      // the hosts of removed lines, by index
	added     map[string][]string // the new lines, by name
}

// NewEdit starts an edit of text, which has plain newlines.
func (c *Cache) NewEdit(text string) *Edit {
	e := &Edit{file: parse(text, &c.hashes), gone: map[int]string{}, added: map[string][]string{}}
	for line := range strings.Lines(text) {
		e.lines = append(e.lines, strings.TrimSuffix(line, "\n"))
	}
	e.allHashed = e.file.hashesAllNames()
	return e
}

// hashesAllNames reports whether the file has plain keys, and all of them are under hashed names.
func (f *File) hashesAllNames() bool {
	hasKeys := false
	for _, entry := range f.Entries {
		if entry.Marker != Plain {
			continue
		}
		if entry.Hosts != nil {
			return false
		}
		hasKeys = true
	}
	return hasKeys
}

// Own returns the entries that the file has under just this name. It leaves out
// entries that apply through a pattern, and entries with a marker.
func (f *File) Own(name string) []Entry {
	return slices.DeleteFunc(f.Find(name), func(e Entry) bool {
		byPattern := e.Hosts != nil && !slices.Contains(e.Hosts, strings.ToLower(name))
		return byPattern || e.Marker != Plain
	})
}

// KeyOf returns the entry as a key of one of its hosts, without its comment.
func (e Entry) KeyOf(name string) Key {
	name = strings.ToLower(name)
	short := shortName(name) != name && slices.Contains(e.Hosts, shortName(name))
	return Key{Type: e.Type, Wire: e.Key, Hashed: e.Hosts == nil, Short: short}
}

// Replace makes keys the name's own, and returns the keys that it took away. A line
// whose key stays is left alone. New lines are hashed if the name's old lines were.
// For a new name they are hashed if all other names are, or if the key says so.
func (e *Edit) Replace(name string, keys []Key) (removed []Key) {
	name = strings.ToLower(name)
	own := e.file.Own(name)
	for _, entry := range own {
		stays := slices.ContainsFunc(keys, func(k Key) bool { return bytes.Equal(k.Wire, entry.Key) })
		if !stays {
			key := entry.KeyOf(name)
			key.Comment = e.remove(entry, name)
			removed = append(removed, key)
		}
	}
	e.added[name] = nil
	for _, key := range keys {
		onFile := slices.ContainsFunc(own, func(entry Entry) bool { return bytes.Equal(entry.Key, key.Wire) })
		if onFile {
			continue
		}
		if len(own) > 0 {
			key.Hashed = own[0].Hosts == nil
		} else if e.allHashed {
			key.Hashed = true
		}
		e.added[name] = append(e.added[name], key.inPlaceOf(removed).Line(name))
	}
	return removed
}

// inPlaceOf returns the key with what the removed keys had: the short name, and the
// comment of the first key of the same type.
func (k Key) inPlaceOf(removed []Key) Key {
	i := slices.IndexFunc(removed, func(old Key) bool { return old.Type == k.Type })
	if i >= 0 && k.Comment == "" {
		k.Comment = removed[i].Comment
	}
	if slices.ContainsFunc(removed, func(old Key) bool { return old.Short }) {
		k.Short = true
	}
	return k
}

// shortName returns a name without its domain.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil || strings.HasPrefix(name, "[") {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

// remove takes the name out of a line. The short form of the name goes too, since the old key
// would still be trusted under it. If no host is left, remove returns the line's comment.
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

// canLead reports whether a line can start with this host. It cannot start with what
// names no host, such as the empty text after a stray comma.
func canLead(host string) bool { return host != "" && !strings.ContainsAny(host[:1], "#@|") }

// A block is the line of a key with the comments and damaged lines above it.
type block struct {
	order string // what the blocks are sorted by
	lines []string
}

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
	head, blocks, tail := e.split()
	for _, lines := range e.added {
		for _, line := range lines {
			blocks = append(blocks, block{order: line, lines: []string{line}})
		}
	}
	slices.SortStableFunc(blocks, func(a, b block) int { return strings.Compare(a.order, b.order) })

	var text strings.Builder
	writeLines(&text, head)
	for _, b := range blocks {
		writeLines(&text, b.lines)
	}
	writeLines(&text, tail)
	return text.String()
}

// split divides the old lines into the file's heading, a block for each key, and what
// follows the last key. The block of a removed key keeps only the lines above it.
func (e *Edit) split() (head []string, blocks []block, tail []string) {
	entries := e.file.Entries
	if len(entries) == 0 {
		return e.lines, nil, nil
	}
	start := headLength(e.lines[:entries[0].Line-1])
	head = e.lines[:start]
	for _, entry := range entries {
		i := entry.Line - 1
		if hosts, gone := e.gone[i]; gone {
			blocks = append(blocks, block{order: hosts, lines: e.lines[start:i]})
		} else {
			blocks = append(blocks, block{order: strings.TrimSpace(e.lines[i]), lines: e.lines[start : i+1]})
		}
		start = i + 1
	}
	return head, blocks, e.lines[start:]
}

// headLength returns how many of the lines before the first key are the file's heading.
// A blank line separates the heading from a comment on that key.
func headLength(lines []string) int {
	for i, line := range slices.Backward(lines) {
		if strings.TrimSpace(line) == "" {
			return i + 1
		}
	}
	return len(lines)
}

func writeLines(text *strings.Builder, lines []string) {
	for _, line := range lines {
		text.WriteString(line)
		text.WriteByte('\n')
	}
}
