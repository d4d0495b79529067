package bmc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

// A store keeps one text for each BMC address, in a file that processes share.
type store struct {
	// path is the file. Without one the store is kept in memory.
	path string
	// kind says in the file what it holds.
	kind     string
	writable bool

	// writing is held during a write. The next write saves all that was put meanwhile.
	writing sync.Mutex
	// extended is the file as this store last extended it. It is guarded by writing.
	extended statefile.Stamp
	// hasAddedLines says that the file is yet to be tidied. It is guarded by writing.
	hasAddedLines bool

	mu sync.Mutex
	// saved is what the file held. It is nil until the file has been read.
	saved map[string]string
	// loaded is the file from which reload took saved. It spares reading that file again.
	loaded statefile.Stamp
	// unsaved is what was put, and is not in the file yet.
	unsaved map[string]string
}

func newStore(path, kind string, readOnly bool) *store {
	return &store{path: path, kind: kind, writable: path != "" && !readOnly, unsaved: map[string]string{}}
}

// get returns the value of key, or "". It reads the file only the first time.
func (s *store) get(key string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.saved == nil {
		if err := s.reloadLocked(); err != nil {
			return "", err
		}
	}
	if value, ok := s.unsaved[key]; ok {
		return value, nil
	}
	return s.saved[key], nil
}

// getAfresh is get from the file as it is now.
func (s *store) getAfresh(key string) (string, error) {
	if err := s.reload(); err != nil {
		return "", err
	}
	return s.get(key)
}

// reload reads the file again if it has changed. A missing file is an empty one.
func (s *store) reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reloadLocked()
}

func (s *store) reloadLocked() error {
	if s.path == "" {
		return nil
	}
	stamp := statefile.StampOf(s.path)
	if stamp.Matches(s.loaded) {
		return nil
	}
	text, err := textfile.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	saved, err := s.parse([]byte(text))
	if err != nil {
		return err
	}
	s.saved = saved
	s.loaded = stamp
	return nil
}

// setSavedLocked takes entries that were read under the file's lock.
func (s *store) setSavedLocked(saved map[string]string) {
	s.saved = saved
	s.loaded = statefile.Stamp{}
}

// markSavedLocked notes that the entries are no longer unsaved.
func (s *store) markSavedLocked(entries map[string]string) {
	maps.DeleteFunc(s.unsaved, func(key, value string) bool { return entries[key] == value })
}

// put notes a value for the next save. With replaceStored, an empty value drops the key.
func (s *store) put(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved[key] = value
}

// confirm is told that a BMC has shown the value. Only the team's pins have a use for that.
func (*store) confirm(_, _ string) {}

// place says in a preview where the store is.
func (s *store) place() string { return cmp.Or(s.path, "memory") }

// A conflictRule says what becomes of a value that another process has stored meanwhile.
type conflictRule int

const (
	keepStored conflictRule = iota
	replaceStored
)

// save writes all that was put. What cannot be written stays in memory.
func (s *store) save(ctx context.Context, rule conflictRule) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.write(ctx, s.copyUnsaved(), rule)
}

// saveKey is save with keepStored, but writes nothing if another goroutine has saved key already.
// It may leave the file in need of tidy.
func (s *store) saveKey(ctx context.Context, key string) error {
	if !s.writable {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	entries := s.copyUnsaved()
	if _, isUnsaved := entries[key]; !isUnsaved {
		return nil
	}
	if s.isLarge() {
		err := s.extend(ctx, entries)
		if !errors.Is(err, errNotExtensible) {
			return err
		}
	}
	return s.write(ctx, entries, keepStored)
}

func (s *store) copyUnsaved() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.unsaved)
}

// write adds entries to the file, after which they are no longer unsaved. The caller holds writing.
func (s *store) write(ctx context.Context, entries map[string]string, rule conflictRule) error {
	if !s.writable || len(entries) == 0 {
		return nil
	}
	saved, err := s.editFile(ctx, func(stored map[string]string) {
		for key, value := range entries {
			if rule == replaceStored || stored[key] == "" {
				stored[key] = value
			}
			if stored[key] == "" {
				delete(stored, key)
			}
		}
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setSavedLocked(saved)
	s.markSavedLocked(entries)
	return nil
}

// remove drops keys, and returns the values that they had.
func (s *store) remove(ctx context.Context, keys []string) (map[string]string, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	removed := map[string]string{}
	dropKeys := func(entries map[string]string) {
		for _, key := range keys {
			if value, ok := entries[key]; ok {
				removed[key] = value
				delete(entries, key)
			}
		}
	}
	s.mu.Lock()
	dropKeys(s.unsaved)
	s.mu.Unlock()
	if !s.writable {
		return removed, nil
	}

	saved, err := s.editFile(ctx, dropKeys)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setSavedLocked(saved)
	return removed, nil
}

// editFile lets edit change the entries of the file, under its lock, and returns the new entries.
// The caller holds writing.
func (s *store) editFile(ctx context.Context, edit func(map[string]string)) (map[string]string, error) {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return nil, err
	}
	file := storeFile{Version: storeVersion, Kind: s.kind}
	err := statefile.Update(ctx, s.path, 0o600, func(old []byte) ([]byte, error) {
		entries, err := s.parse(old)
		if err != nil {
			return nil, err
		}
		edit(entries)
		file.BMCs = entries
		data, err := json.MarshalIndent(file, "", "  ")
		return append(data, '\n'), err
	})
	if err != nil {
		return nil, err
	}
	s.extended = statefile.Stamp{}
	s.hasAddedLines = false
	return file.BMCs, nil
}
