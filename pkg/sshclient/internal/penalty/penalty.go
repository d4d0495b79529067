// Package penalty keeps this machine clear of sshd's PerSourcePenalties.
//
// By default, OpenSSH 9.8 and later give a client's address penalty time for each
// connection that ends without a login. That time runs down with the clock, and once
// it exceeds 15 s the server refuses the address until all of it is gone.
package penalty

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/cache"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// What sshd charges for a connection.
const (
	NoLogin      = time.Second
	RefusedLogin = 5 * time.Second
)

const (
	// maxOutstanding is the most penalty time with which a connection may start. It leaves
	// room for a refused login, and for the server's counting in whole seconds.
	maxOutstanding = 8 * time.Second
	// lockout is the most that a server is taken to hold against this machine.
	lockout = 15 * time.Second

	storedVersion = 1
)

var (
	cacheKey = cache.Key{Slot: "sshd-penalties"}
	// newOpenSSH matches the version line of OpenSSH 9.8 and later.
	newOpenSSH = regexp.MustCompile(`^SSH-[\d.]+-OpenSSH_(9\.[89]|[1-9]\d\.)`)
)

// GivenBy reports whether a server with this version line gives penalties.
func GivenBy(version string) bool { return newOpenSSH.MatchString(version) }

// A Ledger counts the penalty time that servers have given this machine, so that a
// connection can wait rather than cause a lockout. It is safe for concurrent use.
type Ledger struct {
	// Cache carries the count from one run to the next. The zero value carries nothing.
	Cache cache.Dir

	mu      sync.Mutex
	ends    map[string]time.Time // when the penalty time has run down, by serverOf or accountOf
	changed bool
}

// stored is the ledger's format in the cache.
type stored struct {
	Version int                  `json:"version"`
	Ends    map[string]time.Time `json:"ends"`
}

// serverOf returns the ledger's key for a server and the way to it. The key is a digest,
// so that the cache shows no host names, as hashed known hosts show none.
func serverOf(rt *route.Route) string {
	way := sha256.New()
	for hop := rt; hop != nil; hop = hop.Via {
		fmt.Fprint(way, hop.Address(), " ")
	}
	return fmt.Sprintf("%.8x", way.Sum(nil))
}

// accountOf returns the ledger's key for an account on a server, which is a digest too.
func accountOf(rt *route.Route) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(rt.User+"@"+serverOf(rt))))
}

// isCurrent reports whether a penalty with this end is still outstanding. A penalty that
// ends too far ahead was counted by a clock that has since been set back.
func isCurrent(end time.Time) bool {
	left := time.Until(end)
	return left > 0 && left <= 2*lockout
}

// read returns what earlier runs have saved.
func (l *Ledger) read() map[string]time.Time {
	data, found := l.Cache.Get(cacheKey)
	if !found {
		return map[string]time.Time{}
	}
	var s stored
	err := json.Unmarshal(data, &s)
	if err != nil || s.Version != storedVersion || s.Ends == nil {
		return map[string]time.Time{}
	}
	return s.Ends
}

// outstanding returns the server's penalty time. The caller holds mu.
func (l *Ledger) outstanding(server string) time.Duration {
	if l.ends == nil {
		l.ends = l.read()
	}
	end := l.ends[server]
	if !isCurrent(end) {
		return 0
	}
	return min(time.Until(end), lockout)
}

// pause returns how long a connection to the host has to wait.
func (l *Ledger) pause(rt *route.Route) time.Duration {
	server := serverOf(rt)
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.outstanding(server)-maxOutstanding, 0)
}

// Await returns once a connection to the host can fail without causing a lockout.
func (l *Ledger) Await(ctx context.Context, rt *route.Route) error {
	pause := l.pause(rt)
	if pause == 0 {
		return nil
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
}

// Charge notes a connection to the host that ended without a login.
func (l *Ledger) Charge(rt *route.Route, penalty time.Duration) {
	server := serverOf(rt)
	l.mu.Lock()
	defer l.mu.Unlock()
	total := l.outstanding(server) + penalty
	l.ends[server] = time.Now().Add(total)
	l.changed = true
}

// NoteFallBack notes that the connection which was just charged has left the login to
// the ssh program.
func (l *Ledger) NoteFallBack(rt *route.Route) {
	l.mu.Lock()
	defer l.mu.Unlock()
	left := l.outstanding(serverOf(rt))
	l.ends[accountOf(rt)] = time.Now().Add(left)
	l.changed = true
}

// FellBack reports whether the penalty that NoteFallBack has noted is still outstanding.
// Until it has run down, the login is best left to the ssh program at once. Otherwise
// each run would add a penalty, and the runs after it would have to wait.
func (l *Ledger) FellBack(rt *route.Route) bool {
	account := accountOf(rt)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.outstanding(account) > 0
}

// Save stores what is still outstanding, with what other runs have added meanwhile.
func (l *Ledger) Save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.changed {
		return
	}
	for server, end := range l.read() {
		if isCurrent(end) && end.After(l.ends[server]) {
			l.ends[server] = end
		}
	}
	maps.DeleteFunc(l.ends, func(_ string, end time.Time) bool { return !isCurrent(end) })
	if data, err := json.Marshal(stored{Version: storedVersion, Ends: l.ends}); err == nil {
		l.Cache.Put(cacheKey, data)
	}
}
