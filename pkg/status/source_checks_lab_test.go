package status_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/check"
	"github.com/clusterctl/clusterctl/pkg/cluster"
	"github.com/clusterctl/clusterctl/pkg/status"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

const labChecks = `apiVersion: clusterctl/v1alpha1
kind: Workstation
spec:
  overrides:
    checks:
      scratch: {script: 'echo not mounted; exit 1', nodes: exe0002}
`

func TestLabChecksShareTheOneLogin(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	require.NoError(t, os.WriteFile(lab.Path("site", "checks.yaml"), []byte(labChecks), 0o600))
	logins := func() int {
		log, err := os.ReadFile(lab.Path("sshd.log"))
		require.NoError(t, err)
		return strings.Count(string(log), "Accepted publickey")
	}
	for _, transport := range []string{"native", "openssh"} {
		// The built-in checks would judge the machine that runs the test.
		settings := []string{"ssh.transport=" + transport}
		for _, builtIn := range check.BuiltIn() {
			settings = append(settings, "checks."+builtIn.Name+".enabled=false")
		}
		site, err := cluster.Open(t.Context(), cluster.Options{Env: os.Environ(), Set: settings})
		require.NoError(t, err)
		before := logins()
		results, _ := status.Read(t.Context(), site, first(2), patient) // the error only names exe0002
		require.NoError(t, site.Close())

		assert.Equal(t, []status.Verdict{status.Healthy, status.CheckFailed}, verdicts(results), transport)
		assert.Equal(t, "scratch: not mounted", results[1].Value.Checks.Value.Findings[0].String())
		assert.Positive(t, results[0].Value.SSH.Value.Uptime)
		assert.Equal(t, 2, logins()-before)
	}
}
