package bmc_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/fanout"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// carryOut applies a plan that must have been made.
func carryOut[T any](t testing.TB) func(*change.Plan[fanout.Results[T]], error) fanout.Results[T] {
	return func(plan *change.Plan[fanout.Results[T]], err error) fanout.Results[T] {
		t.Helper()
		require.NoError(t, err)
		results, _ := plan.Apply(t.Context(), change.Yes) // each result has its own error
		return results
	}
}

func (r *rack) restart(request bmc.RestartRequest) fanout.Results[bmc.Restart] {
	return carryOut[bmc.Restart](r.t)(r.client().PlanRestart(r.t.Context(), change.Gate{}, r.nodes, request))
}

func (r *rack) clearLog() fanout.Results[bmc.Clearing] {
	store := bmc.LogDir(r.t.TempDir() + "/logs")
	return carryOut[bmc.Clearing](r.t)(r.client().PlanClearLog(r.t.Context(), change.Gate{}, r.nodes, store))
}

// planBIOS plans settings that are given as NAME=VALUE.
func (r *rack) planBIOS(settings ...string) (*change.Plan[fanout.Results[[]bmc.BIOSChange]], error) {
	var request bmc.BIOSRequest
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		request.Attributes = append(request.Attributes, bmc.Setting{Name: name, Value: value})
	}
	return r.client().PlanBIOS(r.t.Context(), change.Gate{}, r.nodes, request)
}

func (r *rack) setBIOS(settings ...string) fanout.Results[[]bmc.BIOSChange] {
	return carryOut[[]bmc.BIOSChange](r.t)(r.planBIOS(settings...))
}

func (r *rack) patch(path, body string) error {
	request := bmc.PatchRequest{Path: path, Body: []byte(body)}
	return carryOut[json.RawMessage](r.t)(r.client().PlanPatch(r.t.Context(), change.Gate{}, r.nodes, request))[0].Err
}

func (r *rack) delete(path string) error {
	request := bmc.DeleteRequest{Path: path}
	return carryOut[json.RawMessage](r.t)(r.client().PlanDelete(r.t.Context(), change.Gate{}, r.nodes, request))[0].Err
}

func savedLog(t testing.TB, path string) bmc.SavedLog {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	saved, err := bmc.ParseSavedLog(data)
	require.NoError(t, err)
	return saved
}

// atOnce runs subtests side by side, however few processors there are. It is for those that mostly wait.
func atOnce[Name ~string](t *testing.T, names []Name, test func(*testing.T, Name)) {
	var running sync.WaitGroup
	for _, name := range names {
		running.Go(func() { t.Run(string(name), func(t *testing.T) { test(t, name) }) })
	}
	running.Wait()
}

const subscription = "EventService/Subscriptions/1"

// repairs has each write on the plain simulated server, with its method, and with its outcome if
// the reply is lost.
var repairs = map[string]struct {
	method string
	do     func(*rack) error
	ifLost change.Outcome
}{
	"restart":          {"POST", func(r *rack) error { return r.restart(bmc.RestartRequest{})[0].Err }, change.Unknown},
	"restart and wait": {"POST", func(r *rack) error { return r.restart(bmc.RestartRequest{Wait: true})[0].Err }, change.OK},
	"clear":            {"POST", func(r *rack) error { return r.clearLog()[0].Err }, change.OK},
	"bios":             {"PATCH", func(r *rack) error { return r.setBIOS("SMT=Enabled")[0].Err }, change.OK},
	"patch":            {"PATCH", func(r *rack) error { return r.patch("Systems/1", `{"AssetTag": "A1"}`) }, change.OK},
	"delete":           {"DELETE", func(r *rack) error { return r.delete(subscription) }, change.OK},
}

