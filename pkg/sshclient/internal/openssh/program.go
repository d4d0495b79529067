// Package openssh reaches hosts through the ssh program.
//
// Each run of ssh (run.go) gets a generated configuration (config.go), its flags
// (arguments.go) and a log, from which its errors are read (log.go). A connection that
// serves more than one session is a master (master.go). For a jump host that the native
// transport has logged in to, this process acts as the master (jump.go, mux.go).
package openssh

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

// A Program is the ssh program with a site's settings. It is safe for concurrent use.
type Program struct {
	Binary    string
	Resolver  *route.Resolver
	Penalties *penalty.Ledger
	// StateDir returns where generated files are kept; nil uses a temporary directory.
	StateDir func() (string, error)
	// MayAsk lets ssh prompt on the terminal when it logs in to a shared host.
	MayAsk bool
	// Jump, if set, may return a connection to a jump host, for ssh to use in place of its own.
	Jump func(ctx context.Context, via *route.Route) (Forwarder, error)

	includesPassed atomic.Bool // checkIncludes has found no fault
	plainKeys      plainKeys

	mu            sync.Mutex                   // guards the fields below
	scratch       string                       // the temporary directory for sockets and logs
	written       map[string]bool              // the generated files that are known to exist, by path
	masters       map[string]*master           // by the key of the route
	jumpListeners map[string]*net.UnixListener // by the key of the jump host's route
}

// scratchDir returns the temporary directory, and makes it at the first call.
func (p *Program) scratchDir() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.scratch != "" {
		return p.scratch, nil
	}
	// The path of a socket must be short, which that of TMPDIR often is not.
	dir, err := os.MkdirTemp("/tmp", "clusterctl-")
	if err != nil {
		dir, err = os.MkdirTemp("", "clusterctl-")
	}
	p.scratch = dir
	return dir, err
}

func (p *Program) stateDir() (string, error) {
	if p.StateDir == nil {
		return p.scratchDir()
	}
	return p.StateDir()
}

// Close stops the masters and removes temporary files.
func (p *Program) Close() error {
	p.mu.Lock()
	masters := p.masters
	jumpListeners := p.jumpListeners
	scratch := p.scratch
	p.masters = nil
	p.jumpListeners = nil
	p.scratch = ""
	p.written = nil
	p.mu.Unlock()
	var stopping sync.WaitGroup
	for _, m := range masters {
		stopping.Go(func() { p.stop(m) })
	}
	stopping.Wait()
	for _, listener := range jumpListeners {
		_ = listener.Close()
	}
	if err := os.RemoveAll(scratch); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
