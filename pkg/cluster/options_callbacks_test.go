package cluster

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func TestAPromptWaitsForTheOneThatIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		answered := make(chan struct{})
		o := Options{Prompt: func(context.Context, string) (secrets.Value, error) {
			asked.Add(1)
			<-answered
			return secrets.Value{}, nil
		}}.withCallbacks()
		ask := func(ctx context.Context, want error) {
			_, err := o.Prompt(ctx, "Password:")
			assert.ErrorIs(t, err, want)
		}
		go ask(t.Context(), nil)
		synctest.Wait()

		interrupted, interrupt := context.WithCancel(t.Context())
		go ask(interrupted, context.Canceled)
		go ask(t.Context(), nil)
		synctest.Wait()
		interrupt()
		synctest.Wait()
		assert.EqualValues(t, 1, asked.Load())

		close(answered)
		synctest.Wait()
		assert.EqualValues(t, 2, asked.Load())
	})
}

func TestNotesComeOneAtATime(t *testing.T) {
	var underWay atomic.Int32
	o := Options{Note: func(string) {
		assert.EqualValues(t, 1, underWay.Add(1))
		runtime.Gosched()
		underWay.Add(-1)
	}}.withCallbacks()
	var all sync.WaitGroup
	for range 100 {
		all.Go(func() { o.Note("a note") })
	}
	all.Wait()
}
