package status

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestALeakOrAGPUIsTheCause(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile(lab.Data(t, "redfish-full/gb200.json"))
	require.NoError(t, err)
	const chassis = "/redfish/v1/Chassis/"
	for want, edits := range map[string]map[string]string{
		"hardware fault: Leak detector Chassis_0_LeakDetector_1_ColdPlate and 2 more": {
			chassis + "HGX_GPU_2/ThermalSubsystem": `{"error": {"code": "Base.1.0.InternalError"}}`,
		},
		"hardware fault: HGX_GPU_3 and 2 more": {
			chassis + "Chassis_0/ThermalSubsystem": `{}`,
			chassis + "HGX_GPU_3": `{"@odata.id": "` + chassis + `HGX_GPU_3",
				"ChassisType": "Component", "Status": {"Health": "Critical"}}`,
		},
	} {
		var resources map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(data, &resources))
		for path, body := range edits {
			resources[path] = json.RawMessage(body)
		}
		capture, err := json.Marshal(resources)
		require.NoError(t, err)

		node := new(Node)
		node.setCheckup(checkupOf(t, capture))
		verdict, summary := node.judgeFaults(time.Now())
		assert.Equal(t, HardwareFault, verdict)
		assert.Equal(t, want, summary)
	}
}

func checkupOf(t *testing.T, capture []byte) (bmc.Checkup, error) {
	simulated, err := clustertest.StartBMC(clustertest.BMCOptions{Capture: capture})
	require.NoError(t, err)
	defer simulated.Close()
	client, err := bmc.New(bmc.Options{
		Credential: bmc.Account(clustertest.BMCUsername, secrets.New(clustertest.BMCPassword)),
		Locate: func(string) (bmc.Endpoint, error) {
			return bmc.Endpoint{Address: simulated.Addr(), Order: []bmc.Protocol{bmc.Redfish}}, nil
		},
	})
	require.NoError(t, err)
	result := client.Checkups(t.Context(), nodeset.MustParse("n1"), nil)[0]
	return result.Value, result.Err
}
