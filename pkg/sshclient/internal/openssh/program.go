// Package openssh reaches hosts through the ssh program.
package openssh

import (
	"context"
	"errors"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/penalty"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
	"github.com/clusterctl/clusterctl/pkg/transport"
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

	checkIncludes sync.Once
	includesErr   error
	plainKeys     plainKeys

	mu       sync.Mutex
	scratch  string // for sockets and logs
	written  map[string]bool
	masters  map[string]*master
	standIns map[string]*net.UnixListener
}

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

func targetFlags(t transport.Target) []string {
	var args []string
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	for _, line := range route.Lines(t.Options) {
		if !strings.HasPrefix(line, persistKeyword+" ") {
			args = append(args, "-o", inWholeSeconds(line))
		}
	}
	return args
}

// routeFlags are the target's own settings and then the command line's, since the
// first value counts.
func routeFlags(rt *route.Route) []string {
	return append(targetFlags(rt.Target), settingFlags(rt.Arguments)...)
}

func settingFlags(lines []string) []string {
	var args []string
	for _, line := range lines {
		args = append(args, "-o", line)
	}
	return args
}

// Standalone returns ssh with its flags for the target, short of the host name,
// for a process that is on its own. If previewDir is not empty nothing is written.
func (p *Program) Standalone(t transport.Target, previewDir string) ([]string, error) {
	if rt, err := p.Resolver.Resolve(t); err == nil && rt.Refusal() != nil { // ssh reports any other fault
		return nil, rt.Refusal()
	}
	var first []string
	if !p.MayAsk {
		first = []string{"BatchMode yes"} // as a flag it would not reach the jump hosts
	}
	path, err := p.config(t.Via, first, previewDir)
	if err != nil {
		return nil, err
	}
	args := append([]string{p.Binary, "-F", path}, targetFlags(t)...)
	var jumps []string
	for _, hop := range t.Via {
		jump := hop.Hostname()
		if strings.Contains(jump, ":") {
			jump = "[" + jump + "]"
		}
		if hop.User != "" {
			jump = hop.User + "@" + jump
		}
		if hop.Port != 0 {
			jump += ":" + strconv.Itoa(hop.Port)
		}
		jumps = append(jumps, jump)
	}
	if len(jumps) > 0 {
		args = append(args, "-J", strings.Join(jumps, ","))
	}
	if t.Hostname() != "" { // without a host, the caller is going to name a jump host
		args = append(args, settingFlags(p.Resolver.Arguments)...)
	}
	return args, nil
}

// Close stops the masters and removes temporary files.
func (p *Program) Close() error {
	p.mu.Lock()
	masters := p.masters
	standIns := p.standIns
	scratch := p.scratch
	p.masters = nil
	p.standIns = nil
	p.scratch = ""
	p.written = nil
	p.mu.Unlock()
	var stopping sync.WaitGroup
	for _, m := range masters {
		stopping.Go(func() { p.stop(m) })
	}
	stopping.Wait()
	for _, listener := range standIns {
		_ = listener.Close()
	}
	if err := os.RemoveAll(scratch); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
