package bmc_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const pxeOnce = `{"Boot": {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": "Once"}}`

func (r *rack) planPatch(path, body string) (change.Preview, error) {
	plan, err := r.client().PlanPatch(r.t.Context(), change.Gate{}, r.nodes, bmc.PatchRequest{Path: path, Body: []byte(body)})
	if err != nil {
		return change.Preview{}, err
	}
	return plan.Preview(), nil
}

func TestPatchesGetTheChecksOfTheirEffect(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	var asked []string
	r.options.Checks.Jobs = everyJob(func() bool {
		asked = append(asked, "jobs")
		return false
	})
	r.options.Checks.Armed = func(context.Context, nodeset.Set) ([]change.BootLink, error) {
		asked = append(asked, "armed")
		return nil, nil
	}
	for body, want := range map[string]string{
		pxeOnce:                          "armed",
		`{"boot": {"BootOrder": ["1"]}}`: "armed",
		`{"Boot": {"BootSourceOverrideEnabled": "Disabled"}}`: "",
		`{"PowerState": "Off"}`:                               "armed jobs",
		`{"ResetType": "ForceOff"}`:                           "jobs",
		`{"AssetTag": "A1"}`:                                  "",
	} {
		asked = nil
		_, err := r.planPatch("Systems/1", body)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(asked, " "), body)
	}
	assert.Empty(t, r.bmcs[0].Stats().Requests)
}

func TestPatchesThatAreRefused(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	r.endpoints["n1"].System = "1"
	for _, c := range []struct{ path, body, want string }{
		{"Systems/12", pxeOnce, "the path is that of another"},
		{"Systems/1/Actions/ComputerSystem.Reset", pxeOnce, "is an action"},
		{"/cgi/power", pxeOnce, "outside /redfish"},
		{"Systems/1", `[]`, "not a JSON object"},
		{"Systems/1", `{}`, "not a JSON object"},
	} {
		_, err := r.planPatch(c.path, c.body)
		require.ErrorContains(t, err, c.want, c)
		assert.Equal(t, fault.Usage, fault.Of(err), c)
	}
	preview, err := r.planPatch("AccountService/Accounts/2", `{"Password": "hunter22"}`)
	require.NoError(t, err)
	assert.NotContains(t, preview.Actions[0].Text, "hunter22")

	assert.Equal(t, change.NotSent, change.OutcomeOf(r.delete("Chassis/9")))
	assert.Zero(t, r.sent("DELETE"))
	require.NoError(t, r.patch("Systems/1", pxeOnce))
	assert.Equal(t, []string{"boot Pxe Once"}, r.changes())
}

func TestPatchOfABootOverrideThatIsDroppedFails(t *testing.T) {
	t.Parallel()
	r := newRack(t, with(clustertest.IgnoresBoot))
	assert.ErrorContains(t, r.patch("Systems/1", pxeOnce), `Boot.BootSourceOverrideEnabled reads "Disabled"`)
}

func TestEditsThatAreAcceptedAndDroppedFail(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "gigabyte-h262")
	var reads atomic.Int64
	r.breakPath("Thing", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"Uptime": %d, "Order": ["a", "b", ""]}`, reads.Add(1))
	})
	require.NoError(t, r.patch("Thing", `{"Order": ["a", "b"]}`))
	require.NoError(t, r.patch("Thing", `{"Order": [{}, null]}`))
	assert.ErrorContains(t, r.patch("Thing", `{"Order": ["b", "a"]}`), "Order reads")
	assert.ErrorContains(t, r.delete("Thing"), "still there")
}
