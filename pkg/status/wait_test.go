package status_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/pkg/status"
)

var eager = status.WaitOptions{Timeout: cluster.NoTimeout, Interval: time.Millisecond}

// afterQuestion returns a context that calls do when the given question of a wait has been answered.
func afterQuestion(ctx context.Context, number int, do func()) context.Context {
	return progress.With(ctx, func(e progress.Event) {
		if e.Type == progress.Ended && e.Kind == progress.Call && e.Name == "ask" {
			number--
			if number == 0 {
				do()
			}
		}
	})
}

func TestWaitAsksOnlyTheNodesThatAreNotThere(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 2})
	require.NoError(t, sim.Host("exe0002").SetFault(clustertest.Down))
	ctx := afterQuestion(t.Context(), 3, func() { assert.NoError(t, sim.Host("exe0002").SetFault(clustertest.Healthy)) })
	results, err := status.Wait(ctx, open(t, sim, cluster.Options{}), first(2), status.ForSSH, eager)
	require.NoError(t, err)
	assert.True(t, results[0].Value && results[1].Value)
	assert.Len(t, sim.Host("exe0001").Commands(), 1)
	assert.Len(t, sim.Host("exe0002").Commands(), 1)
	assert.Empty(t, sim.Changes())
}

func TestWaitSaysWhereTheOthersWereLastSeen(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{})
	site := open(t, sim, cluster.Options{KeepConnections: true})
	nodes := nodeset.MustParse("exe[0001,0049,0060]")
	for goal, want := range map[status.Goal][]string{
		status.ForSlurm:   {"", "", ""},
		status.ForIdle:    {"", "allocated in Slurm", ""},
		status.ForHealthy: {"", "", "drained: DIMM B2 has ECC errors"},
		status.ForOff:     {"its power is on", "its power is on", "its power is on"},
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		results, _ := status.Wait(afterQuestion(ctx, 2, interrupt), site, nodes, goal, eager) // the error is the interrupt
		interrupt()
		for i, r := range results {
			assert.Equal(t, want[i] == "", r.Value, "%s %s", goal, r.Node)
			if want[i] != "" {
				assert.EqualError(t, r.Err, want[i])
			}
		}
		assert.Len(t, results, 3)
	}
}

func TestWaitEndsAtItsTimeoutThoughANodeIsSilent(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 1})
	require.NoError(t, sim.Host("exe0001").SetFault(clustertest.Silent))
	site := open(t, sim, cluster.Options{})
	_, err := status.Wait(t.Context(), site, first(1), status.ForSSH, status.WaitOptions{Timeout: time.Millisecond})
	require.EqualError(t, err, "1 of 1 did not get to ssh within 1ms: exe0001")
	assert.Equal(t, fault.Failed, fault.Of(err))
}

func TestWaitDoesNotPassANodeWhoseChecksWereCutShort(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 1})
	crash := func(context.Context, clustertest.Call) int {
		assert.NoError(t, sim.Host("exe0001").SetFault(clustertest.Down))
		return 0
	}
	sim.Host("exe0001").Install("dmesg", crash)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	site := open(t, sim, cluster.Options{})
	results, _ := status.Wait(afterQuestion(ctx, 2, interrupt), site, first(1), status.ForHealthy, eager) // the error is the interrupt
	assert.False(t, results[0].Value)
}

func TestWaitGivesUpWhereWaitingCannotHelp(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 1})
	site := open(t, sim, wrongBMCPassword())
	results, err := status.Wait(t.Context(), site, nodeset.MustParse("mgmt01"), status.ForIdle, eager)
	require.Error(t, err)
	require.EqualError(t, results[0].Err, "not in Slurm")
	for _, goal := range []status.Goal{status.ForOff, status.ForHealthy} {
		results, _ = status.Wait(t.Context(), site, first(1), goal, eager)
		require.ErrorIs(t, results[0].Err, fault.ErrAuth)
	}
	_, err = status.Wait(t.Context(), site, first(1), "up", eager)
	assert.Equal(t, fault.Usage, fault.Of(err))
}

func wrongBMCPassword() cluster.Options {
	return cluster.Options{Set: []string{"bmc.credential=bmc-new", "bmc.order=[redfish]"}}
}

// watchRounds watches until between has been called after each of that many rounds, and returns the rounds.
func watchRounds(t *testing.T, site *cluster.Cluster, nodes nodeset.Set, count int, between func(done int)) (rounds []status.Round) {
	errEnough := errors.New("enough")
	err := status.Watch(t.Context(), site, nodes, withoutChecks, time.Millisecond, func(round status.Round) error {
		rounds = append(rounds, round)
		between(len(rounds))
		if len(rounds) == count {
			return errEnough
		}
		return nil
	})
	require.ErrorIs(t, err, errEnough)
	return rounds
}

func TestWatchListsChangesOverOpenConnections(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 3})
	rounds := watchRounds(t, open(t, sim, cluster.Options{KeepConnections: true}), first(3), 3, func(done int) {
		if done == 1 {
			sim.Link("exe0002").Pull()
			sim.Link("exe0003").Pull()
		}
	})
	assert.Empty(t, rounds[0].Changes)
	require.Len(t, rounds[1].Changes, 1)
	change := rounds[1].Changes[0]
	assert.Equal(t, "exe[0002-0003]", change.Nodes.String())
	assert.Equal(t, []status.Verdict{status.Healthy, status.LinkDown}, []status.Verdict{change.From, change.To})
	assert.Empty(t, rounds[2].Changes)
	assert.Equal(t, 1, sim.Host("exe0001").Connections())
	assert.Equal(t, 1, sim.Host("login01").Connections())
}

func TestWatchSeesANodeGoAndComeBack(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 1})
	faults := []clustertest.Fault{clustertest.Down, clustertest.Healthy, clustertest.Healthy}
	rounds := watchRounds(t, open(t, sim, cluster.Options{KeepConnections: true}), first(1), 3, func(done int) {
		assert.NoError(t, sim.Host("exe0001").SetFault(faults[done-1]))
	})
	assert.Equal(t, status.NoSSH, rounds[1].Results[0].Value.Verdict)
	assert.Equal(t, status.Healthy, rounds[2].Results[0].Value.Verdict)
}

func TestWatchDoesNotRepeatARefusedBMCPassword(t *testing.T) {
	t.Parallel()
	sim := simulate(t, clustertest.Options{Nodes: 1})
	var refusals []int
	rounds := watchRounds(t, open(t, sim, wrongBMCPassword()), first(1), 3, func(int) {
		refusals = append(refusals, sim.BMC("exe0001").Stats().RefusedPasswords)
	})
	assert.Positive(t, refusals[0])
	assert.Equal(t, refusals[0], refusals[2])
	assert.ErrorIs(t, rounds[2].Results[0].Value.Power.Err, fault.ErrAuth)
}
