package command

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestAgentChecksNodesWithoutNHCOrFiles(t *testing.T) {
	t.Parallel()
	site := startAgentSite(t)
	const enabled = "apiVersion: clusterctl/v1alpha1\nkind: Workstation\nspec:\n  overrides: {checks.nhc.enabled: true}\n"
	require.NoError(t, os.WriteFile(filepath.Join(site.ConfigDir(), "zz.yaml"), []byte(enabled), 0o600))
	var runs atomic.Int32
	site.Install("nhc", func(context.Context, clustertest.Call) int {
		runs.Add(1)
		return 0
	})

	read := site.serve(t, true)
	assert.Contains(t, read("node", "check", "exe1", "--root").Output, "memory")
	assert.Contains(t, read("node", "check", "exe1", "--root", "--only", "nhc").Text, "not for an agent")
	read("node", "status", "exe1", "--root")
	assert.Zero(t, runs.Load())
	assert.Contains(t, read("node", "facts", "exe1", "--against", "/etc/hostname").Text, "reads no file")
	assert.Contains(t, read("node", "facts", "exe1", "--against", "agent.go").Text, "the inventory does not have")

	site.serve(t, false)("node", "check", "exe1", "--root")
	assert.EqualValues(t, 1, runs.Load(), "the operator's own run has nhc")
}
