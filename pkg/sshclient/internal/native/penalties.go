package native

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/statefile"
)

// By default, OpenSSH 9.8 and later give a client's address penalty time for each
// connection that ends without a login. That time runs down with the clock, and once
// it exceeds 15 s the server refuses the address until all of it is gone.
const (
	penaltyNoLogin      = time.Second
	penaltyRefusedLogin = 5 * time.Second
	// penaltyRoom is the most that may be outstanding when a connection starts. It
	// leaves room for a refused login, and for the server's counting in whole seconds.
	penaltyRoom = 8 * time.Second
	// penaltyLockout is the most that a server is taken to hold against this machine.
	penaltyLockout = 15 * time.Second

	penaltiesVersion = 1
)

// penalisingServer matches the version line of OpenSSH 9.8 and later.
var penalisingServer = regexp.MustCompile(`^SSH-[\d.]+-OpenSSH_(9\.[89]|[1-9]\d\.)`)

// Penalties keeps count of the penalty time that servers have given this machine,
// so that a connection can wait rather than cause a lockout. The zero value counts
// for this process only.
type Penalties struct {
	// File, in a private directory, carries the count from one run to the next.
	File string

	mu      sync.Mutex
	ends    map[string]time.Time // when each server's penalty time has run down
	changed bool
}

type storedPenalties struct {
	Version int                  `json:"version"`
	Ends    map[string]time.Time `json:"ends"`
}

// serverOf names a server and the way to it. Like hashed known hosts, it shows no host name.
func serverOf(rt *route.Route) string {
	var way string
	for hop := rt; hop != nil; hop = hop.Via {
		way += hop.Address() + " "
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(way)))
}

// read returns what the file has, which is nothing if it is missing or damaged.
func (p *Penalties) read() map[string]time.Time {
	var stored storedPenalties
	data, err := os.ReadFile(p.File)
	if err != nil || json.Unmarshal(data, &stored) != nil || stored.Version != penaltiesVersion || stored.Ends == nil {
		return map[string]time.Time{}
	}
	return stored.Ends
}

// outstanding returns the server's penalty time. The caller holds mu.
func (p *Penalties) outstanding(server string) time.Duration {
	if p.ends == nil {
		p.ends = p.read()
	}
	left := time.Until(p.ends[server])
	return min(max(left, 0), penaltyLockout)
}

// pause returns how long a connection to the host has to wait.
func (p *Penalties) pause(rt *route.Route) time.Duration {
	server := serverOf(rt)
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.outstanding(server)-penaltyRoom, 0)
}

// await returns once a connection to the host can fail without causing a lockout.
func (p *Penalties) await(ctx context.Context, rt *route.Route) error {
	pause := p.pause(rt)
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

// charge notes a connection that ended without a login. The server's version
// line tells whether it gives penalties.
func (p *Penalties) charge(rt *route.Route, version string, penalty time.Duration) {
	if !penalisingServer.MatchString(version) {
		return
	}
	server := serverOf(rt)
	p.mu.Lock()
	defer p.mu.Unlock()
	total := p.outstanding(server) + penalty
	p.ends[server] = time.Now().Add(total)
	p.changed = true
}

// save writes what is still outstanding, with what other runs have added meanwhile.
// It reports no failure: without the file the next run only starts from zero.
func (p *Penalties) save() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.File == "" || !p.changed {
		return
	}
	for server, end := range p.read() {
		if end.After(p.ends[server]) {
			p.ends[server] = end
		}
	}
	maps.DeleteFunc(p.ends, func(_ string, end time.Time) bool {
		left := time.Until(end)
		return left < 0 || left > 2*penaltyLockout // the clock may have been set back
	})
	data, err := json.Marshal(storedPenalties{Version: penaltiesVersion, Ends: p.ends})
	if err == nil && statefile.MakeDir(filepath.Dir(p.File)) == nil {
		_ = statefile.Replace(p.File, data, 0o600)
	}
}
