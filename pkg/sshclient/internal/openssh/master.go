package openssh

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/sshclient/internal/route"
)

const (
	// persistKeyword, among a target's options, keeps its master after Close.
	persistKeyword = "ControlPersist"
	// orphanLife is how long an idle master lives that Close has never reached.
	orphanLife = "10m"
	// maxSocketPath is the longest path of a socket. It leaves room for the suffix
	// that ssh adds for a moment.
	maxSocketPath = 86
)

// A master is an ssh in the background through which other ssh processes reach a host,
// so that the host is logged in to once.
type master struct {
	turn     chan struct{} // holds a token while the master is checked or started; guards the fields below
	socket   string
	persists bool  // the master stays after Close
	err      error // of the last start
	failedAt time.Time
}

// sharedMaster returns the route's master, which may not run yet. It lasts until [Program.Close].
func (p *Program) sharedMaster(rt *route.Route) *master {
	key := rt.Key()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.masters == nil {
		p.masters = map[string]*master{}
	}
	if p.masters[key] == nil {
		p.masters[key] = newMaster()
	}
	return p.masters[key]
}

func newMaster() *master { return &master{turn: make(chan struct{}, 1)} }

// ensureRunning starts the master unless it runs, and returns its socket.
func (p *Program) ensureRunning(ctx context.Context, m *master, rt *route.Route, as route.Purpose) (string, error) {
	calledAt := time.Now()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return "", fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
	failedMeanwhile := m.failedAt.After(calledAt)
	if m.err != nil && (failedMeanwhile || rt.SharesFailure(as, m.err, m.failedAt)) {
		return "", m.err
	}
	if m.socket == "" {
		if err := p.chooseSocket(m, rt); err != nil {
			return "", fault.Mark(err, fault.ErrNotSent)
		}
	}
	if conn, err := net.Dial("unix", m.socket); err == nil {
		return m.socket, conn.Close()
	}

	err := fault.Mark(p.start(ctx, m, rt), fault.ErrNotSent)
	m.err = err
	m.failedAt = time.Now()
	if ctx.Err() != nil {
		m.err = nil // a cancellation says nothing about the host
	}
	return m.socket, err
}

// start runs the master, and returns once it has logged in and gone into the background.
func (p *Program) start(ctx context.Context, m *master, rt *route.Route) error {
	_ = os.Remove(m.socket) // left by a master that was killed
	life := orphanLife
	if m.persists {
		life = rt.Target.Options[persistKeyword]
	}
	c := call{
		route:        rt,
		flags:        []string{"-M", "-N", "-f", "-S", m.socket, "-o", inWholeSeconds(persistKeyword + " " + life)},
		startsMaster: true,
		mayAsk:       p.MayAsk && rt.Target.Shared,
	}
	if c.mayAsk {
		resume := progress.Suspend(ctx)
		defer resume()
	}
	_, err := p.run(ctx, c, nil, io.Discard, io.Discard)
	return err
}

// chooseSocket sets the master's socket. A master that is to stay after Close gets a socket
// in the state directory, where a later process finds it, unless that path is too long.
func (p *Program) chooseSocket(m *master, rt *route.Route) error {
	if rt.Target.Options[persistKeyword] != "" {
		config, err := p.config(nil, nil, p.write)
		if err != nil {
			return err
		}
		socket := filepath.Join(filepath.Dir(config), digest(config+rt.Key()))
		if len(socket) <= maxSocketPath {
			m.socket = socket
			m.persists = true
			return nil
		}
	}
	var err error
	m.socket, err = p.newSocket()
	return err
}

var socketCount atomic.Int64

// newSocket returns an unused path for a socket in the temporary directory.
func (p *Program) newSocket() (string, error) {
	dir, err := p.scratchDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "master-"+strconv.FormatInt(socketCount.Add(1), 10)), nil
}

// stop ends a master, unless it persists.
func (p *Program) stop(m *master) {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	if m.socket == "" || m.persists || m.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// If this fails the master has gone, or goes by itself.
	_ = exec.CommandContext(ctx, p.Binary, "-F", os.DevNull, "-S", m.socket, "-O", "exit", "master").Run()
}
