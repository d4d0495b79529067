package knownhosts

import (
	"crypto/hmac"
	"crypto/sha1"
	"slices"
	"sync"
	"sync/atomic"
)

// A hashedName stands in place of the hosts of a line.
type hashedName struct {
	digest
	claimed atomic.Bool // its name has been found, so searches for other names skip it
	inUse   bool        // a file of this run has it, and not only the memo
}

// A digest is a hashed name as a line has it.
type digest struct {
	salt [sha1.Size]byte
	hash [sha1.Size]byte
}

// hashedNames are all hashed names that have been read, from any version of any file.
// Each has a salt of its own, so a search for a host costs an HMAC for each. That is paid
// once for a host, and not for the hashed names that are claimed by then.
// The zero value is empty.
type hashedNames struct {
	memo  MemoPlace
	spent atomic.Int64 // the HMACs that searches have cost since the last Save

	mu       sync.Mutex
	all      []*hashedName // only ever grows
	byDigest map[digest]*hashedName
	searches map[nameKey]*search
}

// A search is the state of the search for one host's name.
type search struct {
	mu    sync.Mutex
	next  int // the index in hashedNames.all of the first that has not been tried
	found []*hashedName
}

// intern returns the one hashedName for a digest. The first call reads the memo.
func (h *hashedNames) intern(d digest) *hashedName {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byDigest == nil {
		h.byDigest = map[digest]*hashedName{}
		h.searches = map[nameKey]*search{}
		h.recall()
	}
	if h.byDigest[d] == nil {
		h.add(d)
	}
	h.byDigest[d].inUse = true
	return h.byDigest[d]
}

func (h *hashedNames) add(d digest) {
	name := &hashedName{digest: d}
	h.all = append(h.all, name)
	h.byDigest[d] = name
}

// searchFor returns the search for a name, and all hashed names. It must not be called before intern.
func (h *hashedNames) searchFor(name string) (*search, []*hashedName) {
	key := keyOf(name)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.searches[key] == nil {
		h.searches[key] = &search{}
	}
	return h.searches[key], h.all
}

// find returns the hashed forms of a name.
func (h *hashedNames) find(name string) []*hashedName {
	s, all := h.searchFor(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next < len(all) {
		h.spent.Add(s.claim(name, all[s.next:]))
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

// claim tries the candidates that are not claimed yet, and claims those that stand for the name.
func (s *search) claim(name string, candidates []*hashedName) (tried int64) {
	for _, c := range candidates {
		if c.claimed.Load() {
			continue
		}
		tried++
		if hashName(c.salt[:], name) == c.hash {
			c.claimed.Store(true)
			s.found = append(s.found, c)
		}
	}
	return tried
}

// hashName returns what a hashed line with this salt has for the name.
func hashName(salt []byte, name string) [sha1.Size]byte {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return [sha1.Size]byte(mac.Sum(nil))
}
