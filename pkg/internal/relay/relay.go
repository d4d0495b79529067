// Package relay reaches nodes through Slurm's forwarding tree, with one srun for
// all of them, so that a command and its stdin cross the operator's link once.
package relay

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// quiet is how long after the last call a group goes without those yet to come.
	quiet = 250 * time.Millisecond
	// launchLimit bounds one try to start the tasks. Slurm needs about 10 s to give
	// up on a slurmd.
	launchLimit = 2 * time.Minute
	maxLaunches = 4
)

// A Relay is a [transport.Runner] for one command on a known number of nodes, as
// root. Calls that come together share an srun.
type Relay struct {
	// Runner and Head are where srun is run, as root.
	Runner transport.Runner
	Head   transport.Target
	// Nodes is how many calls to expect.
	Nodes int
	// Stdin, if not nil, writes what every node reads. It replaces the commands' own.
	Stdin func(io.Writer) error
	// Beat is how often each node says that it lives, and one that misses Misses
	// beats is lost. Zero turns that off. srun itself waits for a dead node for ever.
	Beat   time.Duration
	Misses int
	// HasHooks gives the step a SLURM_JOB_ID, on which a site's prologs and epilogs rely.
	HasHooks bool

	mu       sync.Mutex
	joined   int
	forming  *group
	launched sync.WaitGroup
}

// group is the nodes of one srun.
type group struct {
	line    string
	members map[string]*member
	timer   *time.Timer
	launch  func()
}

// Run runs the command on the node that Slurm knows as the target's name.
func (r *Relay) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	// All nodes of a step read the same stdin, so the step asks for them before it sends the command.
	beforeStart := c.BeforeStart
	c.BeforeStart = nil
	shell := func(ctx context.Context, line string, _ io.Reader, stdout, stderr io.Writer) (int, error) {
		m := &member{stdout: stdout, stderr: stderr, ended: make(chan struct{})}
		if beforeStart != nil {
			m.beforeStart = func() error { return beforeStart(ctx) }
		}
		r.join(ctx, t.Name, line, m)
		select {
		case <-m.ended:
		case <-ctx.Done():
			m.end(context.Cause(ctx))
		}
		return 0, m.err // the status is in the output's marks
	}
	return transport.LoginShell(shell).Run(ctx, transport.Target{Name: t.Name}, c, launchLimit)
}

// Wait returns when no srun is left, once all calls of Run have returned.
func (r *Relay) Wait() { r.launched.Wait() }

func (r *Relay) join(ctx context.Context, node, line string, m *member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forming != nil && r.forming.line != line {
		r.forming.launch()
	}
	if r.forming == nil {
		r.forming = r.newGroup(context.WithoutCancel(ctx), line)
	}
	r.forming.members[node] = m
	r.forming.timer.Reset(quiet)
	r.joined++
	if r.joined == r.Nodes {
		r.forming.launch()
	}
}

func (r *Relay) newGroup(ctx context.Context, line string) *group {
	g := &group{line: line, members: map[string]*member{}}
	r.launched.Add(1)
	g.launch = sync.OnceFunc(func() {
		r.forming = nil
		g.timer.Stop()
		go func() {
			defer r.launched.Done()
			r.serve(ctx, g)
		}()
	})
	g.timer = time.AfterFunc(quiet, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		g.launch()
	})
	return g
}

// serve tries again without the nodes that did not start, since Slurm ends a
// whole step for one of them. No node has the command until all have started.
func (r *Relay) serve(ctx context.Context, g *group) {
	for range maxLaunches {
		maps.DeleteFunc(g.members, func(_ string, m *member) bool { return m.hasEnded() })
		if len(g.members) == 0 {
			return
		}
		newStep(r, g).run(ctx)
	}
	for _, m := range slices.Collect(maps.Values(g.members)) {
		m.end(fault.Errorf(fault.Unreachable, "other nodes kept dropping out of the step; run it again"))
	}
}

// admit ends the members that are refused at the last moment, and reports whether
// all may have the command.
func (g *group) admit() bool {
	all := true
	for _, m := range g.members {
		if m.beforeStart == nil {
			continue
		}
		if err := m.beforeStart(); err != nil {
			m.end(err)
			all = false
		}
	}
	return all
}
