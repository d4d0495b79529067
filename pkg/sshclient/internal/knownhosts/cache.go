package knownhosts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A Cache parses each file once, and again when it has changed.
type Cache struct {
	warn func(string)

	mu     sync.Mutex
	files  map[string]cached
	hashes hashedNames
}

// NewCache returns a cache that tells warn of damaged lines. With a place for the memo,
// which must be in a private directory, searches among hashed lines outlast the run.
func NewCache(warn func(string), memo MemoPlace) *Cache {
	return &Cache{warn: warn, hashes: hashedNames{memo: memo}}
}

// cached is a parsed file, with what identifies the version that was read.
type cached struct {
	*File
	info fs.FileInfo
}

// Unchanged reports whether a file is as it was. For a file that was not seen, old is nil.
func Unchanged(old, now fs.FileInfo) bool {
	return old != nil && os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size()
}

// Load returns the file, which is empty if there is none.
func (c *Cache) Load(path string) (*File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{}, nil
	}
	if err != nil {
		return nil, fault.Wrap(fault.Usage, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old, ok := c.files[path]
	if Unchanged(old.info, info) {
		return old.File, nil
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := parse(text, &c.hashes)
	if !ok || !slices.Equal(f.Damaged, old.Damaged) {
		c.warnOf(path, f.Damaged)
	}
	if c.files == nil {
		c.files = map[string]cached{}
	}
	c.files[path] = cached{File: f, info: info}
	return f, nil
}

// warnOf reports damaged lines: the first few singly, and the rest in one message.
func (c *Cache) warnOf(path string, damaged []int) {
	const (
		maxSingly = 10
		maxListed = 1000
	)
	for _, line := range damaged[:min(len(damaged), maxSingly)] {
		c.warn(fmt.Sprintf("%s:%d: this line is damaged and counts for nothing; mend or remove it", path, line))
	}
	if len(damaged) > maxSingly {
		rest := damaged[maxSingly:min(len(damaged), maxListed)]
		numbers := strings.Trim(fmt.Sprint(rest), "[]")
		c.warn(fmt.Sprintf("%s has %d damaged lines in all; the next are %s", path, len(damaged), numbers))
	}
}
