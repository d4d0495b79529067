package check_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/check"
)

func TestAFindingsJSONHasWordsAndReadsBack(t *testing.T) {
	findings := []check.Finding{{Severity: check.OK}, {Severity: check.Failed, Remedy: check.PowerCycle}}
	encoded, err := json.Marshal(findings)
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Severity":"failed","Evidence":"","Remedy":"power-cycle"`)

	var read []check.Finding
	require.NoError(t, json.Unmarshal(encoded, &read))
	assert.Equal(t, findings, read)
	assert.ErrorContains(t, json.Unmarshal([]byte(`[{"Severity":"dire"}]`), &read), `"dire" is no severity`)
	assert.ErrorContains(t, json.Unmarshal([]byte(`[{"Remedy":"pray"}]`), &read), `"pray" is no remedy`)
}
