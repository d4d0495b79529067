package bmc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestOnlyAnUnhealthyNodeHasAHealthError(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, clustertest.BMCOptions{Unhealthy: true})
	results := r.client().Health(t.Context(), r.nodes)
	require.NoError(t, results.Err())
	assert.NoError(t, results[0].Value.Err())
	assert.ErrorContains(t, results[1].Value.Err(), "not healthy: Fan 2: 0 RPM")
	assert.Equal(t, fault.Failed, fault.Of(results[1].Value.Err()))
}
