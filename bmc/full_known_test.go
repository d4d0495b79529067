package bmc_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
)

func TestWhatGoesMissingIsNeverOK(t *testing.T) {
	t.Parallel()
	r := healthyGB200(t)
	r.health()
	restore := r.snapshot()
	for _, path := range []string{"Chassis", "Chassis/HGX_GPU_2", "Chassis/Chassis_0/Sensors", "Systems/HGX_Baseboard_0/Processors"} {
		r.breakPath(path, answerWith(http.StatusNotFound, ""))
		for range 2 {
			health, err := r.first().Health(t.Context())
			require.ErrorIs(t, err, bmc.ErrGone, path)
			assert.ErrorContains(t, err, path+" has gone missing")
			assert.Equal(t, bmc.Unrated, health.Severity)
		}
		r.breakPath(path, nil)
		assert.Equal(t, bmc.OK, r.health().Severity, path)
		restore()
	}

	r.set(leakDetectors+"/Chassis_0_LeakDetector_0_Manifold", `{"Status": {"State": "Absent"}}`)
	for _, client := range []*bmc.Client{r.client(), r.client().Thorough()} {
		assert.ErrorContains(t, client.Health(t.Context(), r.nodes)[0].Err, "shows 3 of its 4 leak detectors")
	}
	restore()

	r.set("Systems/System_0", `{"PowerState": "Off"}`)
	r.breakPath("Chassis/HGX_GPU_2/Sensors", answerWith(http.StatusNotFound, ""))
	for range 2 {
		assert.Equal(t, bmc.OK, r.health().Severity, "pages may go with the power")
	}
}

func TestAGPUThatIsListedMustBeThere(t *testing.T) {
	t.Parallel()
	r := healthyGB200(t)
	r.breakPath("Systems/HGX_Baseboard_0/Processors/GPU_1", answerWith(http.StatusNotFound, ""))
	_, err := r.first().Health(t.Context())
	assert.ErrorContains(t, err, "GPU_1 is listed, and is not there")
}

func TestDetectorsThatComeLateAreRead(t *testing.T) {
	t.Parallel()
	r := healthyGB200(t)
	r.set(leakDetectors, `{"Members": [], "Members@odata.count": 0}`)
	r.health()
	r.list(leakDetectors, "Pan", `{"DetectorState": "Critical"}`)
	assert.Equal(t, []string{"Leak detector Pan: a leak is detected"}, problemTexts(r.health()))
}

func TestAThoroughHealthReadsWhatOthersLeaveOut(t *testing.T) {
	t.Parallel()
	r := healthyGB200(t)
	r.health()
	r.breakPath("Chassis/HGX_GPU_2/ThermalSubsystem", answerWith(http.StatusInternalServerError, ""))
	assert.Positive(t, r.health().Unasked)

	result := r.client().Thorough().Health(t.Context(), r.nodes)[0]
	require.ErrorContains(t, result.Err, "HGX_GPU_2/ThermalSubsystem")
	assert.Zero(t, result.Value.Unasked)
	_, err := r.first().Health(t.Context())
	assert.ErrorContains(t, err, "HGX_GPU_2/ThermalSubsystem", "a page that has failed is asked for again")
}

// A caller with a short timeout may see only the first requests.
func TestAFirstHealthStartsWithLeaksAndGPUs(t *testing.T) {
	t.Parallel()
	r := newReplay(t, "gb200")
	r.health()
	requests := r.takeRequests()
	position := func(path string) int {
		return slices.IndexFunc(requests, func(request string) bool { return strings.Contains(request, path) }) + 1
	}
	assert.Equal(t, 9, position(leakDetectors))
	assert.Equal(t, 17, position("HGX_Baseboard_0/Processors"))
}

// Each sign comes in a page that every run reads, so it costs nothing until it changes.
func TestASignOfChangeBringsAFullReading(t *testing.T) {
	t.Parallel()
	const subsystem = "Chassis/HGX_GPU_2/ThermalSubsystem"
	r := healthyGB200(t)
	r.health()
	r.rate(subsystem, "Critical")
	require.Equal(t, bmc.OK, r.health().Severity, "without a sign the page is left out")
	restore := r.snapshot()

	for name, sign := range map[string]func(*replay){
		"a new condition of the service": func(r *replay) {
			r.set("ServiceConditions", `{"Conditions": [{"MessageId": "Platform.1.0.PlatformError", "Severity": "Critical",
				"OriginOfCondition": {"@odata.id": "/redfish/v1/`+subsystem+`"}}]}`)
		},
		"a manager that has finished starting": func(r *replay) { r.rate("Managers/HGX_BMC_0", "OK") },
		"a manager's new firmware":             func(r *replay) { r.set("Managers/BMC_0", `{"FirmwareVersion": "2"}`) },
		"a manager's rollup": func(r *replay) {
			r.set("Managers/BMC_0", `{"Status": {"State": "Enabled", "Health": "OK", "HealthRollup": "Critical"}}`)
		},
		"a chassis's rollup": func(r *replay) { r.set("Chassis/HGX_GPU_2", `{"Status": {"HealthRollup": "Critical"}}`) },
	} {
		restore()
		sign(r)
		assert.Contains(t, problemTexts(r.health()), "Cooling of HGX_GPU_2: health is Critical", name)
		r.rate(subsystem, "OK")
		if health := r.health(); health.Severity == bmc.OK {
			assert.Positive(t, health.Unasked, "%s brings only one full reading", name)
		}
	}
}
