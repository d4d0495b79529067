// Package knownhosts reads OpenSSH's known hosts files and judges host keys as
// OpenSSH does. It is used in place of the package in x/crypto, which differs on ports,
// certificates, letter case and damaged lines, and searches every line for every host.
package knownhosts

import (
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

	digest digest // the hashed name, if Hosts is nil
}

// A File is a parsed known hosts file.
type File struct {
	Entries []Entry
	// Damaged are the numbers of the lines that are neither a key nor a comment.
	Damaged []int

	// These three hold indexes into Entries.
	byName   map[string][]int
	patterns []int
	byHash   map[*hashedName][]int

	hashesByKey map[string][]*hashedName // by the key in wire format
	hashes      *hashedNames             // shared with the other files of the cache
}

// parse reads text, which has plain newlines.
func parse(text string, hashes *hashedNames) *File {
	f := &File{
		byName:      map[string][]int{},
		byHash:      map[*hashedName][]int{},
		hashesByKey: map[string][]*hashedName{},
		hashes:      hashes,
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		fields := fieldsOf(line)
		if len(fields) == 0 || fields[0][0] == '#' {
			continue
		}
		e, ok := parseEntry(fields)
		if !ok {
			f.Damaged = append(f.Damaged, number)
			continue
		}
		e.Line = number
		f.add(e)
	}
	return f
}

// add appends an entry, and notes it in the index that its hosts call for.
func (f *File) add(e Entry) {
	index := len(f.Entries)
	f.Entries = append(f.Entries, e)
	switch {
	case e.Hosts == nil:
		name := f.hashes.intern(e.digest)
		f.byHash[name] = append(f.byHash[name], index)
		f.hashesByKey[string(e.Key)] = append(f.hashesByKey[string(e.Key)], name)
	case slices.ContainsFunc(e.Hosts, route.IsPattern):
		f.patterns = append(f.patterns, index)
	default:
		for _, host := range e.Hosts {
			f.byName[host] = append(f.byName[host], index)
		}
	}
}

// fieldsOf splits a line where OpenSSH does, which is not at a no-break space.
func fieldsOf(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
}

// parseEntry reads the fields [MARKER] HOSTS TYPE KEY. It reports false for a damaged line.
func parseEntry(fields []string) (Entry, bool) {
	var e Entry
	if fields[0][0] == '@' {
		e.Marker = Marker(fields[0])
		fields = fields[1:]
	}
	knownMarker := e.Marker == Plain || e.Marker == Authority || e.Marker == Revoked
	if len(fields) < 3 || !knownMarker {
		return e, false
	}
	e.Type = fields[1]
	var err error
	e.Key, err = base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return e, false
	}
	key, err := ssh.ParsePublicKey(e.Key)
	if err != nil || key.Type() != e.Type {
		return e, false
	}
	hashed, isHashed := strings.CutPrefix(fields[0], "|1|")
	if !isHashed {
		e.Hosts = strings.Split(strings.ToLower(fields[0]), ",")
		return e, true
	}
	var ok bool
	e.digest, ok = parseDigest(hashed)
	return e, ok
}

// parseDigest reads the SALT|HASH of a hashed name.
func parseDigest(text string) (d digest, ok bool) {
	saltText, hashText, _ := strings.Cut(text, "|")
	salt, _ := base64.StdEncoding.DecodeString(saltText) // a mistake shows in the length
	hash, _ := base64.StdEncoding.DecodeString(hashText)
	copy(d.salt[:], salt)
	copy(d.hash[:], hash)
	return d, len(salt) == sha1.Size && len(hash) == sha1.Size
}

// Find returns the entries that apply to a name such as host or [host]:port.
func (f *File) Find(name string) []Entry {
	name = strings.ToLower(name)
	indexes := slices.Clone(f.byName[name])
	for _, i := range f.patterns {
		if route.Matches(f.Entries[i].Hosts, name) {
			indexes = append(indexes, i)
		}
	}
	if len(f.byHash) > 0 {
		for _, hashed := range f.hashes.find(name) {
			indexes = append(indexes, f.byHash[hashed]...)
		}
	}
	slices.Sort(indexes)
	var found []Entry
	for _, i := range slices.Compact(indexes) {
		found = append(found, f.Entries[i])
	}
	return found
}

// Expect says that the host of this name has shown this key. Hashed lines with the key are
// likely to be that host's. If they are, no search for another name need try them.
func (f *File) Expect(name string, key []byte) {
	const few = 4 // a key on more lines is shared by many hosts, and tells nothing
	likely := f.hashesByKey[string(key)]
	if len(likely) > 0 && len(likely) <= few {
		f.hashes.try(strings.ToLower(name), likely)
	}
}
