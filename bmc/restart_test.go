package bmc_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
)

func TestRestartLeavesTheNodeAndItsTaskAlone(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.ResetTask))
	result := r.restart(bmc.RestartRequest{Wait: true})[0]
	require.NoError(t, result.Err)
	assert.Positive(t, result.Value.BackAfter)
	assert.Equal(t, []string{"restart BMC GracefulRestart"}, r.changes())
	assert.Zero(t, r.sent("GET /redfish/v1/TaskService"))
	assert.Equal(t, 4, r.sent("GET /redfish/v1/Managers/BMC"), "one before, two while it is away, and one after")
}

func TestRestartThatIsNeverSeenIsNoSuccess(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.IgnoresRepairs))
	err := r.restart(bmc.RestartRequest{Wait: true, WaitTimeout: time.Millisecond})[0].Err
	require.ErrorContains(t, err, "the restart was sent, but the BMC was not seen to restart")
	assert.Equal(t, change.Unknown, change.OutcomeOf(err))

	r = newRack(t, plain)
	err = r.restart(bmc.RestartRequest{Wait: true, WaitTimeout: time.Millisecond})[0].Err
	require.ErrorContains(t, err, "the BMC is not back after 1ms")
	assert.Equal(t, change.Unknown, change.OutcomeOf(err))
}

func TestRestartOfASharedBMC(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, plain)
	r.endpoints["twin"] = r.endpoints["n1"]
	r.endpoints["other"] = &bmc.Endpoint{Address: r.bmcs[0].Addr(), System: "3"}
	gate := change.Gate{Known: nodeset.MustParse("n[1-2],twin,other")}
	planFor := func(client *bmc.Client) error {
		_, err := client.PlanRestart(t.Context(), gate, nodeset.MustParse("n1"), bmc.RestartRequest{})
		return err
	}

	busy := true
	r.options.Checks.Jobs = busyNode{node: "other", busy: &busy}
	require.NoError(t, planFor(r.client()), "jobs go on while their BMC restarts")
	_, err := r.client().IPMIOnly().PlanRestart(t.Context(), gate, nodeset.MustParse("other"), bmc.RestartRequest{})
	require.NoError(t, err, "IPMI can restart the BMC of one system among several")
	gate.Protected = func(context.Context, nodeset.Set) (nodeset.Set, error) { return nodeset.MustParse("other"), nil }
	require.ErrorIs(t, planFor(r.client()), change.ErrNotAdmitted)
	require.ErrorIs(t, planFor(r.client().IPMIOnly()), change.ErrNotAdmitted)
	gate.Protected = nil

	plan, err := r.client().PlanRestart(t.Context(), gate, nodeset.MustParse("n[1-2],twin"), bmc.RestartRequest{})
	require.NoError(t, err)
	assert.Equal(t, []string{"this may also reach other, on the same BMC", "n1,twin share a BMC, which gets this once"}, plan.Preview().Notes)
	assert.Empty(t, r.bmcs[0].Stats().Requests)
	results, err := plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, results[0].Value, results[2].Value)
	assert.Len(t, r.changes(), 1)
	assert.Len(t, r.bmcs[1].Stats().Changes, 1)
}

// managersCapture is a BMC whose system names no manager, with two managers as given.
func managersCapture(a, b string) clustertest.BMCOptions {
	return clustertest.BMCOptions{Capture: []byte(`{
		"/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]},
		"/redfish/v1/Systems/1": {"Id": "1"},
		"/redfish/v1/Managers": {"Members": [{"@odata.id": "/redfish/v1/Managers/A"}, {"@odata.id": "/redfish/v1/Managers/B"}]},
		"/redfish/v1/Managers/A": {"Id": "A", ` + a + `},
		"/redfish/v1/Managers/B": {"Id": "B", ` + b + `}}`)}
}

func TestRestartNeverGuesses(t *testing.T) {
	t.Parallel()
	offers := func(id, types string) string {
		return `"Actions": {"#Manager.Reset": {"target": "/redfish/v1/Managers/` + id + `/Reset",
			"ResetType@Redfish.AllowableValues": [` + types + `]}}`
	}
	const foreign = `"Links": {"ManagerForServers": [{"@odata.id": "/redfish/v1/Systems/2"}]}, `
	a := offers("A", `"ForceRestart"`)
	b := offers("B", `"ForceRestart"`)

	r := newRack(t, managersCapture(a, b), managersCapture(offers("A", `"GracefulShutdown", "PowerCycle"`), `"Name": "B"`),
		managersCapture(foreign+a, b))
	results := r.restart(bmc.RestartRequest{})
	require.ErrorContains(t, results[0].Err, "any of the managers A, B")
	require.ErrorIs(t, results[1].Err, errors.ErrUnsupported)
	assert.Equal(t, change.NotSent, change.OutcomeOf(results[0].Err))
	assert.Empty(t, r.changes())
	assert.Empty(t, r.bmcs[1].Stats().Changes)
	assert.Equal(t, []string{"restart B ForceRestart"}, r.bmcs[2].Stats().Changes)
}

func TestRestartTriesIPMIOnlyIfNothingWasSent(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	server := startIPMI(t, 17, 3)
	server.serve(r)

	r.bmcs[0].SetFault("GET", clustertest.BMCDrops)
	result := r.restart(bmc.RestartRequest{})[0]
	require.NoError(t, result.Err)
	assert.Equal(t, bmc.Restart{Protocol: bmc.IPMI, Sent: "ColdReset"}, result.Value)

	r.bmcs[0].SetFault("GET", clustertest.BMCHealthy)
	right := r.options.Credential
	r.options.Credential = bmc.Account("admin", secrets.New("wrong"))
	require.ErrorIs(t, r.restart(bmc.RestartRequest{})[0].Err, fault.ErrAuth)
	r.options.Credential = right
	r.bmcs[0].SetFault("POST", clustertest.BMCDrops)
	require.ErrorIs(t, r.restart(bmc.RestartRequest{})[0].Err, bmc.ErrRestartNotSeen)
	assert.EqualValues(t, 1, server.resets.Load())
}
