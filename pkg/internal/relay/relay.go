// Package relay reaches nodes through Slurm's forwarding tree, with one srun for
// all of them, so that a command and its stdin cross the operator's link once.
package relay

import (
	"context"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

const (
	// joinPause is how long a group waits after its latest call. It then starts without the
	// calls that are still expected.
	joinPause = 250 * time.Millisecond
	// launchLimit bounds one try to start the tasks. Slurm needs about 10 s to give
	// up on a slurmd.
	launchLimit = 2 * time.Minute
	// maxLaunches is how often a group is tried, each time without the nodes that did not start.
	maxLaunches = 4
)

// A Relay is a [transport.Runner] for one command on a known number of nodes, as
// root. Calls that come together share an srun.
type Relay struct {
	// Runner runs srun, as root.
	Runner transport.Runner
	// Head is the host on which srun runs.
	Head transport.Target
	// Nodes is how many calls to expect.
	Nodes int
	// Stdin, if not nil, writes what every node reads. It replaces the stdin of the commands.
	Stdin func(io.Writer) error
	// Beat is how often each node sends a heartbeat. Zero turns heartbeats off, and srun
	// then waits for a dead node for ever.
	Beat time.Duration
	// Misses is how many heartbeats a node may miss before it counts as lost.
	Misses int
	// HasHooks gives the step a SLURM_JOB_ID, on which a site's prologs and epilogs rely.
	HasHooks bool

	mu sync.Mutex
	// joined counts the calls so far.
	joined int
	// open is the group that new calls join. It is nil once that group is launched.
	open     *group
	launched sync.WaitGroup
}

// A group is the nodes that share one srun.
type group struct {
	// line is the shell command that all members run.
	line string
	// members are keyed by node.
	members map[string]*member
	// timer launches the group after joinPause.
	timer *time.Timer
	// launch closes the group and starts its srun, once. The caller must hold Relay.mu.
	launch func()
}

// Run runs the command on the node that Slurm knows as the target's name.
func (r *Relay) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	// The step sends the command to all its nodes at once, so the step is the one to call BeforeStart.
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

// join adds a call to the open group. It launches that group when the last expected call has come.
func (r *Relay) join(ctx context.Context, node, line string, m *member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open != nil && r.open.line != line {
		r.open.launch()
	}
	if r.open == nil {
		r.open = r.newGroup(context.WithoutCancel(ctx), line)
	}
	r.open.members[node] = m
	r.open.timer.Reset(joinPause)
	r.joined++
	if r.joined == r.Nodes {
		r.open.launch()
	}
}

func (r *Relay) newGroup(ctx context.Context, line string) *group {
	g := &group{line: line, members: map[string]*member{}}
	r.launched.Add(1)
	g.launch = sync.OnceFunc(func() {
		r.open = nil
		g.timer.Stop()
		go func() {
			defer r.launched.Done()
			r.serve(ctx, g)
		}()
	})
	g.timer = time.AfterFunc(joinPause, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		g.launch()
	})
	return g
}

// serve runs steps until every member of the group has ended. Slurm ends a whole step if one
// node does not start, so serve then tries again without that node. That is safe, because no
// node gets the command until all have started.
func (r *Relay) serve(ctx context.Context, g *group) {
	for range maxLaunches {
		maps.DeleteFunc(g.members, func(_ string, m *member) bool { return m.hasEnded() })
		if len(g.members) == 0 {
			return
		}
		newStep(r, g).run(ctx)
	}
	for _, m := range g.members {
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

// hasEndedMember reports whether the call of some node has ended.
func (g *group) hasEndedMember() bool {
	for _, m := range g.members {
		if m.hasEnded() {
			return true
		}
	}
	return false
}
