// Package knownhosts reads OpenSSH's known hosts files and judges host keys as
// OpenSSH does. The package of x/crypto differs on ports, certificates, letter
// case and damaged lines, and searches every line for every host.
package knownhosts

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A Marker stands before the hosts of a line.
type Marker string

// The markers.
const (
	Plain     Marker = ""
	Authority Marker = "@cert-authority"
	Revoked   Marker = "@revoked"
)

// An Entry is one line with a key.
type Entry struct {
	Line   int // from 1
	Marker Marker
	Hosts  []string // patterns in lower case; nil if hashed
	Type   string
	Key    []byte // in wire format

	salt, hash []byte
}

// A File is a parsed known hosts file.
type File struct {
	Entries []Entry
	// Damaged are the numbers of the lines that are neither a key nor a comment.
	Damaged []int

	byName   map[string][]int
	searched []int // hashed names and patterns
}

// Parse reads text, which has plain newlines.
func Parse(text string) *File {
	f := &File{byName: map[string][]int{}}
	number := 0
	for line := range strings.Lines(text) {
		number++
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		e, ok := parseEntry(fields)
		if !ok {
			f.Damaged = append(f.Damaged, number)
			continue
		}
		e.Line = number
		if e.Hosts == nil || slices.ContainsFunc(e.Hosts, func(host string) bool { return strings.ContainsAny(host, "*?!") }) {
			f.searched = append(f.searched, len(f.Entries))
		} else {
			for _, host := range e.Hosts {
				f.byName[host] = append(f.byName[host], len(f.Entries))
			}
		}
		f.Entries = append(f.Entries, e)
	}
	return f
}

func parseEntry(fields []string) (e Entry, ok bool) {
	if fields[0][0] == '@' {
		e.Marker, fields = Marker(fields[0]), fields[1:]
	}
	if len(fields) < 3 || e.Marker != Plain && e.Marker != Authority && e.Marker != Revoked {
		return e, false
	}
	var err error
	if e.Key, err = base64.StdEncoding.DecodeString(fields[2]); err != nil {
		return e, false
	}
	key, err := ssh.ParsePublicKey(e.Key)
	if e.Type = fields[1]; err != nil || key.Type() != e.Type {
		return e, false
	}
	hashed, isHashed := strings.CutPrefix(fields[0], "|1|")
	if !isHashed {
		e.Hosts = strings.Split(strings.ToLower(fields[0]), ",")
		return e, true
	}
	salt, hash, _ := strings.Cut(hashed, "|")
	e.salt, _ = base64.StdEncoding.DecodeString(salt) // the lengths tell
	e.hash, _ = base64.StdEncoding.DecodeString(hash)
	return e, len(e.salt) == sha1.Size && len(e.hash) == sha1.Size
}

// Find returns the entries that apply to a name such as host or [host]:port.
func (f *File) Find(name string) []Entry {
	name = strings.ToLower(name)
	var found []Entry
	for _, i := range f.byName[name] {
		found = append(found, f.Entries[i])
	}
	for _, i := range f.searched {
		if e := &f.Entries[i]; route.Matches(e.Hosts, name) || e.salt != nil && hashName(e.salt, name) == [sha1.Size]byte(e.hash) {
			found = append(found, *e)
		}
	}
	return found
}

// hashName is HMAC-SHA1 without the allocations of package hmac, which would be
// most of the cost of searching a large file.
func hashName(salt []byte, name string) [sha1.Size]byte {
	var inner [sha1.BlockSize + 280]byte
	var outer [sha1.BlockSize + sha1.Size]byte
	copy(inner[:], salt)
	for i := range sha1.BlockSize {
		inner[i], outer[i] = inner[i]^0x36, inner[i]^0x5c
	}
	sum := sha1.Sum(append(inner[:sha1.BlockSize], name...))
	copy(outer[sha1.BlockSize:], sum[:])
	return sha1.Sum(outer[:])
}

func has(entries []Entry, marker Marker, key ssh.PublicKey) bool {
	wire := key.Marshal()
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Marker == marker && bytes.Equal(e.Key, wire) })
}
