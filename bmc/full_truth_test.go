package bmc_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

const (
	wetDetector = "Leak detector Chassis_0_LeakDetector_1_ColdPlate: a leak is detected"
	strapFault  = "HGX_CPU_%[1]d: The resource property CPU_%[1]d Firmware has detected errors of type 'EC_STRAP_MISMATCH'."
)

// fullTruths has what each full capture holds.
var fullTruths = map[string]struct {
	health            bmc.Severity
	problems          []string
	notes             []string
	serviceConditions int
	// firstRequests and laterRequests are those of the health, before and after the paths are known.
	firstRequests, laterRequests int
	// unasked counts the pages that a later run says it has left out.
	unasked int
	// readings counts the sensors that have a value. It includes power, and each sensor once.
	readings int
	// logs has the numbers of critical entries, warnings and other entries.
	logs     map[string]string
	firmware int
}{
	"dgx-h100": {
		health: bmc.OK, serviceConditions: 43, firstRequests: 119, laterRequests: 41, unasked: 49, readings: 349, firmware: 66,
		logs: map[string]string{
			"Managers/BMC/SEL": "0/0/75", "Managers/BMC/EventLog": "0/0/1", "Systems/HGX_Baseboard_0/EventLog": "1/51/48",
			"Chassis/HGX_GPU_SXM_1/XID": "2/0/0", "Chassis/HGX_GPU_SXM_2/XID": "1/0/0", "Chassis/HGX_GPU_SXM_4/XID": "3/0/0",
			"Chassis/HGX_GPU_SXM_5/XID": "2/0/0", "Chassis/HGX_GPU_SXM_6/XID": "2/0/0", "Chassis/HGX_GPU_SXM_8/XID": "3/0/0",
			"Chassis/HGX_NVSwitch_0/XID": "20/0/0", "Chassis/HGX_NVSwitch_1/XID": "20/0/0",
			"Chassis/HGX_NVSwitch_2/XID": "20/0/0", "Chassis/HGX_NVSwitch_3/XID": "20/0/0",
		},
	},
	"gb200": {
		health: bmc.Critical, firstRequests: 188, laterRequests: 40, unasked: 61, readings: 227, firmware: 30,
		problems: []string{wetDetector, fmt.Sprintf(strapFault, 0), fmt.Sprintf(strapFault, 1)},
		notes:    []string{"Manager HGX_BMC_0 is starting, and rates itself as Critical"},
		logs: map[string]string{
			"Systems/System_0/EventLog": "1/1/8", "Systems/System_0/SEL": "0/0/10",
			"Systems/HGX_Baseboard_0/EventLog": "4/5/1", "Managers/HGX_BMC_0/EventLog": "0/10/0",
		},
	},
	"bluefield3": {health: bmc.OK, serviceConditions: 3, firstRequests: 22, laterRequests: 10, unasked: 5, readings: 18, firmware: 14},
	"cray-ex4252": {
		health: bmc.Warning, firstRequests: 23, laterRequests: 19, readings: 203, firmware: 29,
		problems: []string{
			"CPU1 NBM TSNS ADC Temperature: 85 C, at the warning limit of 85 C",
			"CPU0 NBM TSNS ADC Temperature: 85 C, at the warning limit of 85 C",
			"System: There were 6 VRM configuration mismatches.",
			"System: health is Warning",
		},
		logs: map[string]string{"Managers/BMC/EventLog": "0/11/16"},
	},
	"intel-s2600": {
		health: bmc.OK, firstRequests: 17, laterRequests: 10, unasked: 5, readings: 37, firmware: 5,
		logs: map[string]string{"Systems/QSBP74100021/SEL": "0/0/10"},
	},
	"dell-r750": {
		health: bmc.OK, firstRequests: 13, laterRequests: 10, readings: 36, firmware: 21,
		logs: map[string]string{"Managers/iDRAC.Embedded.1/Sel": "0/0/5"},
	},
	"hpe-dl385": {
		health: bmc.Critical, firstRequests: 11, laterRequests: 9, readings: 56, firmware: 48,
		problems: []string{
			"Storage: health is Critical", "Drive DA00001C (Box 2:Bay 5): health is Critical",
			"Chassis 1: health is Critical", "System: health is Critical",
		},
		logs: map[string]string{"Systems/1/IML": "0/2/3"},
	},
	"lenovo-sr670": {
		health: bmc.OK, firstRequests: 13, laterRequests: 10, readings: 236, firmware: 43,
		logs: map[string]string{"Systems/1/PlatformLog": "0/0/5"},
	},
	"supermicro-821": {
		health: bmc.OK, firstRequests: 10, laterRequests: 8, readings: 61, firmware: 106,
		logs: map[string]string{"Systems/1/Log1": "11/9/62"},
	},
	"gigabyte-h262": {
		health: bmc.OK, firstRequests: 9, laterRequests: 7, readings: 48, firmware: 3,
		logs: map[string]string{"Managers/Self/SEL": "0/0/10", "Managers/Self/EventLog": "0/0/10", "Systems/Self/BIOS": "0/0/10"},
	},
}

