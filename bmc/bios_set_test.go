package bmc_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestBIOSIsSentOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	results := r.setBIOS("smt=enabled", "BootMode=UEFI", "NumaNodesPerSocket=02")
	want := []bmc.BIOSChange{{Name: "NumaNodesPerSocket", Current: "4", Next: "2"}, {Name: "SMT", Current: "Disabled", Next: "Enabled"}}
	assert.Equal(t, want, results[0].Value)
	assert.Equal(t, want, r.client().PendingBIOS(t.Context(), r.nodes)[0].Value)

	assert.Empty(t, r.setBIOS("SMT=Enabled")[0].Value, "it waits already")
	require.NoError(t, r.setBIOS("SMT=Disabled")[0].Err)
	assert.Equal(t, want[:1], r.client().PendingBIOS(t.Context(), r.nodes)[0].Value)
	assert.Equal(t, []string{"bios NumaNodesPerSocket=2 SMT=Enabled", "bios SMT=Disabled"}, r.changes())

	_, err := r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
	require.NoError(t, err)
	assert.Empty(t, r.client().PendingBIOS(t.Context(), r.nodes)[0].Value)
}

func TestBIOSRequestsAreChecked(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain)
	for settings, want := range map[string]string{
		"Numa=1":                     `no setting "Numa", but has NumaNodesPerSocket`,
		"Turbo=1":                    `is named "Turbo"`,
		"SMT=":                       "use one of Enabled, Disabled",
		"NumaNodesPerSocket=5":       "use a whole number from 1 to 4",
		"NumaNodesPerSocket=1.0":     "use a whole number from 1 to 4",
		"SMT=Enabled smt=Disabled":   "SMT is given two values",
		"SetupPasswordHash=hunter22": "holds a secret",
		"=1":                         "has no name",
		"":                           "give either",
	} {
		_, err := r.planBIOS(strings.Fields(settings)...)
		require.ErrorContains(t, err, want, settings)
		assert.NotContains(t, err.Error(), "hunter22")
		assert.Equal(t, fault.Usage, fault.Of(err), settings)
	}
	assert.Zero(t, r.sent("PATCH"))
}

func TestBIOSOfANodeThatCannotBeReadFailsAlone(t *testing.T) {
	t.Parallel()
	r := newRack(t, plain, plain)
	r.bmcs[0].SetFault("GET", clustertest.BMCDrops)
	plan, err := r.planBIOS("SMT=Enabled")
	r.bmcs[0].SetFault("GET", clustertest.BMCHealthy)
	results := carryOut[[]bmc.BIOSChange](t)(plan, err)
	assert.Equal(t, change.NotSent, change.OutcomeOf(results[0].Err), "the preview has shown nothing for it")
	assert.Empty(t, r.changes())
	assert.NoError(t, results[1].Err)
}

// biosOfCapture returns only the BIOS and the registries of a full capture, with some attributes replaced.
func biosOfCapture(t *testing.T, name, biosPath string, edits ...map[string]any) (machines []clustertest.BMCOptions) {
	data, err := os.ReadFile(lab.Data(t, "redfish-full/"+name+".json"))
	require.NoError(t, err)
	var all map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &all))
	kept := map[string]any{}
	for path, body := range all {
		lower := strings.ToLower(path)
		if strings.Count(lower, "/") <= 4 || strings.Contains(lower, "regist") || strings.HasPrefix(lower, biosPath+"/") {
			kept[lower] = body
		}
		if strings.TrimSuffix(lower, "/") == biosPath {
			data = body
		}
	}
	for _, edit := range edits {
		var bios map[string]any
		require.NoError(t, json.Unmarshal(data, &bios))
		for attribute, value := range edit {
			require.Contains(t, bios["Attributes"], attribute)
			bios["Attributes"].(map[string]any)[attribute] = value
		}
		delete(kept, biosPath+"/")
		kept[biosPath] = bios
		capture, err := json.Marshal(kept)
		require.NoError(t, err)
		machines = append(machines, clustertest.BMCOptions{Capture: capture})
	}
	return machines
}

func TestBIOSLikeAnotherNode(t *testing.T) {
	t.Parallel()
	const adapter = "MellanoxNetworkAdapter_A088C2C36F6E__Slot15_"
	for name, c := range map[string]struct {
		bios    string
		model   map[string]any
		sent    string
		leftOut string
	}{
		"dell-r750": {
			bios: "system.embedded.1",
			model: map[string]any{
				"SysProfile": "Custom", "ProcC1E": "Enabled", // the first unlocks the second
				"SystemServiceTag": "ABC1234", "AssetTag": "A1", "IscsiDev1Con1Ip": "192.0.2.1", "SHA256SetupPassword": "ab12",
			},
			sent:    "ProcC1E=Enabled SysProfile=Custom",
			leftOut: "AssetTag, IscsiDev1Con1Ip, SystemServiceTag",
		},
		"hpe-dl385": {
			bios:    "1",
			model:   map[string]any{"ProcSMT": "Disabled", "SerialNumber": "X1", "ServerName": "n2", "RestoreDefaults": "Yes"},
			sent:    "ProcSMT=Disabled",
			leftOut: "RestoreDefaults, SerialNumber, ServerName",
		},
		"lenovo-sr670": { // has no registry
			bios: "1",
			model: map[string]any{
				"BootModes_SystemBootMode": "LegacyMode",
				adapter + "PrimaryDNS":     "192.0.2.1", adapter + "VirtualMACAddress": "02:00:00:00:00:01",
			},
			sent:    "BootModes_SystemBootMode=LegacyMode",
			leftOut: adapter + "PrimaryDNS, " + adapter + "VirtualMACAddress",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRack(t, biosOfCapture(t, name, "/redfish/v1/systems/"+c.bios+"/bios", nil, c.model)...)
			plan, err := r.client().PlanBIOS(t.Context(), change.Gate{}, nodeset.MustParse("n[1-2]"), bmc.BIOSRequest{Like: "n2"})
			require.NoError(t, carryOut[[]bmc.BIOSChange](t)(plan, err).Err())
			assert.Equal(t, []string{"bios " + c.sent}, r.changes())
			assert.Empty(t, r.bmcs[1].Stats().Changes)
			assert.Contains(t, plan.Preview().Notes, "n1: not copied, since each machine has its own: "+c.leftOut)
		})
	}
}
