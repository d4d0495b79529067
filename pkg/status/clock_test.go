package status

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/progress"
)

func TestTheClockStandsStillForAPerson(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock(10 * time.Second)
		began := time.Now()
		ctx, _ := progress.Start(progress.With(t.Context(), c.listen), progress.Info{})
		err := c.bound(ctx, func(ctx context.Context) error {
			time.Sleep(4 * time.Second)
			outer := progress.Suspend(ctx)
			inner := progress.Suspend(ctx)
			inner()
			time.Sleep(time.Minute)
			outer()
			<-ctx.Done()
			return ctx.Err()
		})
		assert.Equal(t, 70*time.Second, time.Since(began))
		assert.ErrorIs(t, err, fault.ErrTimeout)
		assert.Equal(t, fault.Unreachable, fault.Of(err))
	})
}
