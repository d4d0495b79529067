package secrets_test

import (
	"context"
	"io/fs"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func TestACacheSharesAFailureOnlyWithinOnePieceOfWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache secrets.Cache
		fetches := 0
		problem := fs.ErrNotExist
		proceed := make(chan struct{})
		get := func(ctx context.Context) error {
			_, err := cache.Get(ctx, "key", func(context.Context) (secrets.Value, error) {
				<-proceed
				fetches++
				return secrets.New("secret"), problem
			})
			return err
		}
		var waiting sync.WaitGroup
		for range 10 {
			waiting.Go(func() { assert.ErrorIs(t, get(t.Context()), fs.ErrNotExist) })
		}
		synctest.Wait()
		close(proceed)
		waiting.Wait()
		assert.Equal(t, 1, fetches, "those who wait share the answer")

		work := secrets.ShareFailures(t.Context())
		require.Error(t, get(work))
		require.Error(t, get(work))
		assert.Equal(t, 2, fetches)

		problem = nil
		require.NoError(t, get(t.Context()))
		require.NoError(t, get(t.Context()))
		assert.Equal(t, 3, fetches)
	})
}
