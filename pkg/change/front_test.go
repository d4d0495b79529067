package change_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// A countingQueue says which of its busy nodes it was asked about, and counts the questions.
type countingQueue struct {
	busy      nodeset.Set
	calls     int
	nodesSeen int
}

func (q *countingQueue) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	q.calls++
	q.nodesSeen += nodes.Len()
	return nil, busyNodes{q.busy}.For(nodes)
}

// admitInTurn admits the nodes in the given order, 100 a second. Every 50th gets a job
// 2 s before its turn, and only those may be refused.
func admitInTurn(t *testing.T, order []string) *countingQueue {
	t.Helper()
	const perSecond = 100
	q := &countingQueue{}
	synctest.Test(t, func(t *testing.T) {
		guard, err := change.NewGuard(t.Context(), change.Checks{Jobs: q}, change.Stops, nodeset.OfValid(order...))
		require.NoError(t, err)
		for i, node := range order {
			if later := i + 2*perSecond; i%50 == 0 && later < len(order) {
				q.busy = q.busy.Union(nodeset.OfValid(order[later]))
			}
			err := guard.Admit(t.Context(), nodeset.OfValid(node))
			require.Equal(t, q.busy.Contains(node), err != nil, node)
			time.Sleep(time.Second / perSecond)
		}
	})
	return q
}

func numberedNodes(count int) []string {
	return slices.Collect(nodeset.MustParse(fmt.Sprintf("n[1-%d]", count)).All())
}

func TestTheQuestionsOfALargeChangeGrowWithItsSize(t *testing.T) {
	for _, count := range []int{2000, 10_000} {
		q := admitInTurn(t, numberedNodes(count))
		assert.LessOrEqual(t, q.calls, count/100+1)
		assert.Less(t, q.nodesSeen, 15*count)
	}
}

func TestALargeChangeInAnyOrderMissesNoJob(t *testing.T) {
	const count = 5000
	backwards := numberedNodes(count)
	slices.Reverse(backwards)
	var runs []string
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(count / 125) {
		runs = append(runs, backwards[i*125:][:125]...)
	}
	for _, order := range [][]string{backwards, runs} {
		assert.LessOrEqual(t, admitInTurn(t, order).calls, 2*count/100)
	}
}

func TestAskAgainForgetsEveryAnswerOfALargeChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := &countingQueue{}
		guard, err := change.NewGuard(t.Context(), change.Checks{Jobs: q}, change.Stops, nodeset.MustParse("n[1-5000]"))
		require.NoError(t, err)
		q.busy = nodeset.MustParse("n[1,5000]")
		guard.AskAgain()
		for node := range q.busy.All() {
			assert.EqualError(t, guard.Admit(t.Context(), nodeset.OfValid(node)), node+" has jobs")
		}
	})
}
