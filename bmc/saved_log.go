package bmc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// savedLogVersion is the version of the format of a [SavedLog].
const savedLogVersion = 1

// A SavedLog is what a BMC's hardware logs held before they were cleared. It is stored as JSON.
type SavedLog struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster,omitempty"`
	// Nodes are the selected nodes that the BMC serves.
	Nodes    nodeset.Set `json:"nodes"`
	Address  string      `json:"address"`
	Protocol Protocol    `json:"protocol"`
	// Time is when the logs were read.
	Time    time.Time    `json:"time"`
	Entries []SavedEntry `json:"entries"`
}

// A SavedEntry is an event in a [SavedLog].
type SavedEntry struct {
	// Log names the log that held the entry.
	Log      string    `json:"log"`
	ID       string    `json:"id"`
	Time     time.Time `json:"time,omitzero"`
	Severity string    `json:"severity,omitempty"`
	Message  string    `json:"message"`
	// Raw is the entry as the BMC gave it: a Redfish object, or an IPMI record as a string of
	// hexadecimal digits.
	Raw json.RawMessage `json:"raw"`
}

// ParseSavedLog reads the content of a saved log's file.
func ParseSavedLog(data []byte) (SavedLog, error) {
	var saved SavedLog
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > savedLogVersion:
		return SavedLog{}, fmt.Errorf("the saved log has version %d; read it with a newer clusterctl", saved.Version)
	case err != nil:
		return SavedLog{}, fmt.Errorf("this is no saved log: %w", err)
	case saved.Version < 1:
		return SavedLog{}, errors.New("this is no saved log: it has no version")
	default:
		return saved, nil
	}
}

// A LogStore keeps saved logs. It must be safe for concurrent use.
type LogStore interface {
	// Save stores data under a file name, in place of what has that name. It returns where the
	// data is, and only once it would outlast a crash.
	Save(ctx context.Context, name string, data []byte) (path string, err error)
	// String says in a preview where the logs go.
	String() string
}

// A LogDir is a [LogStore] in a private directory, which is made when it is first needed.
type LogDir string

// Save implements [LogStore].
func (d LogDir) Save(_ context.Context, name string, data []byte) (string, error) {
	if err := statefile.MakeDir(string(d)); err != nil {
		return "", err
	}
	path := filepath.Join(string(d), name)
	if err := statefile.Replace(path, data, 0o600); err != nil {
		return "", err
	}
	// The BMC's copy is about to go, so the file's name must be on the disk too.
	dir, err := os.Open(string(d))
	if err != nil {
		return "", err
	}
	_ = dir.Sync() // some network file systems refuse it, and need none
	return path, dir.Close()
}

// String implements [LogStore].
func (d LogDir) String() string { return string(d) }