func TestFullCaptures(t *testing.T) {
	t.Parallel()
	for name, want := range fullTruths {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newReplay(t, name)
			health := r.health()
			assert.Equal(t, want.health, health.Severity)
			assert.Equal(t, want.problems, problemTexts(health))
			assert.Equal(t, want.notes, health.Notes)
			assert.Equal(t, want.serviceConditions, health.ServiceConditions)
			first := r.takeRequests()
			assert.Len(t, first, want.firstRequests)
			assert.NotContains(t, fmt.Sprint(first), "Metrics")
			assert.Zero(t, health.Unasked)
			health.Unasked = want.unasked
			assert.Equal(t, health, r.health(), "known paths tell the same")
			assert.Len(t, r.takeRequests(), want.laterRequests)

			sensors, err := r.first().Sensors(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want.readings, countReadings(sensors, ""))
			names := map[string]bool{}
			for _, sensor := range sensors {
				names[sensor.Name] = true
			}
			assert.Len(t, names, len(sensors), "each sensor has a name of its own")

			entries, err := r.first().Log(t.Context(), bmc.LogFilter{})
			assert.Equal(t, want.logs == nil, errors.Is(err, errors.ErrUnsupported), err)
			assert.NotErrorIs(t, err, bmc.ErrIncomplete)
			assert.Equal(t, want.logs, countEntries(entries))
			assert.True(t, slices.IsSortedFunc(entries, func(a, b bmc.LogEntry) int { return a.Time.Compare(b.Time) }))

			firmware := r.client().Firmware(t.Context(), r.nodes)[0]
			require.NoError(t, firmware.Err)
			assert.Len(t, firmware.Value, want.firmware)

			switch name {
			case "dgx-h100":
				assert.Equal(t, 56, countReadings(sensors, "HGX GPU SXM"))
			case "gb200":
				assert.Len(t, sensors, 227+4+4, "four sensors have no value, and four are leak detectors")
				critical, err := r.first().Log(t.Context(), bmc.LogFilter{Severity: bmc.Critical})
				require.NoError(t, err)
				assert.Contains(t, critical[0].Message, "FAN_2_FRONT")
				assert.Zero(t, entries[0].Time, "the year 9999 is no time")
			case "intel-s2600":
				assert.Contains(t, firmware.Value, bmc.Setting{Name: "BMC", Value: "1.93.870cf4f0"})
			}
		})
	}
}

func countReadings(sensors []bmc.Sensor, prefix string) (count int) {
	for _, sensor := range sensors {
		if sensor.Value != nil && strings.HasPrefix(sensor.Name, prefix) {
			count++
		}
	}
	return count
}

// countEntries returns, for each log, its numbers of critical entries, warnings and others.
func countEntries(entries []bmc.LogEntry) map[string]string {
	if len(entries) == 0 {
		return nil
	}
	counts := map[string][bmc.Critical + 1]int{}
	for _, entry := range entries {
		count := counts[entry.Log]
		count[entry.Severity]++
		counts[entry.Log] = count
	}
	texts := map[string]string{}
	for log, count := range counts {
		texts[log] = fmt.Sprintf("%d/%d/%d", count[bmc.Critical], count[bmc.Warning], count[bmc.OK]+count[bmc.Unrated])
	}
	return texts
}

