package bmc_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

const (
	leakDetectors = "Chassis/Chassis_0/ThermalSubsystem/LeakDetection/LeakDetectors"
	supplyFault   = `{"State": "Enabled", "Health": "Critical", "Conditions": [{"Severity": "Critical", "Message": "The input is lost."}]}`
)

// healthyGB200 returns that capture without its faults, and with only a few of its chassis.
func healthyGB200(t *testing.T) *replay {
	r := newReplay(t, "gb200")
	r.set("Chassis", `{"Members@odata.count": 3, "Members": [{"@odata.id": "/redfish/v1/Chassis/BMC_0"},
		{"@odata.id": "/redfish/v1/Chassis/Chassis_0"}, {"@odata.id": "/redfish/v1/Chassis/HGX_GPU_2"}]}`)
	r.set(leakDetectors+"/Chassis_0_LeakDetector_1_ColdPlate", `{"DetectorState": "OK", "Status": {"Health": "OK"}}`)
	return r
}

// TestFaultsAreNamed makes each fault after a first run, so that remembered paths must not hide it.
func TestFaultsAreNamed(t *testing.T) {
	t.Parallel()
	rate := func(path string) func(*replay) { return func(r *replay) { r.rate(path, "Critical") } }
	set := func(path, properties string) func(*replay) { return func(r *replay) { r.set(path, properties) } }
	type mutation struct {
		apply func(*replay)
		first string // the first problem
	}
	for name, mutations := range map[string][]mutation{
		"dgx-h100": {
			{rate("Chassis/HGX_GPU_SXM_6"), "HGX_GPU_SXM_6: health is Critical"},
			{rate("Systems/HGX_Baseboard_0/Processors/GPU_SXM_2"), "GPU_SXM_2: health is Critical"},
			{rate("Chassis/HGX_GPU_SXM_3/Sensors/HGX_GPU_SXM_3_TEMP_0"), "HGX GPU SXM 3 TEMP 0: health is Critical, at "},
			{set("Chassis/DGX/PowerSubsystem/PowerSupplies/PSU4", `{"Status": `+supplyFault+`}`), "PSU4: The input is lost."},
		},
		"gb200": {
			{
				set(leakDetectors+"/Chassis_0_LeakDetector_0_Manifold", `{"DetectorState": "Critical"}`),
				"Leak detector Chassis_0_LeakDetector_0_Manifold: a leak is detected",
			},
			{
				set(leakDetectors+"/Chassis_0_LeakDetector_1_Manifold", `{"DetectorState": "Unavailable"}`),
				"Leak detector Chassis_0_LeakDetector_1_Manifold: unavailable",
			},
			{rate("Chassis/Chassis_0/ThermalSubsystem/LeakDetection"), "Leak detection of Chassis_0: health is Critical"},
			{rate("Chassis/HGX_GPU_2"), "HGX_GPU_2: health is Critical"},
			{rate("Managers/HGX_BMC_0"), "Manager HGX_BMC_0: health is Critical"},
			{func(r *replay) {
				r.list("Chassis/HGX_GPU_2/Sensors", "T", `{"Name": "Die", "Reading": 99, "Status": {"Health": "Critical"}}`)
			}, "Die: health is Critical, at 99"},
			{func(r *replay) {
				r.list("Chassis/BMC_0/Sensors", "V", `{"Name": "Rope", "Reading": 1.7}`)
				r.list("Chassis/BMC_0/ThermalSubsystem/LeakDetection/LeakDetectors", "Rope", `{"DetectorState": "Warning"}`)
			}, "Leak detector Rope: a leak is detected"},
			{func(r *replay) {
				r.set("Chassis/Tray/Cooling", `{"LeakDetection": {"@odata.id": "/redfish/v1/Chassis/Tray/Leaks"}}`)
				r.set("Chassis/Tray/Leaks", `{"LeakDetectorGroups": [{"Detectors": [{"DataSourceUri": "/x/Pan", "DetectorState": "Critical"}]}]}`)
				r.list("Chassis", "Tray", `{"ThermalSubsystem": {"@odata.id": "/redfish/v1/Chassis/Tray/Cooling"}}`)
			}, "Leak detector Pan: a leak is detected"},
		},
		"dell-r750": {
			{func(r *replay) {
				r.edit("Chassis/System.Embedded.1/Power", func(power jsonObject) {
					cause := jsonObject{"Severity": "Critical", "Message": "The input is lost.", "MessageArgs": 7}
					power["PowerSupplies"].([]any)[0].(jsonObject)["Status"] = jsonObject{"Health": "Critical", "Conditions": []any{cause}}
				})
			}, "PS1 Status: The input is lost."},
			{
				set("Chassis/System.Embedded.1/PowerSubsystem/PowerSupplies/PSU.Slot.2", `{"Status": `+supplyFault+`}`),
				"PS2 Status: The input is lost.",
			},
			{rate("Chassis/System.Embedded.1/PowerSubsystem"), "Power of System.Embedded.1: health is Critical"},
			{rate("Systems/System.Embedded.1/Processors/Video.Slot.2-1"), "GPU Video.Slot.2-1: health is Critical"},
			{func(r *replay) {
				r.rate("Systems/System.Embedded.1", "Critical")
				r.rate("Systems/System.Embedded.1/Memory/DIMM.Socket.A1", "Critical")
			}, "Memory DIMM.Socket.A1: health is Critical"},
		},
		"bluefield3":     {{rate("Chassis/Card1/Sensors/p0_temp"), "p0 temp: health is Critical"}},
		"supermicro-821": {{rate("Chassis/1/PCIeDevices/GPU5"), "GPU5: health is Critical"}},
		"lenovo-sr670":   {{rate("Chassis/1/Thermal"), "Cooling of 1: health is Critical"}},
		"intel-s2600": {
			{rate("Systems/QSBP74100021/Processors/CPU2"), "Processor CPU2: health is Critical"},
			{func(r *replay) {
				r.rate("Systems/QSBP74100021", "Critical")
				r.rate("Chassis/RackMount/PwrSupply2FRU", "Critical")
			}, "PwrSupply2FRU: health is Critical"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var r *replay
			if name == "gb200" {
				r = healthyGB200(t)
			} else {
				r = newReplay(t, name)
			}
			require.Equal(t, bmc.OK, r.health().Severity)
			restore := r.snapshot()
			for _, m := range mutations {
				m.apply(r)
				health := r.health()
				require.Error(t, health.Err(), m.first)
				assert.Regexp(t, "^"+regexp.QuoteMeta(m.first), health.Problems[0].String())
				restore()
			}
		})
	}
}

