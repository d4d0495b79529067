package change_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
)

// A slowScheduler looks at its queue at once, and takes a while to answer.
type slowScheduler struct {
	delay time.Duration

	mu sync.Mutex
	// looked is the time of the look behind the latest answer.
	looked time.Time
	calls  int
}

func (s *slowScheduler) Check(context.Context, nodeset.Set) ([]string, error) {
	looked := time.Now()
	time.Sleep(s.delay)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.looked = looked
	s.calls++
	return nil, nil
}

func TestTheTimeThatAnAnswerTakesCountsTowardsItsAge(t *testing.T) {
	for _, delay := range []time.Duration{0, 1200 * time.Millisecond, 1700 * time.Millisecond, 5 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			node := nodeset.MustParse("n1")
			scheduler := &slowScheduler{delay: delay}
			guard, err := change.NewGuard(t.Context(), change.Checks{Jobs: scheduler}, change.Stops, node)
			require.NoError(t, err)
			oldest := max(2*time.Second, delay+300*time.Millisecond)

			var turns sync.WaitGroup
			for range 200 {
				turns.Go(func() {
					assert.NoError(t, guard.Admit(t.Context(), node))
					scheduler.mu.Lock()
					defer scheduler.mu.Unlock()
					assert.Less(t, time.Since(scheduler.looked), oldest, delay)
				})
				time.Sleep(50 * time.Millisecond)
			}
			turns.Wait()
			assert.LessOrEqual(t, scheduler.calls, 11, delay)
		})
	}
}
