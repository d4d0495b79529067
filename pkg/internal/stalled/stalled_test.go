package stalled_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/internal/stalled"
)

func TestAnInterruptLeavesTheWorkBehind(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := stalled.Do(ctx, func() (int, error) {
		interrupt()
		<-t.Context().Done()
		return 1, nil
	})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() { assert.Contains(t, recover(), "a bug") }()
	_, _ = stalled.Do(t.Context(), func() (int, error) { panic("a bug") })
}
