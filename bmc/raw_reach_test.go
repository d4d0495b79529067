package bmc_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// A busyNode is a job check under which one node has a job while *busy is set.
type busyNode struct {
	node string
	busy *bool
}

func (b busyNode) Check(_ context.Context, nodes nodeset.Set) ([]string, error) {
	if *b.busy && nodes.Contains(b.node) {
		return nil, lateJob{node: b.node}
	}
	return nil, nil
}

func TestARawResetOnASharedBMCChecksTheNodesThatItMayReach(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, plain)
	r.endpoints["n1"].System = "1"
	r.endpoints["twin"] = &bmc.Endpoint{Address: r.bmcs[0].Addr(), System: "12"}
	busy := true
	r.options.Checks.Jobs = busyNode{node: "twin", busy: &busy}
	gate := change.Gate{Known: nodeset.MustParse("n[1-2],twin,nobmc")}
	planFor := func(path string) error {
		request := bmc.PostRequest{Path: path, Body: []byte("{}")}
		_, err := r.client().PlanPost(t.Context(), gate, nodeset.MustParse("n1"), request)
		return err
	}
	const chassisReset = "Chassis/1/Actions/Chassis.Reset"

	assert.NoError(t, planFor("Systems/1/Actions/ComputerSystem.Reset"))
	assert.NoError(t, planFor("Systems/12/LogServices/SEL/Actions/LogService.ClearLog"))
	for _, system := range []string{"Systems/12", "systems//12", "Systems/1/../12", "Systems/%312"} {
		err := planFor(system + "/Actions/ComputerSystem.Reset")
		assert.ErrorContains(t, err, "the path is that of another", system)
		assert.Equal(t, fault.Usage, fault.Of(err), system)
	}
	assert.EqualError(t, planFor(chassisReset), "twin has jobs")

	busy = false
	request := bmc.PostRequest{Path: chassisReset, Body: []byte("{}")}
	plan, err := r.client().PlanPost(t.Context(), gate, nodeset.MustParse("n1"), request)
	require.NoError(t, err)
	assert.Equal(t, []string{"this may also reach twin, on the same BMC"}, plan.Preview().Notes)
	busy = true
	time.Sleep(answerLife)
	results, _ := plan.Apply(t.Context(), change.Yes)
	assert.EqualError(t, results[0].Err, "twin has jobs")
	assert.Zero(t, r.sent("POST"))

	busy = false
	gate.Protected = func(context.Context, nodeset.Set) (nodeset.Set, error) { return nodeset.MustParse("twin"), nil }
	assert.ErrorIs(t, planFor(chassisReset), change.ErrNotAdmitted)
	gate.Force = true
	assert.NoError(t, planFor(chassisReset))
}
