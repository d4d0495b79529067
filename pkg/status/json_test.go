package status_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/bmc"
	"github.com/clusterctl/clusterctl/pkg/status"
)

func TestANodesJSONHasTheTextOfItsErrors(t *testing.T) {
	encoded, err := json.Marshal(status.Node{
		Power: status.Reading[bmc.PowerState]{Asked: true, Err: errors.New("no route")},
		SSH:   status.Reading[status.Login]{Asked: true, Value: status.Login{Err: errors.New("no key")}},
	})
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Err":"no route"`)
	assert.Contains(t, string(encoded), `"Err":"no key"`)
	assert.NotContains(t, string(encoded), `"Err":null`)
}
