package openssh

import (
	"context"
	"errors"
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
	// orphanLife ends an idle master that Close never reached.
	orphanLife = "10m"
	// failureMemory is how long the nodes behind a jump host share its error.
	failureMemory = 10 * time.Second
	// maxSocketPath leaves room for the suffix that ssh adds for a moment.
	maxSocketPath = 86
)

// master is an ssh in the background through which others reach a host, so that
// it is logged in to once.
type master struct {
	turn     chan struct{} // holds a token while it is checked or started; guards the rest
	socket   string
	stays    bool
	err      error
	failedAt time.Time
}

func (p *Program) sharedMaster(ctx context.Context, rt *route.Route, asJump bool) (string, error) {
	p.mu.Lock()
	m := p.masters[rt.Key()]
	if m == nil {
		m = newMaster()
		if p.masters == nil {
			p.masters = map[string]*master{}
		}
		p.masters[rt.Key()] = m
	}
	p.mu.Unlock()
	return p.ensure(ctx, m, rt, asJump)
}

func newMaster() *master { return &master{turn: make(chan struct{}, 1)} }

// ensure returns the socket of a master that runs.
func (p *Program) ensure(ctx context.Context, m *master, rt *route.Route, asJump bool) (string, error) {
	asked := time.Now()
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return "", fault.Mark(context.Cause(ctx), fault.ErrNotSent)
	}
	// Calls that follow a mistyped password must not each ask for it again.
	remembered := asJump || rt.Target.Shared && errors.Is(m.err, fault.ErrAuth)
	if m.err != nil && (m.failedAt.After(asked) || remembered && time.Since(m.failedAt) < failureMemory) {
		return "", m.err
	}
	if m.socket == "" {
		if err := p.placeSocket(m, rt); err != nil {
			return "", fault.Mark(err, fault.ErrNotSent)
		}
	}
	if conn, err := net.Dial("unix", m.socket); err == nil {
		return m.socket, conn.Close()
	}
	_ = os.Remove(m.socket) // left by a master that was killed
	life := orphanLife
	if m.stays {
		life = rt.Target.Options[persistKeyword]
	}
	call := call{
		route:      rt,
		flags:      []string{"-M", "-N", "-f", "-S", m.socket, "-o", inWholeSeconds(persistKeyword + " " + life)},
		background: true,
	}
	call.asks = p.MayAsk && rt.Target.Shared
	if call.asks {
		defer progress.Suspend(ctx)()
	}
	_, err := p.run(ctx, call, nil, io.Discard, io.Discard)
	m.err = fault.Mark(err, fault.ErrNotSent)
	m.failedAt = time.Now()
	if ctx.Err() != nil {
		defer func() { m.err = nil }() // that says nothing about the host
	}
	return m.socket, m.err
}

func (p *Program) placeSocket(m *master, rt *route.Route) (err error) {
	if rt.Target.Options[persistKeyword] != "" {
		config, err := p.config(nil, nil, "")
		if err != nil {
			return err
		}
		m.socket = filepath.Join(filepath.Dir(config), digest(config+rt.Key()))
		m.stays = len(m.socket) <= maxSocketPath
		if m.stays {
			return nil
		}
	}
	m.socket, err = p.newSocket()
	return err
}

var socketCount atomic.Int64

func (p *Program) newSocket() (string, error) {
	dir, err := p.scratchDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "master-"+strconv.FormatInt(socketCount.Add(1), 10)), nil
}

func (p *Program) stop(m *master) {
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	if m.socket == "" || m.stays || m.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// If this fails the master has gone, or goes by itself.
	_ = exec.CommandContext(ctx, p.Binary, "-F", os.DevNull, "-S", m.socket, "-O", "exit", "master").Run()
}