func TestNodesOfOneBMC(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "cray-ex4252")
	r.rate("Chassis/Node3", "Critical")
	r.rate("Chassis/Enclosure", "Warning")
	for system, want := range map[string]struct {
		entries int
		health  bmc.Severity
	}{"Node0": {23 + 4, bmc.Warning}, "Node3": {13 + 4, bmc.Critical}} {
		r.endpoints["n1"].System = system
		entries, err := r.first().Log(t.Context(), bmc.LogFilter{})
		require.NoError(t, err)
		assert.Len(t, entries, want.entries, system)
		health := r.health()
		assert.Equal(t, want.health, health.Severity, system)
		assert.Contains(t, problemTexts(health), "Chassis Enclosure: health is Warning")
	}
}

func TestANamedSystemKeepsItsBoards(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "gb200")
	r.endpoints["n1"].System = "System_0"
	r.set("Systems/HGX_Baseboard_0", `{"Actions": {"#ComputerSystem.Reset": {"target": "/redfish/v1/reset"}}}`)
	assert.Equal(t, fullTruths["gb200"].problems, problemTexts(r.health()))
	r.takeRequests()
	r.health()
	assert.Len(t, r.takeRequests(), fullTruths["gb200"].laterRequests)
	sensors, err := r.first().Sensors(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 227, countReadings(sensors, ""))
}

func TestLogsOfOtherFirmware(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "gigabyte-h262")
	const services = "Managers/Self/LogServices"
	for id, purposes := range map[string]string{"Faults": `[]`, "Guard": `["Security"]`, "CrashDump": `[]`} {
		entries := services + "/" + id + "/Entries"
		r.list(services, id, `{"LogPurposes": `+purposes+`, "Entries": {"@odata.id": "/redfish/v1/`+entries+`"}}`)
		// The entry is only linked, and has fields of types that gofish does not expect.
		r.list(entries, "1", `{"Id": "1", "SensorNumber": "0x20", "Severity": "Critical", "Message": "`+id+`",
			"Links": {"RelatedItem": [{"@odata.id": "/redfish/v1/Systems/Self"}]}}`)
	}
	entries, err := r.first().Log(t.Context(), bmc.LogFilter{Severity: bmc.Critical})
	require.NoError(t, err)
	assert.Equal(t, []bmc.LogEntry{{ID: "1", Severity: bmc.Critical, Message: "Faults", Log: "Managers/Self/Faults"}}, entries)
}

// gofish's types would make zero of a null, and give up a whole Thermal for a fan's fraction.
func TestReadingsKeepNullsAndFractions(t *testing.T) {
	t.Parallel()
	r := newRack(t, clustertest.BMCOptions{Capture: []byte(`{
		"/redfish/v1/Systems": {"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]},
		"/redfish/v1/Systems/1": {"PowerState": "On"},
		"/redfish/v1/Chassis": {"Members": [{"@odata.id": "/redfish/v1/Chassis/1"}]},
		"/redfish/v1/Chassis/1": {"Thermal": {"@odata.id": "/redfish/v1/Chassis/1/Thermal"}},
		"/redfish/v1/Chassis/1/Thermal": {
			"Temperatures": [{"Name": "Inlet", "ReadingCelsius": null, "LowerThresholdCritical": 5, "Status": {"Health": "OK"}}],
			"Fans": [{"Name": "Fan", "Reading": 41.5, "ReadingUnits": "Percent", "UpperThresholdCritical": null}]}}`)})
	sensors, err := r.first().Sensors(t.Context())
	require.NoError(t, err)
	require.Len(t, sensors, 2)
	assert.Nil(t, sensors[0].Value)
	assert.Equal(t, new(41.5), sensors[1].Value)
	assert.Nil(t, sensors[1].UpperCritical)
	assert.Equal(t, bmc.OK, r.client().Health(t.Context(), r.nodes)[0].Value.Severity)
}
