package slurm_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/slurm"
)

func TestAJobReportsJSONHasTheTextOfItsGaps(t *testing.T) {
	encoded, err := json.Marshal(slurm.JobReport{Jobs: make([]slurm.JobDetail, 1), Gaps: []error{errors.New("no database")}})
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Gaps":["no database"]`)
	assert.Contains(t, string(encoded), `"Jobs":[{"ID":""`)
}
