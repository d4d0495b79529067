package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

func TestRun(t *testing.T) {
	server, err := clustertest.StartBMC(clustertest.BMCOptions{})
	require.NoError(t, err)
	defer server.Close()
	env := map[string]string{"BMC_USERNAME": clustertest.BMCUsername, "BMC_PASSWORD": clustertest.BMCPassword}
	for _, step := range []struct {
		action, answer, ending string
		class                  fault.Class
	}{
		{"explode", "y\n", "", fault.Usage},
		{"off", "n\n", "Continue? [y/N] ", fault.Interrupted},
		{"status", "", ": \"On\"\n", fault.OK},
		{"off", "y\n", ": \"Off\"\n", fault.OK},
	} {
		var out strings.Builder
		err := run(t.Context(), []string{step.action, server.Addr()}, func(name string) string { return env[name] }, strings.NewReader(step.answer), &out)
		assert.Equal(t, step.class, fault.Of(err), err)
		assert.True(t, strings.HasSuffix(out.String(), step.ending), out.String())
	}
	assert.Equal(t, []string{"reset 1 ForceOff"}, server.Stats().Changes)
}
