package bmc_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestCheckupKeepsWhatABMCCanTell(t *testing.T) {
	t.Parallel()
	r := newRack(t, clustertest.BMCOptions{Capture: []byte(`{
		"/redfish/v1": {"Systems": {"@odata.id": "/redfish/v1/Systems"}},
		"/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]},
		"/redfish/v1/Systems/1": {"Id": "1", "PowerState": "On"}}`)})
	checkup := func() bmc.Checkup {
		unbounded := func(ctx context.Context, read func(context.Context) error) error { return read(ctx) }
		results := r.client().Checkups(t.Context(), r.nodes, unbounded)
		require.NoError(t, results[0].Err)
		return results[0].Value
	}
	u := checkup()
	assert.Equal(t, bmc.Power{State: bmc.On, Protocol: bmc.Redfish}, u.Power)
	assert.ErrorIs(t, u.HealthErr, errors.ErrUnsupported)
	assert.ErrorIs(t, u.LogErr, errors.ErrUnsupported)

	startIPMI(t, 17).serve(r)
	assert.ErrorContains(t, checkup().HealthErr, "; ipmi: the BMC refused sensors", "IPMI is asked too, and this server has none")
}
