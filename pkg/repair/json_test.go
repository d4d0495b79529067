package repair_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/repair"
)

func TestAResultMarshalsWithItsErrors(t *testing.T) {
	t.Parallel()
	result := repair.Result{Nodes: []repair.Node{
		{Name: "n1", Outcome: repair.Resumed},
		{Name: "n2", Outcome: repair.LeftDrained, Err: errors.New("GPU 3 has fallen off the bus")},
	}}
	text, err := json.Marshal(result)
	require.NoError(t, err)

	var read struct{ Nodes []map[string]any }
	require.NoError(t, json.Unmarshal(text, &read))
	assert.NotContains(t, read.Nodes[0], "Err")
	assert.Equal(t, "GPU 3 has fallen off the bus", read.Nodes[1]["Err"])
	assert.Equal(t, "left drained", read.Nodes[1]["Outcome"])
}
