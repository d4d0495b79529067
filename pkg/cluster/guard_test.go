package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
)

func TestClientsHaveTheSitesGuardByDefault(t *testing.T) {
	t.Parallel()
	sim, site := openSimulated(t)
	ctx := t.Context()
	bmcs, err := site.BMC()
	require.NoError(t, err)
	pdus, err := site.PDU()
	require.NoError(t, err)
	one, err := bmcs.BMC(ctx, "exe0049")
	require.NoError(t, err)

	busy := nodeset.MustParse("exe0049")
	off := bmc.PowerRequest{Action: bmc.PowerOff}
	reset := bmc.PostRequest{Path: "Systems/1/Actions/ComputerSystem.Reset", Body: []byte(`{"ResetType": "ForceOff"}`)}
	for name, err := range map[string]error{
		"PlanPower": errorOf(bmcs.PlanPower(ctx, site.Gate(), busy, off)),
		"IPMIOnly":  errorOf(bmcs.IPMIOnly().PlanPower(ctx, site.Gate(), busy, off)),
		"SetPower":  errorOf(one.SetPower(ctx, off)),
		"PlanPost":  errorOf(bmcs.PlanPost(ctx, site.Gate(), busy, reset)),
		"outlets":   errorOf(pdus.PlanPower(ctx, site.Gate(), busy, pdu.PowerRequest{Action: pdu.PowerOff})),
	} {
		assert.ErrorContains(t, err, "exe0049 has jobs", name)
	}
	assert.Empty(t, sim.Changes())
}
