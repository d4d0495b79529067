package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The files are copied, since a checkout may be writable for others.
func TestTheExampleSiteIsValid(t *testing.T) {
	t.Parallel()
	op := newOperator(t)
	files, err := filepath.Glob("../examples/site/*.yaml")
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		op.write(".config/clusterctl/"+filepath.Base(file), string(text))
	}
	op.ok("config", "validate")
	assert.Equal(t, "exe[0065-0128],gpu[01-08]\n", op.ok("node", "select", "@workers!@rack:r01"))
	assert.Contains(t, op.refused("exec", "mgmt01.hpc.example", "--dry-run", "--", "true"), "protected")
}