func TestRepairsAreSentOnce(t *testing.T) {
	t.Parallel()
	faults := map[string]clustertest.BMCFault{"lost": clustertest.BMCDrops, "late": clustertest.BMCSilent, "busy": clustertest.BMCBusy}
	atOnce(t, slices.Sorted(maps.Keys(repairs)), func(t *testing.T, name string) {
		repair := repairs[name]
		for faultName, fault := range faults {
			r := newRack(t, plain)
			if fault == clustertest.BMCSilent {
				r.options.Redfish.Timeout = 5 * time.Second
			}
			r.bmcs[0].SetFault(repair.method, fault)
			err := repair.do(r)
			assert.Equal(t, 1, r.sent(repair.method), faultName)
			if fault == clustertest.BMCBusy {
				assert.Equal(t, change.Failed, change.OutcomeOf(err), "%s: %v", faultName, err)
				assert.Empty(t, r.changes(), faultName)
			} else {
				assert.Equal(t, repair.ifLost, change.OutcomeOf(err), "%s: %v", faultName, err)
				assert.Len(t, r.changes(), 1, faultName)
			}
		}
	})
}

func TestRepairsAreReadBack(t *testing.T) {
	t.Parallel()
	wanted := map[string]string{
		"clear":  "5 of its 5 entries are still there",
		"bios":   `the BMC accepted the settings, but SMT reads "Disabled"`,
		"patch":  `the BMC accepted the patch, but AssetTag reads ""`,
		"delete": "the BMC accepted the deletion, but the resource is still there",
	}
	atOnce(t, slices.Sorted(maps.Keys(wanted)), func(t *testing.T, name string) {
		r := newRack(t, with(clustertest.IgnoresRepairs))
		err := repairs[name].do(r)
		require.ErrorContains(t, err, wanted[name])
		assert.Equal(t, change.Failed, change.OutcomeOf(err))
		assert.Equal(t, 1, r.sent(repairs[name].method))
	})
}

func TestRepairsSendTheETagThatFirmwareWants(t *testing.T) {
	t.Parallel()
	quirks := []clustertest.BMCQuirk{clustertest.WeakETag, clustertest.GzipETag, clustertest.UnquotedETag, clustertest.RefusesETag}
	for _, quirk := range quirks {
		r := newRack(t, with(quirk))
		for _, name := range []string{"bios", "patch", "delete"} {
			require.NoError(t, repairs[name].do(r), "%s with quirk %d", name, quirk)
		}
		assert.Equal(t, []string{"bios SMT=Enabled", "asset tag A1", "delete " + subscription}, r.changes())
	}
}

// A repairedCapture is what the repairs must do on a full capture.
type repairedCapture struct {
	system  string
	restart string
	// setting is typed, and sent is what the BMC must get for it. Without sent, the BMC has no settings resource.
	setting, sent string
	// refused are settings that the registry or the current values rule out.
	refused []string
	cleared []string
	saved   int
	// account can be deleted.
	account string
}

