package bmc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/fault"
	"github.com/clusterctl/clusterctl/pkg/secrets"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// ipmi_sim has no suite 17, so here the real programs meet go-ipmi's BMC.
func TestLabProgramsFindTheCipherSuite(t *testing.T) {
	lab.Require(t, "ipmitool", "ipmipower")
	for _, backend := range []bmc.Backend{bmc.Ipmitool, bmc.Ipmipower} {
		t.Run(string(backend), func(t *testing.T) {
			modern := startIPMI(t, 17)
			old := startIPMI(t, 3)
			both := startIPMI(t, 17, 3)
			r := ipmiRack(t, modern, old, both)
			r.options.IPMI.Backend = backend
			_, err := r.power(t.Context(), bmc.PowerRequest{Action: bmc.PowerReset})
			require.NoError(t, err)
			assert.Equal(t, [][]byte{{3}, {3}, {3}}, [][]byte{modern.actions(), old.actions(), both.actions()})

			both.logins.Store(0)
			r.options.Credential = bmc.Account("admin", secrets.New("wrong"))
			assert.ErrorIs(t, r.client().Power(t.Context(), r.nodes)[2].Err, fault.ErrAuth)
			assert.EqualValues(t, 1, both.logins.Load())
		})
	}
}
