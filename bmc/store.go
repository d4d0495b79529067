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
	path, kind string // no path keeps it in memory
	writable   bool

	writing sync.Mutex // held over a write, which takes along all that wait
	mu      sync.Mutex
	saved   map[string]string // nil until read
	unsaved map[string]string
}

type storeFile struct {
	Version int               `json:"version"`
	Kind    string            `json:"kind"`
	BMCs    map[string]string `json:"bmcs"`
}

func newStore(path, kind string, readOnly bool) *store {
	return &store{path: path, kind: kind, writable: path != "" && !readOnly, unsaved: map[string]string{}}
}

func (s *store) parse(data []byte) (map[string]string, error) {
	text := strings.TrimSpace(textfile.Clean(string(data)))
	if text == "" {
		return map[string]string{}, nil
	}
	var file storeFile
	// The version is decoded even if a later format has other types in the rest.
	switch err := json.Unmarshal([]byte(text), &file); {
	case file.Version > storeVersion:
		return nil, fault.Errorf(fault.Usage, "%s has version %d, and this clusterctl knows only version %d; use the newer one that wrote it",
			s.path, file.Version, storeVersion)
	case err != nil:
		return nil, fault.Errorf(fault.Usage, "%s is damaged: %w; mend it, or remove it to start afresh", s.path, err)
	case file.Version != storeVersion || file.Kind != s.kind:
		return nil, fault.Errorf(fault.Usage, "%s does not hold BMC %s; name another file", s.path, s.kind)
	case file.BMCs == nil:
		return map[string]string{}, nil
	}
	return file.BMCs, nil
}

// get returns what is known of key, from the file as it is now if fresh is set.
func (s *store) get(key string, fresh bool) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.path != "" && (s.saved == nil || fresh) {
		text, err := textfile.ReadFile(s.path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if s.saved, err = s.parse([]byte(text)); err != nil {
			return "", err
		}
	}
	if value, ok := s.unsaved[key]; ok {
		return value, nil
	}
	return s.saved[key], nil
}

// put notes a value for the next save.
func (s *store) put(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved[key] = value
}

// save writes what was put, if key is among it or empty. Unless replace is set,
// what another process wrote meanwhile stays. What cannot be written stays in memory.
func (s *store) save(ctx context.Context, key string, replace bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	batch := maps.Clone(s.unsaved)
	s.mu.Unlock()
	if _, waits := batch[key]; !s.writable || len(batch) == 0 || key != "" && !waits {
		return nil
	}
	return s.update(ctx, batch, func(saved map[string]string) {
		for key, value := range batch {
			if replace || saved[key] == "" {
				saved[key] = value
			}
		}
	})
}

// remove drops keys, and returns the values they had.
func (s *store) remove(ctx context.Context, keys []string) (map[string]string, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	removed := map[string]string{}
	drop := func(from map[string]string) {
		for _, key := range keys {
			if value, ok := from[key]; ok {
				removed[key] = value
				delete(from, key)
			}
		}
	}
	s.mu.Lock()
	drop(s.unsaved)
	s.mu.Unlock()
	if !s.writable {
		return removed, nil
	}
	return removed, s.update(ctx, nil, drop)
}

// update edits the file, after which those of written are no longer unsaved.
func (s *store) update(ctx context.Context, written map[string]string, edit func(map[string]string)) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	file := storeFile{Version: storeVersion, Kind: s.kind}
	err := statefile.Update(ctx, s.path, 0o600, func(old []byte) (_ []byte, err error) {
		if file.BMCs, err = s.parse(old); err != nil {
			return nil, err
		}
		edit(file.BMCs)
		data, err := json.MarshalIndent(file, "", "  ")
		return append(data, '\n'), err
	})
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.saved = file.BMCs
		maps.DeleteFunc(s.unsaved, func(key, value string) bool { return written[key] == value })
	}
	return err
}