var repairedCaptures = map[string]repairedCapture{
	"dgx-h100": {
		restart: "BMC ForceRestart",
		setting: "arienable=disable", sent: "ARIEnable=Disable", refused: []string{"ARIEnable=Off", "AdminPassword=x"},
		cleared: []string{"Systems/HGX_Baseboard_0/EventLog", "Managers/BMC/SEL", "Managers/BMC/EventLog"}, saved: 269, account: "4",
	},
	"gb200": {
		restart: "BMC_0 GracefulRestart",
		setting: "ActiveCores=72", sent: "ActiveCores=72", refused: []string{"ActiveCores=all", "ActiveCores=-1"},
		cleared: []string{"Systems/System_0/EventLog", "Systems/System_0/SEL", "Systems/HGX_Baseboard_0/EventLog"}, saved: 40, account: "user1",
	},
	"bluefield3": {
		restart: "Bluefield_BMC GracefulRestart",
		setting: "BootPartitionProtection=True", sent: "BootPartitionProtection=true",
		refused: []string{"BootPartitionProtection=1", "NicMode=x"},
		account: "NvBluefieldUefi0",
	},
	"cray-ex4252": {
		system: "Node1", restart: "BMC ForceRestart", setting: "NUMA=NPS1",
		cleared: []string{"Managers/BMC/EventLog"}, saved: 81, account: "3",
	},
	"intel-s2600": {
		restart: "BMC ForceRestart",
		setting: "QuietBoot=1", sent: "QuietBoot=1", refused: []string{"QuietBoot=Enabled"},
		cleared: []string{"Systems/QSBP74100021/SEL"}, saved: 10, account: "2",
	},
	"dell-r750": {
		restart: "iDRAC.Embedded.1 GracefulRestart",
		setting: "AcPwrRcvry=on", sent: "AcPwrRcvry=On", refused: []string{"SystemServiceTag=X", "SHA256SetupPassword=x"},
		cleared: []string{"Managers/iDRAC.Embedded.1/Sel"}, saved: 5, account: "4",
	},
	"hpe-dl385": {
		restart: "1 GracefulRestart",
		setting: "ServerName=007", sent: "ServerName=007", refused: []string{"BootMode=Legacy", "ServerName=" + strings.Repeat("x", 99)},
		cleared: []string{"Systems/1/IML"}, saved: 5, account: "2",
	},
	"lenovo-sr670": {
		restart: "1 GracefulRestart",
		setting: "BootModes_SystemBootMode=LegacyMode", sent: "BootModes_SystemBootMode=LegacyMode", refused: []string{"BootMode=Legacy"},
		cleared: []string{"Systems/1/PlatformLog"}, saved: 5, account: "1",
	},
	"supermicro-821": {
		restart: "1 GracefulRestart",
		setting: "CSMSupport_0121=disabled", sent: "CSMSupport_0121=Disabled", refused: []string{"CSMSupport_0121=0"},
		cleared: []string{"Systems/1/Log1"}, saved: 82, account: "4",
	},
	"gigabyte-h262": {
		restart: "Self ForceRestart", setting: "FBO001=LEGACY",
		cleared: []string{"Managers/Self/SEL", "Managers/Self/EventLog", "Systems/Self/BIOS"}, saved: 30, account: "4",
	},
}

func TestRepairsOnFullCaptures(t *testing.T) {
	t.Parallel()
	for name, want := range repairedCaptures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(lab.Data(t, "redfish-full/"+name+".json"))
			require.NoError(t, err)
			r := newRack(t, clustertest.BMCOptions{Capture: data})
			r.endpoints["n1"].System = want.system
			require.NoError(t, r.delete("AccountService/Accounts/"+want.account))

			// From here on every reply to a write is lost, so that only reading back can tell the outcome.
			r.bmcs[0].SetFault("POST", clustertest.BMCDrops)
			r.bmcs[0].SetFault("PATCH", clustertest.BMCDrops)
			want.checkBIOS(t, r)

			clearing := r.clearLog()[0]
			assert.ElementsMatch(t, want.cleared, clearing.Value.Cleared)
			if want.saved == 0 {
				require.ErrorContains(t, clearing.Err, "offers no event log")
			} else {
				require.NoError(t, clearing.Err)
				assert.Len(t, savedLog(t, clearing.Value.File).Entries, want.saved, "saved entries")
			}

			require.NoError(t, r.restart(bmc.RestartRequest{Wait: true})[0].Err)
			assert.Equal(t, "restart "+want.restart, r.changes()[len(r.changes())-1])
			assert.Equal(t, len(want.cleared)+1, r.sent("POST"))
		})
	}
}

func (want repairedCapture) checkBIOS(t *testing.T, r *rack) {
	if want.sent == "" {
		_, err := r.planBIOS(want.setting)
		require.ErrorContains(t, err, "names no resource for BIOS settings")
		assert.Zero(t, r.sent("PATCH"))
		return
	}
	for _, setting := range want.refused {
		_, err := r.planBIOS(setting)
		assert.ErrorContains(t, err, "nothing was sent", setting)
	}
	require.NoError(t, r.setBIOS(want.setting)[0].Err)
	assert.Equal(t, []string{"bios " + want.sent}, r.changes()[1:])
	pending := r.client().PendingBIOS(t.Context(), nodeset.MustParse("n1"))[0]
	require.Len(t, pending.Value, 1)
	assert.Equal(t, want.sent, pending.Value[0].Name+"="+pending.Value[0].Next)
	assert.Equal(t, 1, r.sent("PATCH"))
}
