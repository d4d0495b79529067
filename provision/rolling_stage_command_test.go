package provision_test

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/provision"
)

// updating returns a run of a command that counts its calls.
func (s *site) updating() (provision.Rolling, *atomic.Int32) {
	calls := new(atomic.Int32)
	s.sim.Install("update", func(context.Context, clustertest.Call) int {
		calls.Add(1)
		return 0
	})
	r, err := s.Rolling(s.t.Context(), provision.RollingOptions{Task: provision.TaskExec, Command: []string{"update"}, User: "root"})
	require.NoError(s.t, err)
	return r, calls
}

// dropping loses the requests that start the command, and hands them to the test.
type dropping struct {
	transport.Runner
	dropped chan transport.Command
}

func (d dropping) Run(ctx context.Context, t transport.Target, c transport.Command) (int, error) {
	if c.Argv[len(c.Argv)-1] != "update" {
		return d.Runner.Run(ctx, t, c)
	}
	d.dropped <- transport.Command{Argv: c.Argv}
	return 0, fault.Mark(fault.Errorf(fault.Unreachable, "connection lost"), fault.ErrOutcomeUnknown)
}

func TestACommandIsNotRunAgainWhenItsFilesAreGone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	r, calls := s.updating()
	run, err := finish(t.Context(), dieIn(r, provision.StageCommand), s.nodes)
	require.ErrorIs(t, err, syscall.EIO)
	require.Eventually(t, func() bool { return calls.Load() == 1 }, time.Minute, time.Millisecond)
	require.Eventually(t, func() bool {
		exit, err := r.Shell.Runner.Run(t.Context(), r.Shell.Target("exe0001"), transport.Script("cat /var/tmp/*/status && rm -r /var/tmp/*"))
		return exit == 0 && err == nil
	}, time.Minute, time.Millisecond)

	_, err = finish(t.Context(), r, s.nodes)
	assert.Error(t, err)
	assert.EqualValues(t, 1, calls.Load())
	run, err = r.Journals.Get(run.ID)
	require.NoError(t, err)
	assert.Equal(t, provision.NodeFailed, run.Nodes[0].State)
	assert.ErrorIs(t, run.Nodes[0].Err, fault.ErrOutcomeUnknown)
	assert.Contains(t, run.Nodes[0].Detail, "outcome unknown")
}

func TestACommandThatNeverArrivedIsSentOnlyIfTheNodeHasNotRestarted(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]int32{"true": 1, "for f in /var/tmp/*/boot; do echo earlier >$f; done": 0} {
		s := newSite(t, 1)
		r, calls := s.updating()
		first := dieIn(r, provision.StageCommand)
		first.Shell.Runner = dropping{r.Shell.Runner, make(chan transport.Command, 1)}
		_, err := finish(t.Context(), first, s.nodes)
		require.ErrorIs(t, err, syscall.EIO)
		exit, err := r.Shell.Runner.Run(t.Context(), r.Shell.Target("exe0001"), transport.Script(script))
		require.NoError(t, err)
		require.Zero(t, exit)

		run, _ := finish(t.Context(), r, s.nodes)
		assert.Equal(t, want, calls.Load(), script)
		assert.Equal(t, want == 0, strings.Contains(run.Nodes[0].Detail, "outcome unknown"), run.Nodes[0].Detail)
	}
}

func TestACommandThatWasGivenUpCannotStartLate(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	r, calls := s.updating()
	network := dropping{r.Shell.Runner, make(chan transport.Command, 1)}
	r.Shell.Runner = network
	run, _ := finish(t.Context(), r, s.nodes)
	assert.Contains(t, run.Nodes[0].Detail, "the command never started")

	_, err := network.Runner.Run(t.Context(), r.Shell.Target("exe0001"), <-network.dropped)
	require.NoError(t, err)
	exit, err := network.Runner.Run(t.Context(), r.Shell.Target("exe0001"), transport.Script("cat /var/tmp/*/pid"))
	require.NoError(t, err)
	assert.NotZero(t, exit, "a request returns only once its command has a pid")
	assert.Zero(t, calls.Load())
}

func TestACommandInQuotesGetsAHintBeforeAndAfter(t *testing.T) {
	t.Parallel()
	const hint = "one word with spaces"
	s := newSite(t, 1)
	r, _ := s.updating()
	r.Command = []string{"update now"}
	plan, err := r.Plan(t.Context(), change.Gate{}, s.nodes)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(plan.Preview().Notes, "\n"), hint)
	run, _ := plan.Apply(t.Context(), change.Yes)
	assert.Contains(t, run.Nodes[0].Detail, hint)
}
