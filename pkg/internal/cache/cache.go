// Package cache keeps on disk what is slow to work out or to fetch.
//
// A cache can only make a command slower. An entry that is missing, damaged, too old or
// made from other input is a miss, and one that cannot be written is left out.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// An entry's file holds a checksum of the rest, the digest of its key, the time of
// writing, and the data. The digest covers the version, so any other version is a miss.
const (
	version = 1

	digestOffset = crc32.Size
	timeOffset   = digestOffset + sha256.Size
	dataOffset   = timeOffset + 8
)

// A Dir is a private directory of entries. The zero Dir keeps nothing.
type Dir struct {
	Path string
	// ReadOnly serves what is there, and stores nothing new.
	ReadOnly bool
}

// A Key names an entry, and says when it is valid.
type Key struct {
	// Slot chooses the file. A new entry replaces the one that had its slot, so the
	// directory does not grow as the input changes.
	Slot string
	// Input identifies what the data was made from, such as the digest of a file.
	Input []byte
	// ThisBuild is for data that only this very build of the program may trust.
	ThisBuild bool
	// MaxAge is how long the entry serves. Zero is for ever.
	MaxAge time.Duration
}

// Get returns the data that was put under the key.
func (d Dir) Get(key Key) (data []byte, found bool) {
	if d.Path == "" {
		return nil, false
	}
	entry, err := os.ReadFile(d.file(key))
	if err != nil || len(entry) < dataOffset {
		return nil, false
	}
	if binary.BigEndian.Uint32(entry) != crc32.ChecksumIEEE(entry[digestOffset:]) {
		return nil, false
	}
	if !bytes.Equal(entry[digestOffset:timeOffset], key.digest()) {
		return nil, false
	}
	written := time.Unix(0, int64(binary.BigEndian.Uint64(entry[timeOffset:])))
	age := time.Since(written)
	if key.MaxAge > 0 && (age < 0 || age >= key.MaxAge) {
		return nil, false
	}
	return entry[dataOffset:], true
}

// Put stores data under the key, if it can.
func (d Dir) Put(key Key, data []byte) {
	if d.Path == "" || d.ReadOnly || statefile.MakeDir(d.Path) != nil {
		return
	}
	now := binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixNano()))
	entry := slices.Concat(make([]byte, crc32.Size), key.digest(), now, data)
	binary.BigEndian.PutUint32(entry, crc32.ChecksumIEEE(entry[digestOffset:]))
	_ = statefile.Replace(d.file(key), entry, 0o600) // without it the next run is only slower
}

// Fetch returns the data under the key. On a miss it calls fetch, and stores the result
// unless that fails.
func (d Dir) Fetch(key Key, fetch func() ([]byte, error)) ([]byte, error) {
	if data, found := d.Get(key); found {
		return data, nil
	}
	data, err := fetch()
	if err == nil {
		d.Put(key, data)
	}
	return data, err
}

func (d Dir) file(key Key) string {
	return filepath.Join(d.Path, fmt.Sprintf("%.16x", sha256.Sum256([]byte(key.Slot))))
}

func (k Key) digest() []byte {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q", version, k.Slot, k.Input)
	if k.ThisBuild {
		fmt.Fprint(hash, build())
	}
	return hash.Sum(nil)
}

// build tells one build of the program from another, also if it has no version.
var build = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Sprint(os.Getpid()) // no other run will match
	}
	versions, _ := debug.ReadBuildInfo()
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano(), versions)
})