func TestDellNamesTheSubsystemWithoutARequest(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "dell-r750")
	r.health()
	for word, severity := range map[string]string{"Critical": "Critical", "Error": "Critical", "Degraded": "Warning"} {
		r.rate("Systems/System.Embedded.1", "Critical")
		r.set("Systems/System.Embedded.1", `{"Oem": {"Dell": {"DellSystem": {"StorageRollupStatus": "`+word+`"}}}}`)
		r.takeRequests()
		assert.ElementsMatch(t, []string{"Storage: health is " + severity, "System: health is Critical"}, problemTexts(r.health()))
		assert.Len(t, r.takeRequests(), fullTruths["dell-r750"].laterRequests)
	}
}

func TestAFailedRequestCostsOnlyItsPart(t *testing.T) {
	t.Parallel()
	const internalError = `{"error": {"code": "Base.1.18.1.InternalError", "message": "It broke."}}`
	drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for path, c := range map[string]struct {
		handler http.HandlerFunc
		class   fault.Class
	}{
		"Chassis/HGX_GPU_2/ThermalSubsystem":                  {answerWith(http.StatusInternalServerError, internalError), fault.Failed},
		"Chassis/HGX_GPU_2":                                   {answerWith(http.StatusForbidden, ""), fault.Failed},
		"Chassis/HGX_GPU_2/Sensors":                           {answerWith(http.StatusOK, internalError), fault.Failed},
		"Chassis/BMC_0/Sensors":                               {answerWith(http.StatusOK, "<html>"), fault.Failed},
		"Chassis/BMC_0/PowerSubsystem":                        {drop, fault.Unreachable},
		leakDetectors + "/Chassis_0_LeakDetector_0_ColdPlate": {answerWith(http.StatusNotFound, ""), fault.Failed},
	} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			r := healthyGB200(t)
			r.endpoints["n1"].Order = []bmc.Protocol{bmc.Redfish, bmc.IPMI}
			r.breakPath(path, c.handler)
			health, err := r.first().Health(t.Context())
			require.ErrorIs(t, err, bmc.ErrIncomplete)
			assert.ErrorContains(t, err, path)
			assert.Equal(t, c.class, fault.Of(err))
			assert.Equal(t, bmc.Unrated, health.Severity)

			r.set(leakDetectors+"/Chassis_0_LeakDetector_1_ColdPlate", `{"DetectorState": "Critical"}`)
			health, err = r.first().Health(t.Context())
			assert.ErrorContains(t, err, path, "a later run asks again")
			assert.Equal(t, []string{wetDetector}, problemTexts(health))

			sensors, err := r.first().Sensors(t.Context())
			assert.ErrorContains(t, err, path)
			assert.Equal(t, 24, countReadings(sensors, "Chassis 0"))

			r.breakPath(path, nil)
			assert.Equal(t, []string{wetDetector}, problemTexts(r.health()))
		})
	}
}

