package bmc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// extendFrom is the number of entries from which a new one is added to the end of the file.
// Writing the whole file for each would cost the square of their number.
const extendFrom = 256

// errNotExtensible says that a file does not end as this program ends one.
var errNotExtensible = errors.New("the file cannot be extended")

// isLarge reports whether the file is worth extending.
func (s *store) isLarge() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.saved) >= extendFrom
}

// extend adds a line to the file, with those entries whose keys it lacks. The caller
// holds writing.
func (s *store) extend(ctx context.Context, entries map[string]string) error {
	added := storeFile{Version: storeVersion, Kind: s.kind, BMCs: maps.Clone(entries)}
	line := func() ([]byte, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(added.BMCs, func(key, _ string) bool { return s.saved[key] != "" })
		data, err := json.Marshal(added)
		return append(data, '\n'), err
	}
	extension := statefile.Extension{Known: s.extended, Read: s.catchUp, Text: line}
	stamp, err := statefile.Extend(ctx, s.path, 0o600, extension)
	if err != nil {
		return err
	}
	s.extended = stamp
	s.hasAddedLines = true

	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.saved, added.BMCs)
	s.markSavedLocked(entries)
	return nil
}

// catchUp takes in the content of a file that is about to be extended.
func (s *store) catchUp(content []byte) error {
	if !bytes.HasSuffix(content, []byte("}\n")) {
		return errNotExtensible
	}
	saved, err := s.parse(content)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setSavedLocked(saved)
	return nil
}

// tidy makes one document of a file that has been extended, which is the form that other
// programs can read.
func (s *store) tidy(ctx context.Context) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.hasAddedLines {
		_, _ = s.editFile(ctx, func(map[string]string) {}) // nothing is lost if the lines stay
	}
}
