package cluster

import (
	"fmt"
	"time"

	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// cache returns the cache directory. If other accounts could write there, the
// result keeps nothing.
func (o Options) cache() cache.Dir {
	dir := newState(o).cacheDir
	if statefile.CheckDir(dir) != nil {
		return cache.Dir{}
	}
	return cache.Dir{Path: dir, ReadOnly: o.DryRun}
}

// cached returns what fetch gave for this context and key within ttl, or else calls fetch.
func (c *Cluster) cached(ttl time.Duration, key []string, fetch func() ([]byte, error)) ([]byte, error) {
	if ttl <= 0 {
		return fetch()
	}
	slot := fmt.Sprintf("%q %q", c.Context(), key)
	return c.store.Cache.Fetch(cache.Key{Slot: slot, MaxAge: ttl}, fetch)
}
