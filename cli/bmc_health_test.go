package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// gpuServer returns a machine with a GPU, a leak detector and a board of which one page
// fails, unless boardPage is a resource.
func gpuServer(gpuHealth, detectorState, boardPage string) clustertest.BMCOptions {
	text := fmt.Sprintf(`{
		"/redfish/v1": {"ServiceConditions": <ServiceConditions>},
		"~ServiceConditions": {"Conditions": [{"Severity": "Critical"}, {"Severity": "Warning"}, {"Severity": "OK"}]},
		"~Systems": {"Members": [<Systems/1>]},
		"~Systems/1": {"PowerState": "On", "Status": {"Health": "OK"}},
		"~Chassis": {"Members": [<Chassis/Board>, <Chassis/GPU_3>, <Chassis/Tray>]},
		"~Chassis/Board": {"Thermal": <Chassis/Board/Thermal>},
		"~Chassis/Board/Thermal": %s,
		"~Chassis/GPU_3": {"ChassisType": "Module", "Status": {"Health": %q}, "LogServices": <Chassis/GPU_3/LogServices>},
		"~Chassis/GPU_3/LogServices": {"Members": [<Chassis/GPU_3/LogServices/XID>]},
		"~Chassis/GPU_3/LogServices/XID": {"Entries": <Chassis/GPU_3/LogServices/XID/Entries>},
		"~Chassis/GPU_3/LogServices/XID/Entries": {"Members": [{"Id": "1", "Severity": "Warning", "Message": "XID 62"}]},
		"~Chassis/Tray": {"LeakDetectors": <Chassis/Tray/LeakDetectors>},
		"~Chassis/Tray/LeakDetectors": {"Members": [{"Id": "Pan", "DetectorState": %q}]}
	}`, boardPage, gpuHealth, detectorState)
	text = strings.NewReplacer("~", "/redfish/v1/", "<", `{"@odata.id": "/redfish/v1/`, ">", `"}`).Replace(text)
	return clustertest.BMCOptions{Capture: []byte(text)}
}

func TestBMCHealthOfGPUServers(t *testing.T) {
	t.Parallel()
	const failing = `{"error": {"code": "Base.1.0.InternalError", "message": "It broke."}}`
	const failure = "incomplete: GET /redfish/v1/Chassis/Board/Thermal: It broke."
	op := bmcSite(t, `order: [redfish], credential: env`, []string{"", "", "", ""},
		startBMC(t, gpuServer("OK", "OK", "{}")),
		startBMC(t, gpuServer("Critical", "OK", "{}")),
		startBMC(t, gpuServer("OK", "Critical", failing)),
		startBMC(t, gpuServer("OK", "OK", failing)))

	out := op.run("bmc", "health", "n1")
	assert.Equal(t, outcome{0, "NODE  HEALTH\nn1    OK\n", out.stderr}, out)
	assert.Contains(t, out.stderr, "n1: the BMC keeps 2 service conditions")
	assert.Contains(t, out.stderr, "clusterctl bmc redfish get ServiceConditions -n 'n1'")
	assert.Contains(t, op.ok("bmc", "redfish", "get", "ServiceConditions", "-n", "n1"), "Critical")

	out = op.run("bmc", "health", "n[1-4]", "-o", `jq=.[] | [.health, .problems[0].component, .error] | tostring`)
	assert.Equal(t, 1, out.code)
	assert.Equal(t, `["OK",null,null]
["Critical","GPU_3",null]
["Critical","Leak detector Pan","`+failure+`"]
["Unknown",null,"`+failure+`"]
`, out.stdout)
	assert.Equal(t, "n[2-4]\n", op.ok("node", "select", "@last:failed"))

	out = op.run("bmc", "sensors", "n4")
	assert.Equal(t, 1, out.code)
	assert.Regexp(t, `n4 +Leak detector Pan .* dry\nn4 .*`+failure, out.stdout)
	assert.Regexp(t, `Warning +Chassis/GPU_3/XID +XID 62`, op.ok("bmc", "log", "n1"))
}

func TestBMCHealthTellsWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	capture, err := os.ReadFile(lab.Data(t, "redfish-full/bluefield3.json"))
	require.NoError(t, err)
	op := bmcSite(t, `order: [redfish], credential: env`, []string{""}, startBMC(t, clustertest.BMCOptions{Capture: capture}))
	const note = "n1: OK leaves out pages"
	assert.NotContains(t, op.run("bmc", "health", "n1").stderr, note)
	assert.Contains(t, op.run("bmc", "health", "n1").stderr, note)
	assert.NotEqual(t, "null\n", op.ok("bmc", "health", "n1", "-o", "jq=.[].unasked"))
	assert.Equal(t, "null\n", op.ok("bmc", "health", "n1", "--thorough", "-o", "jq=.[].unasked"))
}

func TestBMCSettingsOfACaptureStayShort(t *testing.T) {
	t.Parallel()
	capture, err := os.ReadFile(lab.Data(t, "redfish-full/gigabyte-h262.json"))
	require.NoError(t, err)
	op := bmcSite(t, `order: [redfish], credential: env`, []string{""}, startBMC(t, clustertest.BMCOptions{Capture: capture}))
	assert.Less(t, len(op.ok("bmc", "bios", "n1")), 100_000)
	var settings []struct{ Values []struct{ Value string } }
	require.NoError(t, json.Unmarshal([]byte(op.ok("bmc", "bios", "MAPIDS", "n1", "-o", "json")), &settings))
	assert.Len(t, settings[0].Values[0].Value, 5841)
}
