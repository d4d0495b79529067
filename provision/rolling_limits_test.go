package provision_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
	"github.com/clusterctl/clusterctl/provision"
)

// byRack returns a reboot with one node of a rack out at a time, and has the world object to a second.
func (w *world) byRack(l provision.RollingLimits, rackSize int) provision.Rolling {
	rackOf := func(node string) string {
		number, _ := strconv.Atoi(node[1:])
		return fmt.Sprint("r", (number-1)/rackSize+1)
	}
	w.onReboot = func(m *machine) {
		for _, other := range w.machines {
			isOut := other != m && other.reboots > 0 && other.reason != ""
			assert.False(w.t, isOut && rackOf(other.name) == rackOf(m.name), "%s and %s are both out", m.name, other.name)
		}
	}
	r := w.rolling(l)
	r.MaxPer = map[string]int{"rack": 1}
	r.Attributes = func(node string) map[string]string { return map[string]string{"rack": rackOf(node)} }
	return r
}

func TestEachRackKeepsToItsLimit(t *testing.T) {
	for _, job := range []time.Duration{0, 10 * time.Minute} {
		inWorld(t, 6, func(t *testing.T, w *world) {
			for _, m := range w.machines {
				m.job = job
			}
			run, err := w.start(t.Context(), w.byRack(limits(6, 0), 2))
			require.NoError(t, err)
			assert.Equal(t, 6, run.In(provision.NodeBack).Len())
			assert.Equal(t, 3, w.mostDown, "the racks go side by side")
			assert.LessOrEqual(t, w.mostWaiting, 3)
		})
	}
}

func TestAFailedNodeHoldsUpOnlyItsRack(t *testing.T) {
	inWorld(t, 6, func(t *testing.T, w *world) {
		w.machines["n1"].bad = true
		w.machines["n2"].jobsEnd = time.Now().Add(time.Hour)
		run, err := w.start(t.Context(), w.byRack(limits(4, 2), 3))
		require.ErrorIs(t, err, provision.ErrGroupUnavailable)
		assert.ErrorContains(t, err, "n[2-3] cannot start, since failed nodes use up the limit of 1 for rack r1")
		assert.Equal(t, []string{failedCheck, "pending 0", "pending 0", "back 1", "back 1", "back 1"}, w.endState(run))

		w.machines["n1"].reason = ""
		run, _ = w.resume(w.byRack(limits(4, 2), 3), run.ID)
		assert.Equal(t, "n[2-6]", run.In(provision.NodeBack).String())
	})
}

func TestAttributesThatNodesLack(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		r := w.byRack(limits(3, 0), 1)
		r.Attributes = func(node string) map[string]string { return map[string]map[string]string{"n1": {"rack": "a"}}[node] }
		plan, err := r.Plan(t.Context(), change.Gate{}, w.nodes)
		require.NoError(t, err)
		assert.Contains(t, plan.Preview().Notes, "n[2-3]: no rack in the inventory, so they count as one rack")
		_, err = plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		assert.Equal(t, 2, w.mostDown)

		r.MaxPer = map[string]int{"rak": 1}
		_, err = r.Plan(t.Context(), change.Gate{}, w.nodes)
		assert.EqualError(t, err, `refused: none of n[1-3] has the attribute "rak"; they have rack`)
		assert.Equal(t, fault.Usage, fault.Of(err))
	})
}

func TestNoNodeStartsAfterTheDeadline(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		w.machines["n3"].jobsEnd = time.Now().Add(time.Hour)
		r := w.rolling(limits(1, 0))
		r.Until = time.Now().Add(time.Minute)
		w.after(2*time.Minute, "n3", func(m *machine) { assert.Empty(t, m.reason, "it is given back while n1 is still out") })
		run, err := w.start(t.Context(), r)
		require.ErrorIs(t, err, provision.ErrDeadline)
		assert.Equal(t, provision.RunStopped, run.Status)
		assert.Equal(t, []string{"back 1", "pending 0", "pending 0"}, w.endState(run))
		assert.Equal(t, 1, w.machines["n3"].drains)

		_, err = r.Plan(t.Context(), change.Gate{}, w.nodes)
		assert.ErrorContains(t, err, "has passed, so no node could start")
		plan, err := r.PlanResume(t.Context(), change.Gate{}, run.ID)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(plan.Preview().Notes, "\n"), "no longer holds")
		run, err = plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		assert.Equal(t, []string{"back 1", "back 1", "back 1"}, w.endState(run))
	})
}

func TestADeadlineOutlastsACrash(t *testing.T) {
	for stage, want := range map[string]string{
		provision.StageBootID:    "pending 0",
		provision.StageReboot:    "pending 0",
		provision.StageAwaitBoot: "back 1",
	} {
		inWorld(t, 2, func(t *testing.T, w *world) {
			r := w.rolling(limits(1, 0))
			r.Until = time.Now().Add(time.Hour)
			first := r
			first.Shell.Runner = &process{world: w}
			run, _ := w.start(t.Context(), cutAfterAnnouncing(first, stage))
			time.Sleep(2 * time.Hour)
			run, err := w.resume(r, run.ID)
			assert.ErrorIs(t, err, provision.ErrDeadline, stage)
			assert.Equal(t, []string{want, "pending 0"}, w.endState(run), stage)
		})
	}
}

// cutAfterAnnouncing is dieIn, but the stage does not reach the node.
func cutAfterAnnouncing(r provision.Rolling, stage string) provision.Rolling {
	r = dieIn(r, stage)
	watch := r.Watch
	r.Watch = func(n provision.RunNode) {
		watch(n)
		if n.Stage == stage {
			r.Shell.Runner.(*process).dead.Store(true)
		}
	}
	return r
}

func TestARunSaysHowLongJobsCanHoldItUp(t *testing.T) {
	inWorld(t, 3, func(t *testing.T, w *world) {
		last := time.Now().Add(20 * time.Minute)
		w.machines["n2"].jobsEnd = last
		w.machines["n3"].jobsEnd = time.Now().Add(10 * time.Minute)
		holdups := []progress.Holdup{{}}
		ctx := progress.With(t.Context(), func(e progress.Event) {
			if e.Kind == progress.Step && e.Type == progress.Updated && e.Holdup != holdups[len(holdups)-1] {
				holdups = append(holdups, e.Holdup)
			}
		})
		_, err := w.start(ctx, w.rolling(limits(1, 0)))
		require.NoError(t, err)
		assert.Equal(t, []progress.Holdup{{}, {Targets: 2, Until: last}, {Targets: 1, Until: last}, {}}, holdups)
	})
}
