package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

var ten = nodeset.MustParse("n[0-9]")

// backwards takes 10 s for n0 and 1 s for n9, on the clock of a synctest bubble.
func backwards(ctx context.Context, node string) (string, error) {
	select {
	case <-time.After(time.Duration('9'+1-node[1]) * time.Second):
		return node + "!", nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func failOn(nodes ...string) fanout.Func[bool] {
	return func(_ context.Context, node string) (bool, error) {
		if slices.Contains(nodes, node) {
			return false, errors.New("no")
		}
		return true, nil
	}
}

func TestMapKeepsTheLimitAndTheOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		running := 0
		most := 0
		count := func(delta int) {
			mu.Lock()
			running += delta
			most = max(most, running)
			mu.Unlock()
		}
		results := fanout.Map(t.Context(), ten, fanout.Options{Limit: 3}, func(ctx context.Context, node string) (string, error) {
			count(1)
			defer count(-1)
			return backwards(ctx, node)
		})
		assert.Equal(t, 3, most)
		require.NoError(t, results.Err())
		assert.Equal(t, fanout.Result[string]{Node: "n7", Value: "n7!", Took: 3 * time.Second}, results[7])
	})
	assert.Empty(t, fanout.Map(t.Context(), nodeset.Set{}, fanout.Options{}, failOn()))
}

func TestStreamYieldsResultsAsTheyFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished strings.Builder
		for r := range fanout.Stream(t.Context(), ten, fanout.Options{}, backwards) {
			finished.WriteString(r.Node[1:])
		}
		assert.Equal(t, "9876543210", finished.String())
	})
}

func TestLeavingAStreamCancelsAndWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var returned atomic.Int32
		began := time.Now()
		for range fanout.Stream(t.Context(), ten, fanout.Options{}, func(ctx context.Context, node string) (string, error) {
			defer returned.Add(1)
			return backwards(ctx, node)
		}) {
			break
		}
		assert.EqualValues(t, 10, returned.Load())
		assert.Equal(t, time.Second, time.Since(began))
	})
}

func TestAnInterruptStartsNothingNew(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	results := fanout.Map(ctx, ten, fanout.Options{Limit: 1}, func(ctx context.Context, node string) (bool, error) {
		if node == "n2" {
			cancel(errors.New("the caller's own cause"))
		}
		return true, context.Cause(ctx)
	})
	assert.Equal(t, fault.Interrupted, fault.Of(results.Err()))
	assert.EqualError(t, results.Err(), "8 of 10 hosts interrupted: n[2-9]")
	assert.NotErrorIs(t, results[2].Err, fault.ErrNotSent)
	assert.ErrorIs(t, results[3].Err, fault.ErrNotSent)
	assert.False(t, results[3].Value)
}

func TestATimeoutIsForEachNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results := fanout.Map(t.Context(), ten, fanout.Options{Limit: 1, Timeout: 8500 * time.Millisecond}, backwards)
		assert.Equal(t, "n[0-1]", results.Failed().String())
		assert.ErrorIs(t, results[0].Err, fault.ErrTimeout)
		assert.Equal(t, fault.Failed, fault.Of(results.Err()))
	})
}

func TestAPanicFailsOnlyItsNode(t *testing.T) {
	results := fanout.Map(t.Context(), ten, fanout.Options{Limit: 1}, func(_ context.Context, node string) (bool, error) {
		switch node {
		case "n1":
			panic("boom")
		case "n2":
			runtime.Goexit()
		}
		return true, nil
	})
	assert.Equal(t, "n[1-2]", results.Failed().String())
	panicked, ok := errors.AsType[*fanout.PanicError](results[1].Err)
	require.True(t, ok)
	assert.Contains(t, string(panicked.Stack), "map_test.go")
}

func TestBatches(t *testing.T) {
	assert.Equal(t, []int{5, 5}, fanout.Options{Batch: 8}.BatchSizes(10))
	assert.Equal(t, []int{3, 3, 2, 2}, fanout.Options{Batch: 3}.BatchSizes(10))
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		results := fanout.Map(t.Context(), ten, fanout.Options{Batch: 2, Limit: 1, Pause: time.Minute, StopAfter: 2}, failOn("n0", "n4"))
		assert.EqualError(t, results.Err(), "2 of 10 hosts failed: n[0,4]; 4 not tried: n[6-9]", "a batch that has begun is finished")
		assert.Equal(t, 2*time.Minute, time.Since(began))
	})
	results := fanout.Map(t.Context(), ten, fanout.Options{Limit: 1, StopAfter: 1}, failOn("n4"))
	assert.EqualError(t, results.Err(), "1 of 10 hosts failed: n4; 5 not tried: n[5-9]")
}

func TestTheWorstClassWins(t *testing.T) {
	classes := map[string]fault.Class{"n1": fault.Failed, "n2": fault.Unreachable, "n3": fault.Usage}
	results := fanout.Map(t.Context(), nodeset.MustParse("n[1-3]"), fanout.Options{}, func(_ context.Context, node string) (bool, error) {
		return false, fault.Errorf(classes[node], "no")
	})
	assert.Equal(t, fault.Unreachable, fault.Of(results.Err()))
}

func TestEverySpanEnds(t *testing.T) {
	open := map[uint64]bool{}
	targets := 0
	ctx, cancel := context.WithCancel(progress.With(t.Context(), func(e progress.Event) {
		switch e.Type {
		case progress.Started:
			open[uint64(e.Span)] = true
			if e.Kind == progress.Target {
				targets++
			}
		case progress.Ended:
			delete(open, uint64(e.Span))
		}
	}))
	fanout.Map(ctx, ten, fanout.Options{Batch: 3, Pause: time.Hour}, func(context.Context, string) (bool, error) {
		cancel()
		return true, nil
	})
	assert.Equal(t, 10, targets)
	assert.Empty(t, open)
}

func TestAFanOutIsSafeToRepeatOnlyIfNoNodeGotIt(t *testing.T) {
	refused := fault.Mark(fault.Wrap(fault.Unreachable, &net.OpError{Op: "dial", Err: io.EOF}), fault.ErrNotSent, fault.ErrAuth)
	sum := func(errs ...error) error {
		results := make(fanout.Results[int], len(errs))
		for i, err := range errs {
			results[i] = fanout.Result[int]{Node: fmt.Sprint("n", i), Err: err}
		}
		return results.Err()
	}
	assert.ErrorIs(t, sum(refused, refused), fault.ErrNotSent)
	assert.ErrorIs(t, sum(refused, fault.ErrNotTried), fault.ErrNotTried)
	assert.Equal(t, fault.ErrOutcomeUnknown, fault.Delivery(sum(refused, fault.ErrOutcomeUnknown)))
	for _, other := range []error{nil, fanout.ExitError(1)} {
		err := sum(refused, other, fault.ErrNotTried)
		assert.NoError(t, fault.Delivery(err))
		assert.Equal(t, fault.Unreachable, fault.Of(err))
		assert.ErrorIs(t, err, fault.ErrAuth)
		assert.ErrorAs(t, err, new(*net.OpError))
	}
}
