package bmc_test

import (
	"context"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// firstAt has the first BMC answer for an address, which is never dialled.
func (r *rack) firstAt(address string) {
	r.endpoints["n1"].Address = address
	r.options.Redfish.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, r.bmcs[0].Addr())
	}
}

// The files are as the first release writes them. Never edit them.
func TestVersion1StoresAreRead(t *testing.T) {
	t.Parallel()
	t.Run("pins", func(t *testing.T) {
		r := newRack(t, plain)
		require.NoError(t, os.WriteFile(r.options.Redfish.PinFile, []byte(contentOf(t, "testdata/pins-v1.json")), 0o600))
		for address, octet := range map[string]string{"N1-bmc.example.org:443": ":1A", "2001:db8::2": ":22", "192.0.2.3:8443": ":33"} {
			r.firstAt(address)
			_, err := r.first().Power(t.Context())
			assert.ErrorContains(t, err, "pinned SHA256"+strings.Repeat(octet, 32)+", now", address)
		}
	})
	t.Run("systems", func(t *testing.T) {
		r := newRack(t, plain)
		require.NoError(t, os.WriteFile(r.options.Redfish.SystemFile, []byte(contentOf(t, "testdata/systems-v1.json")), 0o600))
		r.firstAt("n1-bmc.example.org")
		_, err := r.first().Power(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"GET /redfish/v1/Systems/1"}, r.bmcs[0].Stats().Requests)
	})
}

func TestANewerStoreIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	newer := func(t *testing.T, path, kind string) (unchanged func()) {
		content := `{"version": 2, "kind": "` + kind + `", "bmcs": [{"address": "b1"}]}`
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return func() { assert.Equal(t, content, contentOf(t, path)) }
	}
	const refusal = "has version 2, and this clusterctl knows only version 1"
	t.Run("pins refuse the BMC", func(t *testing.T) {
		r := newRack(t, plain)
		defer newer(t, r.options.Redfish.PinFile, "pins")()
		_, err := r.first().Power(t.Context())
		assert.ErrorContains(t, err, refusal)
		assert.Equal(t, fault.Usage, fault.Of(err))
		assert.Zero(t, r.sent(""))
		_, err = r.client().PlanForget(t.Context(), change.Gate{}, r.nodes)
		assert.ErrorContains(t, err, refusal)
	})
	t.Run("systems are discovered, with one note", func(t *testing.T) {
		r := newRack(t, plain, plain)
		defer newer(t, r.options.Redfish.SystemFile, "systems")()
		client := r.client()
		for range 2 {
			require.NoError(t, client.Power(t.Context(), r.nodes).Err())
		}
		assert.Equal(t, 1, strings.Count(strings.Join(r.notes, "\n"), refusal))
		plan, err := client.PlanForget(t.Context(), change.Gate{}, r.nodes)
		require.NoError(t, err)
		_, err = plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
	})
}
