package provision_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

const bootTime, slurmdTime = 5 * time.Minute, 10 * time.Second

// A world is a model of nodes and their scheduler, for runs that take hours of a synctest
// bubble's time. It fails the test for what no run may ever do.
type world struct {
	t     *testing.T
	nodes nodeset.Set
	dir   string
	// onReboot is called, with the lock held, when a node goes down.
	onReboot func(m *machine)

	mu                     sync.Mutex
	machines               map[string]*machine
	order                  []string // of the reboots
	away                   time.Time
	refusal                error
	looks, changes         int
	mostDown, mostWaiting  int
	mostDrained, loseReply int
}

type machine struct {
	name            string
	jobsEnd         time.Time
	job             time.Duration // if not zero, the queue always has another of this length
	reason, comment string
	down, dead, bad bool // down in the scheduler; never boots; fails its check
	unlisted        bool
	up, slurmd      time.Time
	reboots, drains int
	asked           map[string]bool
}

func inWorld(t *testing.T, nodes int, test func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t:        t,
			nodes:    nodeset.MustParse(fmt.Sprintf("n[1-%d]", nodes)),
			dir:      t.TempDir() + "/runs",
			machines: map[string]*machine{},
		}
		for name := range w.nodes.All() {
			w.machines[name] = &machine{name: name, slurmd: time.Now().Add(-time.Hour), asked: map[string]bool{}}
		}
		test(t, w)
	})
}

// after has something happen to a node later.
func (w *world) after(d time.Duration, node string, change func(m *machine)) {
	time.AfterFunc(d, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		change(w.machines[node])
	})
}

func (m *machine) busy() bool {
	for m.job > 0 && m.reason == "" && !m.jobsEnd.After(time.Now()) {
		m.jobsEnd = m.jobsEnd.Add(m.job)
		if m.jobsEnd.Year() < 2000 {
			m.jobsEnd = time.Now().Add(m.job)
		}
	}
	return m.jobsEnd.After(time.Now())
}

func (m *machine) running() bool { return !m.up.After(time.Now()) }

// A process is one operator's access to the world. Once it is dead nothing that it does arrives.
type process struct {
	*world
	dead atomic.Bool
}

var errNoAnswer = fault.Mark(fault.Errorf(fault.Unreachable, "no answer"), fault.ErrNotSent)

func (p *process) Poll(_ context.Context, nodes, _ nodeset.Set) (map[string]provision.SchedulerNode, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.looks++
	if p.dead.Load() || p.away.After(time.Now()) {
		return nil, errNoAnswer
	}
	polled := make(map[string]provision.SchedulerNode, len(p.machines))
	for name := range nodes.All() {
		m := p.machines[name]
		if m.unlisted {
			continue
		}
		// As in Slurm, a short absence goes unnoticed.
		s := provision.SchedulerNode{
			Free:       !m.busy(),
			FreeBy:     m.jobsEnd,
			Drained:    m.reason != "" && !m.down,
			Down:       m.down,
			Reason:     m.reason,
			Comment:    m.comment,
			Responding: !m.dead || m.reboots == 0,
		}
		s.Started = m.slurmd
		if m.slurmd.After(time.Now()) {
			s.Started = time.Date(1999, 12, 31, 23, 0, 0, 0, time.UTC)
		}
		polled[name] = s
	}
	return polled, nil
}

func (p *process) Recheck(ctx context.Context, nodes nodeset.Set) (map[string]provision.SchedulerNode, error) {
	return p.Poll(ctx, nodes, nodeset.Set{})
}

func (p *process) SetComment(_ context.Context, nodes nodeset.Set, comment string) error {
	return p.update(nodes, func(m *machine) { m.comment = comment })
}

func (p *process) update(nodes nodeset.Set, change func(m *machine)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead.Load() || p.away.After(time.Now()) {
		return errNoAnswer
	}
	p.changes++
	if p.refusal != nil {
		return p.refusal
	}
	for name := range nodes.All() {
		p.machines[name].busy()
		change(p.machines[name])
	}
	var drained, waiting int
	for _, m := range p.machines {
		if m.drains > 0 && m.reason != "" {
			drained++
			if m.busy() {
				waiting++
			}
		}
	}
	p.mostDrained = max(p.mostDrained, drained)
	p.mostWaiting = max(p.mostWaiting, waiting)
	p.loseReply--
	if p.loseReply >= 0 {
		return fault.Mark(errors.New("timed out"), fault.ErrOutcomeUnknown)
	}
	return nil
}

func (p *process) Drain(_ context.Context, nodes nodeset.Set, reason string) error {
	return p.update(nodes, func(m *machine) {
		if m.reason == "" {
			m.drains++
		}
		m.reason = reason
	})
}

func (p *process) Resume(_ context.Context, nodes nodeset.Set) error {
	return p.update(nodes, func(m *machine) {
		assert.Regexp(p.t, `^rolling run \w+: `, m.reason, "%s was resumed", m.name)
		assert.False(p.t, m.slurmd.After(time.Now()), "%s was resumed before its slurmd was back", m.name)
		m.reason = ""
	})
}

