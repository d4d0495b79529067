package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestBadChecksAndLimitsAreRefusedBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	o, sim := simulated(t, clustertest.Options{Nodes: 1})
	for line, cause := range map[string]string{
		"rolling reboot --verify gpu,gpus":                  `no check is named "gpus"`,
		"rolling power-cycle --verify nhc":                  "the check nhc does not run",
		"rolling reboot --verify=":                          "has an empty name",
		"rolling reboot --verify-timeout 1m":                "--verify-timeout needs --verify",
		"rolling reboot --max-per rack=0":                   "such as rack=1",
		"rolling reboot --max-per rak=1":                    `has the attribute "rak"`,
		"rolling reboot --until 6":                          "is no time such as 06:00",
		"rolling reboot --until 2001-01-01":                 "has passed",
		"reinstall --verify all":                            "need --wait",
		"reinstall --wait --verify gpus -r --trust-new-key": `no check is named "gpus"`,
	} {
		assert.Contains(t, o.refused(rollingLine(line, "exe1", "-y")...), cause, line)
	}
	assert.Empty(t, sim.Changes())
}

func TestAReinstallVerifiesItsNodes(t *testing.T) {
	t.Parallel()
	o, sim := simulated(t, clustertest.Options{Nodes: 2})
	withOverrides(t, sim, "    checks.scratch: {script: 'echo not mounted; exit 1', nodes: exe0002}\n")
	out := o.run(rollingLine("reinstall exe[1-2] -r -y --wait --trust-new-key --verify all --verify-timeout 1ms")...)
	assert.Equal(t, 1, out.code, out.stderr)
	assert.Regexp(t, `exe0002.*scratch: not mounted`, out.stdout+out.stderr)
	assert.NotRegexp(t, `exe0001.*(failed|gave up)`, out.stdout)
}
