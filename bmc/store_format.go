package bmc

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/textfile"
)

const storeVersion = 1

// storeFile is the stored format. While a command adds to a large file, further such
// documents follow the first, one on each line.
type storeFile struct {
	Version int               `json:"version"`
	Kind    string            `json:"kind"`
	BMCs    map[string]string `json:"bmcs"`
}

// parse returns the entries in a file's bytes. The map is not nil unless there is an error.
func (s *store) parse(data []byte) (map[string]string, error) {
	entries := map[string]string{}
	documents := json.NewDecoder(strings.NewReader(finishedText(data)))
	for {
		var file storeFile
		// The version is decoded even if a later format has other types in the rest.
		err := documents.Decode(&file)
		switch {
		case errors.Is(err, io.EOF):
			return entries, nil
		case file.Version > storeVersion:
			return nil, fault.Errorf(fault.Usage,
				"%s has version %d, and this clusterctl knows only version %d; use the newer one that wrote it",
				s.path, file.Version, storeVersion)
		case err != nil:
			return nil, fault.Errorf(fault.Usage, "%s is damaged: %w; mend it, or remove it to start afresh", s.path, err)
		case file.Version != storeVersion || file.Kind != s.kind:
			return nil, fault.Errorf(fault.Usage, "%s does not hold BMC %s; name another file", s.path, s.kind)
		}
		for key, value := range file.BMCs {
			entries[key] = cmp.Or(entries[key], value) // the first pin holds
		}
	}
}

// finishedText returns the text of a file without an added line that is unfinished. That
// line is being written, or a crash cut it short. Either way, nothing has relied on it yet.
func finishedText(data []byte) string {
	text := textfile.Clean(string(data))
	lastStart := strings.LastIndexByte(text, '\n') + 1
	before := text[:lastStart]
	last := text[lastStart:]
	// After a crash, some file systems show zeros in place of what was being written.
	looksAdded := strings.HasPrefix(last, "{") || strings.HasPrefix(last, "\x00")
	if looksAdded && strings.HasSuffix(before, "}\n") && !json.Valid([]byte(last)) {
		return before
	}
	return text
}
