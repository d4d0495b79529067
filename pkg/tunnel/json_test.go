package tunnel_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/tunnel"
)

func TestTheJSONOfAStatusHasTheTextOfItsFlaw(t *testing.T) {
	encoded, err := json.Marshal(tunnel.Status{Tunnel: tunnel.Tunnel{Name: "bmc", Flaw: errors.New("no such role")}})
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Flaw":"no such role"`)
	assert.Contains(t, string(encoded), `"Name":"bmc"`)
}