func TestAFailedPageKeepsTheOthers(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "gigabyte-h262")
	r.set("Managers/Self/LogServices/SEL/Entries", `{"Members@odata.nextLink": "/redfish/v1/Managers/Self/LogServices/SEL/Entries?$skip=10"}`)
	r.breakPath("Managers/Self/LogServices/SEL/Entries?$skip=10", answerWith(http.StatusInternalServerError, ""))
	r.breakPath("Systems/Self/LogServices/BIOS/Entries", answerWith(http.StatusInternalServerError, ""))
	entries, err := r.first().Log(t.Context(), bmc.LogFilter{})
	require.ErrorIs(t, err, bmc.ErrIncomplete)
	assert.Regexp(t, `BIOS/Entries: 500 .*SEL/Entries\?\$skip=10: 500`, err.Error())
	assert.Equal(t, map[string]string{"Managers/Self/SEL": "0/0/10", "Managers/Self/EventLog": "0/0/10"}, countEntries(entries))

	whole := r.client().Firmware(t.Context(), r.nodes)[0]
	whole.Node = "n2"
	r.breakPath("UpdateService/FirmwareInventory/BMC", answerWith(http.StatusInternalServerError, ""))
	results := append(r.client().Firmware(t.Context(), r.nodes), whole)
	require.ErrorIs(t, results[0].Err, bmc.ErrIncomplete)
	var holders []string
	for _, comparison := range bmc.Compare(results) {
		assert.False(t, comparison.Differs(), "what was not read is not absent")
		holders = append(holders, comparison.Values[0].Nodes.String())
	}
	assert.ElementsMatch(t, []string{"n[1-2]", "n[1-2]", "n2"}, holders)
}

func TestLeakDetectorsThatVanishAreNoGoodNews(t *testing.T) {
	t.Parallel()
	r := healthyGB200(t)
	r.health()
	r.set(leakDetectors, `{"Members": [], "Members@odata.count": 0}`)
	for range 2 {
		health, err := r.first().Health(t.Context())
		assert.ErrorContains(t, err, "shows 0 of its 4 leak detectors")
		assert.Equal(t, bmc.Unrated, health.Severity)
	}
	plan, err := r.client().PlanForget(t.Context(), change.Gate{}, r.nodes)
	require.NoError(t, err)
	_, err = plan.Apply(t.Context(), change.Yes)
	require.NoError(t, err)
	assert.Equal(t, bmc.OK, r.health().Severity)
}

func TestAChassisThatIsGoneIsNoted(t *testing.T) {
	t.Parallel()
	r := healthyGB200(t)
	r.breakPath("Chassis/HGX_GPU_2", answerWith(http.StatusNotFound, ""))
	for range 2 {
		assert.Contains(t, r.health().Notes, "Chassis HGX_GPU_2 is listed, and is not there")
	}
}

