package knownhosts

import (
	"crypto/sha1"
	"slices"
	"sync"
	"sync/atomic"
)

// A hashedName stands in place of the hosts of a line.
type hashedName struct {
	digest
	claimed atomic.Bool // its name has been found, so it can be no other
}

type digest struct{ salt, hash [sha1.Size]byte }

// hashedNames are all that have been read, from any version of any file. Each has
// a salt of its own, so a name costs an HMAC for each. That is paid once, and not
// for those whose name is known by then. The zero value is empty.
type hashedNames struct {
	mu       sync.Mutex
	all      []*hashedName // only ever grows
	byDigest map[digest]*hashedName
	searches map[string]*search
}

// A search is how far one name has been looked for.
type search struct {
	mu    sync.Mutex
	next  int
	found []*hashedName
}

func (h *hashedNames) intern(d digest) *hashedName {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byDigest == nil {
		h.byDigest, h.searches = map[digest]*hashedName{}, map[string]*search{}
	}
	name := h.byDigest[d]
	if name == nil {
		name = &hashedName{digest: d}
		h.all, h.byDigest[d] = append(h.all, name), name
	}
	return name
}

// searchFor must not be called while there are no names.
func (h *hashedNames) searchFor(name string) (*search, []*hashedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.searches[name] == nil {
		h.searches[name] = &search{}
	}
	return h.searches[name], h.all
}

// find returns the hashed forms of a name.
func (h *hashedNames) find(name string) []*hashedName {
	s, all := h.searchFor(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next < len(all) {
		s.claim(name, all[s.next:])
		s.next = len(all)
	}
	return slices.Clone(s.found)
}

// try looks for a name among a few likely candidates.
func (h *hashedNames) try(name string, candidates []*hashedName) {
	s, _ := h.searchFor(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claim(name, candidates)
}

func (s *search) claim(name string, candidates []*hashedName) {
	for _, c := range candidates {
		if !c.claimed.Load() && hashName(c.salt[:], name) == c.hash {
			c.claimed.Store(true)
			s.found = append(s.found, c)
		}
	}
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
