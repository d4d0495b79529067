package change_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A queue is a scheduler whose jobs start at set times.
type queue struct {
	starts   map[string]time.Time
	advisory bool
	calls    int
}

func (q *queue) RefusesNothing() bool { return q.advisory }

func (q *queue) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	q.calls++
	busy := nodes.Filter(func(node string) bool {
		start, found := q.starts[node]
		return found && !start.After(time.Now())
	})
	time.Sleep(100 * time.Millisecond)
	if busy.IsEmpty() {
		return nil, nil
	}
	return nil, busyNodes{busy}
}

type busyNodes struct{ nodes nodeset.Set }

func (b busyNodes) Error() string { return b.nodes.String() + " has jobs" }

func (b busyNodes) For(nodes nodeset.Set) error {
	if busy := b.nodes.Intersect(nodes); !busy.IsEmpty() {
		return busyNodes{busy}
	}
	return nil
}

func TestGuardSharesFreshAnswersAndFailsOnlyBusyNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Node N has its turn after N hundredths of a second. Two get a job 2 s before theirs.
		began := time.Now()
		q := &queue{starts: map[string]time.Time{"n500": began.Add(3 * time.Second), "n1000": began.Add(8 * time.Second)}}
		guard, err := change.NewGuard(t.Context(), change.Checks{Jobs: q}, change.Stops, nodeset.MustParse("n[1-1000]"))
		require.NoError(t, err)
		var turns sync.WaitGroup
		for i := 1; i <= 1000; i++ {
			turns.Go(func() {
				time.Sleep(time.Until(began.Add(time.Duration(i) * 10 * time.Millisecond)))
				node := fmt.Sprint("n", i)
				err := guard.Admit(t.Context(), nodeset.MustParse(node))
				if _, busy := q.starts[node]; !busy {
					assert.NoError(t, err)
					return
				}
				assert.EqualError(t, err, node+" has jobs")
				assert.ErrorIs(t, err, fault.ErrNotSent)
				assert.ErrorIs(t, err, change.ErrGuarded)
			})
		}
		turns.Wait()
		assert.LessOrEqual(t, q.calls, 11)
		assert.ErrorContains(t, guard.Admit(t.Context(), nodeset.MustParse("other")), "not part of this change")
	})
}

func TestGuardAsksOnlyWhatMatters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := nodeset.MustParse("n1")
		calls := func(q *queue, effect change.Effect) int {
			guard, err := change.NewGuard(t.Context(), change.Checks{Jobs: q}, effect, nodes)
			require.NoError(t, err)
			time.Sleep(time.Minute)
			require.NoError(t, guard.Admit(t.Context(), nodes))
			return q.calls
		}
		assert.Equal(t, 2, calls(&queue{}, change.Restarts))
		assert.Equal(t, 1, calls(&queue{advisory: true}, change.Restarts))
		assert.Equal(t, 0, calls(&queue{}, change.Starts))

		guard, err := change.NewGuard(t.Context(), change.Checks{}, change.Stops, nodes)
		require.NoError(t, err)
		_, unchecked := guard.Report()
		assert.Equal(t, []string{"whether jobs run on these nodes"}, unchecked)
	})
}

func armedFor(age time.Duration) change.ArmedCheck {
	since := time.Now().Add(-age)
	return func(context.Context, nodeset.Set) ([]change.BootLink, error) {
		return []change.BootLink{{Node: "n2", Since: since}}, nil
	}
}

func TestGuardOfArmedNodes(t *testing.T) {
	nodes := nodeset.MustParse("n[1-2]")
	for name, c := range map[string]struct {
		age     time.Duration
		rule    change.ArmedRule
		refused bool
	}{
		"new":          {59 * time.Minute, change.RefuseStale, false},
		"old":          {61 * time.Minute, change.RefuseStale, true},
		"old, allowed": {61 * time.Minute, change.AllowArmed, false},
		"new, strict":  {0, change.RefuseArmed, true},
	} {
		checks := change.Checks{Armed: armedFor(c.age), IfArmed: c.rule}
		checks.Disarm = func(armed nodeset.Set) string { return "unset " + armed.String() }
		guard, err := change.NewGuard(t.Context(), checks, change.Starts, nodes)
		if c.refused {
			assert.Equal(t, fault.Usage, fault.Of(err), name)
			assert.ErrorContains(t, err, "to disarm, run: unset n2", name)
		} else {
			notes, _ := guard.Report()
			require.Len(t, notes, 1, name)
			assert.Contains(t, notes[0], "n2 is armed, and will be reinstalled", name)
			assert.NoError(t, guard.Admit(t.Context(), nodes), name)
		}

		guard, err = change.NewGuard(t.Context(), checks, change.Stops, nodes)
		require.NoError(t, err, name)
		notes, _ := guard.Report()
		assert.Empty(t, notes, name)
	}
	assert.Equal(t, change.RefuseArmed, change.Checks{IfArmed: change.RefuseArmed}.With(nil, true).IfArmed)
}

func TestGuardRefusesANodeThatIsArmedAfterThePreview(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var links []change.BootLink
		checks := change.Checks{Armed: func(context.Context, nodeset.Set) ([]change.BootLink, error) { return links, nil }}
		guard, err := change.NewGuard(t.Context(), checks, change.Starts, nodeset.MustParse("n[1-2]"))
		require.NoError(t, err)
		links = []change.BootLink{{Node: "n2", Since: time.Now()}}
		time.Sleep(time.Minute)
		assert.NoError(t, guard.Admit(t.Context(), nodeset.MustParse("n1")))
		assert.ErrorContains(t, guard.Admit(t.Context(), nodeset.MustParse("n2")), "n2 is armed")
	})
}

func TestABootServiceThatCannotBeAskedStopsNoRescue(t *testing.T) {
	for want, check := range map[string]change.ArmedCheck{
		"no route": func(context.Context, nodeset.Set) ([]change.BootLink, error) {
			return nil, errors.New("no route")
		},
		"did not answer": func(ctx context.Context, _ nodeset.Set) ([]change.BootLink, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			nodes := nodeset.MustParse("n1")
			guard, err := change.NewGuard(t.Context(), change.Checks{Armed: check}, change.Starts, nodes)
			require.NoError(t, err)
			_, unchecked := guard.Report()
			require.Len(t, unchecked, 1)
			assert.Contains(t, unchecked[0], want)
			assert.NoError(t, guard.Admit(t.Context(), nodes))
		})
	}
}

func TestHoldingRun(t *testing.T) {
	for _, c := range []struct{ reason, comment, want string }{
		{"rolling run abcd2345: reboot", "", "abcd2345"},
		{"fan (before: rolling run abcd2345: reboot)", "", "abcd2345"},
		{"DIMM dead", "see ticket [rolling run abcd2345]", "abcd2345"},
		{"rolling run abcd2345 failed at check: reboot", "", ""},
		{"rolling run abcd2345 failed at check: reboot", "[rolling run abcd2345]", ""},
		{"rolling run abcd2345 failed at check: reboot", "[rolling run zzzz7777]", "zzzz7777"},
		{"rolling run tomorrow", "", ""},
	} {
		assert.Equal(t, c.want, change.HoldingRun(c.reason, c.comment), c)
	}
}