func TestASurveyStops(t *testing.T) {
	t.Parallel()
	t.Run("at a refused password", func(t *testing.T) {
		r := healthyGB200(t)
		r.breakPath("Chassis/BMC_0/ThermalSubsystem", answerWith(http.StatusUnauthorized, ""))
		_, err := r.first().Health(t.Context())
		require.ErrorIs(t, err, fault.ErrAuth)
		requests := r.takeRequests()
		assert.Equal(t, "/redfish/v1/Chassis/BMC_0/ThermalSubsystem", requests[len(requests)-1])
	})
	t.Run("after three requests that find the BMC busy", func(t *testing.T) {
		r := healthyGB200(t)
		for _, path := range []string{"BMC_0/ThermalSubsystem", "BMC_0/PowerSubsystem", "Chassis_0/ThermalSubsystem"} {
			r.breakPath("Chassis/"+path, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(http.StatusServiceUnavailable)
			})
		}
		health, err := r.first().Health(t.Context())
		require.ErrorIs(t, err, bmc.ErrIncomplete)
		assert.Equal(t, bmc.Unrated, health.Severity)
		requests := r.takeRequests()
		assert.Equal(t, "/redfish/v1/Chassis/BMC_0/PowerSubsystem", requests[len(requests)-1])
	})
	t.Run("when its caller leaves, with the leak that it has seen", func(t *testing.T) {
		r := healthyGB200(t)
		r.health()
		r.set(leakDetectors+"/Chassis_0_LeakDetector_1_ColdPlate", `{"DetectorState": "Critical"}`)
		var leave context.CancelFunc
		r.breakPath("Chassis/BMC_0/Sensors", func(_ http.ResponseWriter, request *http.Request) {
			r.mu.Lock()
			leave()
			r.mu.Unlock()
			<-request.Context().Done()
		})
		bound := func(ctx context.Context, read func(context.Context) error) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			r.mu.Lock()
			leave = cancel
			r.mu.Unlock()
			return read(ctx)
		}
		checkup := r.client().Checkups(t.Context(), r.nodes, bound)[0].Value
		assert.Equal(t, fault.Interrupted, fault.Of(checkup.HealthErr))
		assert.Equal(t, []string{wetDetector}, problemTexts(checkup.Health))
		assert.NoError(t, checkup.LogErr)

		r.breakPath("Chassis/BMC_0/Sensors", nil)
		assert.Positive(t, r.health().Unasked, "the paths are still known")
	})
}

func TestHealthWithoutExpand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*replay)
		tries int // requests with $expand, or -1 for any number
	}{
		"not offered":  {(*replay).withoutExpand, 0},
		"refused":      {func(r *replay) { r.onExpand = answerWith(http.StatusBadRequest, "") }, 1},
		"failing":      {func(r *replay) { r.onExpand = answerWith(http.StatusInternalServerError, "") }, -1},
		"empty answer": {func(r *replay) { r.onExpand = answerWith(http.StatusOK, "{}") }, -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := healthyGB200(t)
			c.spoil(r)
			r.set(leakDetectors+"/Chassis_0_LeakDetector_1_ColdPlate", `{"DetectorState": "Critical"}`)
			r.rate("Systems/HGX_Baseboard_0/Processors/GPU_3", "Critical")
			for range 2 {
				assert.Equal(t, []string{wetDetector, "GPU_3: health is Critical"}, problemTexts(r.health()))
			}
			if c.tries >= 0 {
				assert.Equal(t, c.tries, strings.Count(fmt.Sprint(r.takeRequests()), "$expand"))
			}
		})
	}
	t.Run("empty slots", func(t *testing.T) {
		r := newReplay(t, "bluefield3")
		r.withoutExpand()
		assert.Equal(t, bmc.OK, r.health().Severity)
	})
}

func TestStoredLayouts(t *testing.T) {
	t.Parallel()
	fixture, err := os.ReadFile("testdata/systems-v1-layout.json")
	require.NoError(t, err)
	const detectors = "GET /redfish/v1/Chassis/1/ThermalSubsystem/LeakDetection/LeakDetectors"
	now := time.Now().UTC().Format(time.RFC3339)
	for name, c := range map[string]struct {
		edits               []string
		isOpened, isTrusted bool
	}{
		"fresh":         {[]string{"FOUND", now}, true, true},
		"old":           {[]string{"FOUND", "2020-01-01T00:00:00Z"}, true, false},
		"later version": {[]string{"FOUND", now, `\"version\":1`, `\"version\":2`}, false, false},
		"only a system": {[]string{"ADDRESS health", "other"}, false, false},
	} {
		r := newRack(t, plain)
		text := strings.NewReplacer(append(c.edits, "ADDRESS", r.bmcs[0].Addr())...).Replace(string(fixture))
		require.NoError(t, os.WriteFile(r.options.Redfish.SystemFile, []byte(text), 0o600))
		_, err := r.first().Health(t.Context())
		assert.Equal(t, c.isTrusted, err != nil, "%s: only a fresh layout misses its detectors: %v", name, err)
		assert.Equal(t, c.isOpened, r.sent(detectors) > 0, name)
		assert.Equal(t, "GET /redfish/v1/Systems/1", r.bmcs[0].Stats().Requests[0], name)
	}
}
