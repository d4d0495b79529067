package knownhosts

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/gob"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
)

// worthKeeping is the number of HMACs from which a run saves its searches.
const worthKeeping = 50_000

// A MemoPlace is the entry of a cache that keeps searches among hashed lines from run to
// run. The zero value keeps none.
type MemoPlace struct {
	Dir cache.Dir
	// KnownHostsFile is that of the site, since each site has a memo of its own.
	KnownHostsFile string
}

func (p MemoPlace) key() cache.Key {
	return cache.Key{Slot: "hashed hosts " + p.KnownHostsFile, Input: []byte("memo 1")}
}

// A memo is the searches of earlier runs. It names no host, since the point of
// hashing is that nobody can read the names off.
type memo struct {
	Digests  []byte // salt and hash of each line, in the order in which they were searched
	Searches []pastSearch
}

// A pastSearch is a search as the memo has it. Its numbers count the digests of the memo.
type pastSearch struct {
	Name  nameKey
	Next  int
	Found []int
}

// A nameKey is the digest by which a host's search is found.
type nameKey = [sha256.Size]byte

func keyOf(name string) nameKey { return sha256.Sum256([]byte(name)) }

// recall takes over the memo, unless it is missing or damaged.
func (h *hashedNames) recall() {
	data, found := h.memo.Dir.Get(h.memo.key())
	if !found {
		return
	}
	var m memo
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&m); err != nil {
		return
	}
	for rest := m.Digests; len(rest) > 0; rest = rest[2*sha1.Size:] {
		h.add(digest{salt: [sha1.Size]byte(rest), hash: [sha1.Size]byte(rest[sha1.Size:])})
	}
	for _, past := range m.Searches {
		s := &search{next: past.Next}
		for _, i := range past.Found {
			h.all[i].claimed.Store(true)
			s.found = append(s.found, h.all[i])
		}
		h.searches[past.Name] = s
	}
}

// Save keeps this run's searches among hashed lines for the next run, if they took
// long enough to matter.
func (c *Cache) Save() {
	h := &c.hashes
	if h.memo.Dir.Path == "" {
		return
	}
	spent := h.spent.Swap(0)
	if spent < worthKeeping {
		return
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(h.toMemo()); err == nil {
		h.memo.Dir.Put(h.memo.key(), data.Bytes())
	}
}

// toMemo returns the searches. It leaves out the hashed names that no file of this run had.
func (h *hashedNames) toMemo() memo {
	h.mu.Lock()
	defer h.mu.Unlock()
	var m memo
	places := map[*hashedName]int{}         // the index in the memo
	keptBefore := make([]int, len(h.all)+1) // how many names the memo keeps of the first i
	for i, name := range h.all {
		if name.inUse {
			places[name] = len(places)
			m.Digests = append(m.Digests, name.salt[:]...)
			m.Digests = append(m.Digests, name.hash[:]...)
		}
		keptBefore[i+1] = len(places)
	}
	for key, s := range h.searches {
		s.mu.Lock()
		past := pastSearch{Name: key, Next: keptBefore[s.next]}
		for _, name := range s.found {
			if place, kept := places[name]; kept {
				past.Found = append(past.Found, place)
			}
		}
		s.mu.Unlock()
		m.Searches = append(m.Searches, past)
	}
	return m
}
