package pdu_test

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc/pdu"
	"github.com/clusterctl/clusterctl/nodeset"
	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// Version 3 refuses a request whose idea of the agent's clock is 150 s old. A restart
// of the agent does the same without the wait.
func TestLabACycleEndsOnAlthoughThePDUsClockHasMovedOn(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "pdu-lab") {
		return
	}
	client, err := pdu.New(pdu.Options{
		Outlets:  map[string][]pdu.Outlet{"exe1": {{"pdu01", 1}}},
		Security: pdu.Security{Version3: true},
		Timeout:  time.Minute,
		Credential: func(context.Context) (pdu.Credential, error) {
			return pdu.Credential{
				Username:        "lab",
				Password:        secrets.New("lab-auth-pass"),
				PrivacyPassword: secrets.New("lab-priv-pass"),
			}, nil
		},
	})
	require.NoError(t, err)
	plan, err := client.PlanPower(t.Context(), change.Gate{}, nodeset.MustParse("exe1"), pdu.PowerRequest{
		Action:  pdu.PowerCycle,
		OffTime: moment,
	})
	require.NoError(t, err)
	_, err = plan.Apply(during(t.Context(), func() {
		assert.NoError(t, exec.Command(lab.Path("pdu", "restart")).Run())
	}), change.Yes)
	require.NoError(t, err)
	commands, err := os.ReadFile(lab.Path("pdu", "commands"))
	require.NoError(t, err)
	assert.Equal(t, "1 off\n1 on\n", string(commands))
}
