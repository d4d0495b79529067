package mcp

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// maxClusterAge is how long an open cluster is used. It bounds how long the server
// goes by what a cluster remembers beyond its configuration: passwords, failures to
// get a password, ssh settings and group files.
const maxClusterAge = 5 * time.Minute

// A cachePolicy says whether a cluster that is already open may be used.
type cachePolicy int

const (
	// reuseIfUnchanged uses the open cluster while its files seem unchanged.
	reuseIfUnchanged cachePolicy = iota
	// alwaysReopen does not trust the times of the files, and reads them again.
	alwaysReopen
)

// A clusterCache keeps the cluster, and so its connections, from call to call.
type clusterCache struct {
	mu       sync.Mutex
	options  cluster.Options
	current  *cachedCluster
	closeErr error // the last failure to close a cluster
}

// A cachedCluster is one opening of the cluster. It is closed when it is no longer
// current and its last user has released it.
type cachedCluster struct {
	*cluster.Cluster
	stamp  string // describes the configuration files at the time of opening
	opened time.Time
	users  int // guarded by clusterCache.mu
	// listeners has a *func(string) as a key for each user. A note does not say which
	// call caused it, so every user gets it.
	listeners sync.Map
}

// acquire returns the cluster as the configuration has it now. The cluster stays open,
// and its notes go to the function note, until release is called.
func (c *clusterCache) acquire(
	ctx context.Context,
	policy cachePolicy,
	note func(string),
) (_ *cachedCluster, release func(), _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stamp := c.options.Stamp()
	old := c.current
	upToDate := old != nil && old.stamp == stamp && time.Since(old.opened) <= maxClusterAge
	if policy == alwaysReopen || !upToDate {
		opened, err := c.open(ctx, stamp)
		if err != nil {
			return nil, nil, err
		}
		c.current = opened
		c.closeIfUnused(old)
	}

	site := c.current
	site.users++
	site.listeners.Store(&note, nil)
	release = func() {
		site.listeners.Delete(&note)
		c.release(site)
	}
	return site, release, nil
}

// hold keeps a cluster that is in use open for a further user, until release is called.
func (c *clusterCache) hold(site *cachedCluster) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	site.users++
	return func() { c.release(site) }
}

func (c *clusterCache) release(site *cachedCluster) {
	c.mu.Lock()
	defer c.mu.Unlock()
	site.users--
	c.closeIfUnused(site)
}

// open opens the cluster anew. The caller holds c.mu.
func (c *clusterCache) open(ctx context.Context, stamp string) (*cachedCluster, error) {
	site := &cachedCluster{stamp: stamp, opened: time.Now()}
	options := c.options
	options.Note = site.broadcast
	opened, err := cluster.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	site.Cluster = opened
	if err := site.RequireSite(); err != nil {
		return nil, errors.Join(err, site.Close())
	}
	// The server stays with this context, even if the user makes another one current.
	c.options.Context = site.Context()
	return site, nil
}

// broadcast passes a note to every user of the cluster.
func (site *cachedCluster) broadcast(message string) {
	for key := range site.listeners.Range {
		note := *key.(*func(string))
		note(message)
	}
}

// closeIfUnused closes a cluster that is not current and has no users. The caller holds c.mu.
func (c *clusterCache) closeIfUnused(site *cachedCluster) {
	if site == nil || site == c.current || site.users > 0 {
		return
	}
	if err := site.Close(); err != nil {
		c.closeErr = err
	}
}

// gate returns the gate of the last configuration that could be read. With it, a
// refusal is recorded even while the configuration is broken.
func (c *clusterCache) gate() change.Gate {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current.Gate()
}

// close closes the current cluster. Its error may also stem from an earlier cluster.
func (c *clusterCache) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.current
	c.current = nil
	c.closeIfUnused(last)
	return c.closeErr
}
