package fabric_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/fabric"
)

func TestAnIdentitysJSONHasTheTextOfItsDoubt(t *testing.T) {
	encoded, err := json.Marshal(fabric.Identity{Guessed: true, Doubt: errors.New("no DHCP server")})
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Doubt":"no DHCP server"`)
	assert.Contains(t, string(encoded), `"Guessed":true`)
}
