package bmc

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/statefile"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

const storeVersion = 1

// A store keeps one text for each BMC address, in a file that processes share.
type store struct {
	// path is the file. Without one the store is kept in memory.
	path string
	// kind says in the file what it holds.
	kind     string
	writable bool

	// writing is held during a write. The next write saves all that was put meanwhile.
	writing sync.Mutex

	mu sync.Mutex
	// saved is what the file held. It is nil until the file has been read.
	saved map[string]string
	// unsaved is what was put, and is not in the file yet.
	unsaved map[string]string
}

// storeFile is the stored format.
type storeFile struct {
	Version int               `json:"version"`
	Kind    string            `json:"kind"`
	BMCs    map[string]string `json:"bmcs"`
}

func newStore(path, kind string, readOnly bool) *store {
	return &store{path: path, kind: kind, writable: path != "" && !readOnly, unsaved: map[string]string{}}
}

// parse returns the entries in a file's bytes. The map is not nil unless there is an error.
func (s *store) parse(data []byte) (map[string]string, error) {
	text := strings.TrimSpace(textfile.Clean(string(data)))
	if text == "" {
		return map[string]string{}, nil
	}
	var file storeFile
	// The version is decoded even if a later format has other types in the rest.
	err := json.Unmarshal([]byte(text), &file)
	switch {
	case file.Version > storeVersion:
		return nil, fault.Errorf(fault.Usage,
			"%s has version %d, and this clusterctl knows only version %d; use the newer one that wrote it",
			s.path, file.Version, storeVersion)
	case err != nil:
		return nil, fault.Errorf(fault.Usage, "%s is damaged: %w; mend it, or remove it to start afresh", s.path, err)
	case file.Version != storeVersion || file.Kind != s.kind:
		return nil, fault.Errorf(fault.Usage, "%s does not hold BMC %s; name another file", s.path, s.kind)
	case file.BMCs == nil:
		return map[string]string{}, nil
	default:
		return file.BMCs, nil
	}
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

// reload reads the file again. A missing file is an empty one.
func (s *store) reload() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reloadLocked()
}

func (s *store) reloadLocked() error {
	if s.path == "" {
		return nil
	}
	text, err := textfile.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.saved, err = s.parse([]byte(text))
	return err
}

// put notes a value for the next save.
func (s *store) put(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved[key] = value
}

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
func (s *store) saveKey(ctx context.Context, key string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	entries := s.copyUnsaved()
	if _, isUnsaved := entries[key]; !isUnsaved {
		return nil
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
		}
	})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = saved
	maps.DeleteFunc(s.unsaved, func(key, value string) bool { return entries[key] == value })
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
	s.saved = saved
	return removed, nil
}

// editFile lets edit change the entries of the file, under its lock, and returns the new entries.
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
	return file.BMCs, err
}