func (p *process) Run(_ context.Context, target transport.Target, c transport.Command) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.machines[target.Name]
	if p.dead.Load() || !m.running() {
		return 0, errNoAnswer
	}
	bootID := strconv.Itoa(m.reboots)
	switch {
	case c.Argv[0] == "cat":
		fmt.Fprintln(c.Stdout, bootID)
	case c.Argv[2] == provision.AskedScript:
		fmt.Fprintln(c.Stdout, map[bool]string{true: "yes", false: "no"}[m.asked[c.Argv[5]] || bootID != c.Argv[4]])
	case c.Argv[2] == provision.RebootScript: // without its guards, so that a second request shows
		p.reboot(m)
		m.asked[c.Argv[5]] = true
		return 0, fault.Mark(fault.Errorf(fault.Unreachable, "connection lost"), fault.ErrOutcomeUnknown)
	case c.Argv[2] == "healthy" && m.bad, c.Argv[2] == "is bad" && !m.bad:
		return 1, nil
	}
	return 0, nil
}

func (w *world) reboot(m *machine) {
	assert.False(w.t, m.busy(), "%s lost a job", m.name)
	assert.True(w.t, m.reason != "" || m.unlisted, "%s was rebooted in service", m.name)
	m.reboots = m.reboots + 1
	m.up = time.Now().Add(bootTime)
	if m.dead {
		m.up = m.up.AddDate(1, 0, 0)
	}
	m.slurmd = m.up.Add(slurmdTime)
	w.order = append(w.order, m.name)
	down := 0
	for _, m := range w.machines {
		if m.slurmd.After(time.Now()) {
			down++
		}
	}
	w.mostDown = max(w.mostDown, down)
	if w.onReboot != nil {
		w.onReboot(m)
	}
}

func limits(unavailable, failures int) provision.RollingLimits {
	return provision.RollingLimits{MaxUnavailable: provision.Quota{Count: unavailable}, MaxFailures: failures}
}

// rolling returns a reboot with a check, in a new process.
func (w *world) rolling(l provision.RollingLimits) provision.Rolling {
	p := &process{world: w}
	return provision.Rolling{
		RollingOptions: provision.RollingOptions{Task: provision.TaskReboot, Check: "healthy", RollingLimits: l},
		Scheduler:      p,
		Shell:          provision.Shell{Runner: p},
		Journals:       provision.Journals{Dir: w.dir, Cluster: "model"},
	}
}

func (w *world) start(ctx context.Context, r provision.Rolling) (provision.Run, error) {
	plan, err := r.Plan(ctx, change.Gate{}, w.nodes)
	require.NoError(w.t, err)
	return plan.Apply(ctx, change.Yes)
}

// interrupted starts a run, and interrupts it after a time.
func (w *world) interrupted(r provision.Rolling, after time.Duration) provision.Run {
	ctx, interrupt := context.WithCancel(w.t.Context())
	defer interrupt()
	time.AfterFunc(after, interrupt)
	run, err := w.start(ctx, r)
	require.Equal(w.t, fault.Interrupted, fault.Of(err), err)
	assert.ErrorContains(w.t, err, "clusterctl provision resume "+run.ID)
	return run
}

func (w *world) resume(r provision.Rolling, id string) (provision.Run, error) {
	plan, err := r.PlanResume(w.t.Context(), change.Gate{}, id)
	require.NoError(w.t, err)
	return plan.Apply(w.t.Context(), change.Yes)
}

func (w *world) abort(r provision.Rolling, id string) provision.Run {
	plan, err := r.PlanAbort(w.t.Context(), change.Gate{}, id)
	require.NoError(w.t, err)
	run, err := plan.Apply(w.t.Context(), change.Yes)
	require.NoError(w.t, err)
	assert.Equal(w.t, provision.RunAborted, run.Status)
	return run
}

// endState has a line for each node: its state in the run, its reboots, reason and comment.
func (w *world) endState(run provision.Run) (lines []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range run.Nodes {
		m := w.machines[n.Name]
		lines = append(lines, withoutID(run, fmt.Sprintf("%s %d %s %s", n.State, m.reboots, m.reason, m.comment)))
	}
	return lines
}

// flashing returns a run whose one task is an irreversible stage of the caller's own.
func (w *world) flashing(flash func(context.Context) error) provision.Rolling {
	r := w.rolling(limits(1, 0))
	r.Task = provision.TaskCustom
	r.Extend = func(w provision.Workflow) (provision.Workflow, error) {
		s := stage("flash", flash)
		s.Irreversible = true
		return w.Before(provision.StageSlurmd, s)
	}
	return r
}

// dieIn has the journal end with the announcement of a stage.
func dieIn(r provision.Rolling, stage string) provision.Rolling {
	dead := false
	r.Watch = func(n provision.RunNode) { dead = dead || n.Stage == stage }
	r.Journals.Around(func(write func() error) error {
		if dead {
			return syscall.EIO
		}
		return write()
	})
	return r
}
