package cluster

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

const cacheVersion = 1

// cache is where checked inventories are kept, or nil if there is no safe place.
func (o Options) cache() *config.Cache {
	if dir := newState(o).cache; dir != "" && statefile.CheckDir(dir) == nil {
		return &config.Cache{Dir: dir, ReadOnly: o.DryRun}
	}
	return nil
}

type cacheEntry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Data    []byte    `json:"data"`
}

// cached returns what fetch gave for this context and key within ttl, or else
// calls it. A cache that is damaged, from the future or unwritable is only slower.
func (c *Cluster) cached(ttl time.Duration, key []string, fetch func() ([]byte, error)) ([]byte, error) {
	if ttl <= 0 || c.state.cache == "" {
		return fetch()
	}
	path := filepath.Join(c.state.cache, fileNameFor(append([]string{c.Context()}, key...)...))
	var entry cacheEntry
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &entry) == nil && entry.Version == cacheVersion {
		if age := time.Since(entry.Time); age >= 0 && age < ttl {
			return entry.Data, nil
		}
	}
	data, err := fetch()
	if err == nil && !c.options.DryRun && statefile.MakeDir(c.state.cache) == nil {
		text, _ := json.Marshal(cacheEntry{cacheVersion, time.Now(), data})
		_ = statefile.Replace(path, text, 0o600)
	}
	return data, err
}
