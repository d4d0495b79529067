package stalled_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
)

func TestAWatchEndsOnlyWhatStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalls := make(chan error, 1)
		watch := stalled.NewWatch(0, func(err error) { stalls <- err })
		defer watch.Stop()
		for range 1000 {
			time.Sleep(4 * time.Minute)
			_, _ = watch.Write([]byte("x"))
		}
		done := watch.Allow(1, 100<<30)
		time.Sleep(time.Hour)
		done()
		assert.Empty(t, stalls)

		silentSince := time.Now()
		assert.ErrorIs(t, <-stalls, fault.ErrTimeout)
		assert.Equal(t, 5*time.Minute, time.Since(silentSince))
	})
}
