package mcp

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/cluster"
)

// keptFor bounds how long the server goes by what a cluster has remembered beyond
// its configuration: passwords, failures to get one, ssh settings and group files.
const keptFor = 5 * time.Minute

// A keeper keeps the cluster, and so its connections, from call to call.
type keeper struct {
	mu       sync.Mutex
	options  cluster.Options
	current  *kept
	closeErr error
}

// kept is one opening of the cluster. It is closed when it is no longer current
// and its last user has left.
type kept struct {
	*cluster.Cluster
	stamp  string
	opened time.Time
	users  int // guarded by keeper.mu
	// listeners are the calls at work. A note does not say which of them caused it, so all hear it.
	listeners sync.Map
}

// lease returns the cluster as the configuration has it now. With afresh it does
// not trust the files' times, and reads them in any case.
func (k *keeper) lease(ctx context.Context, afresh bool, note func(string)) (_ *cluster.Cluster, release func(), _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	stamp := k.options.Stamp()
	old := k.current
	if afresh || old == nil || stamp != old.stamp || time.Since(old.opened) > keptFor {
		opened, err := k.open(ctx, stamp)
		if err != nil {
			return nil, nil, err
		}
		k.current = opened
		k.retire(old)
	}
	site := k.current
	site.users++
	site.listeners.Store(&note, nil)
	return site.Cluster, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		site.listeners.Delete(&note)
		site.users--
		k.retire(site)
	}, nil
}

func (k *keeper) open(ctx context.Context, stamp string) (_ *kept, err error) {
	site := &kept{stamp: stamp, opened: time.Now()}
	o := k.options
	o.Note = func(message string) {
		for note := range site.listeners.Range {
			(*note.(*func(string)))(message)
		}
	}
	site.Cluster, err = cluster.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := site.RequireSite(); err != nil {
		return nil, errors.Join(err, site.Close())
	}
	k.options.Context = site.Context() // whatever becomes the current context later
	return site, nil
}

func (k *keeper) retire(site *kept) {
	if site != nil && site != k.current && site.users == 0 {
		if err := site.Close(); err != nil {
			k.closeErr = err
		}
	}
}

// gate is that of the last configuration that could be read, so that a refusal
// over a broken one is recorded too.
func (k *keeper) gate() change.Gate {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.current.Gate()
}

func (k *keeper) close() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	last := k.current
	k.current = nil
	k.retire(last)
	return k.closeErr
}
