package ansible_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/provision/internal/ansible"
)

const failedRun = `TASK [users : add them] ****
failed: [n1 -> localhost] (item=a) => {"item": {"password": "hidden"}, "msg": "no\nshell"}

PLAY RECAP ****
n1                         : ok=1    changed=0    unreachable=0    failed=1    skipped=0    rescued=0    ignored=0
`

func TestAFailureHasItsTaskAndMessageOnly(t *testing.T) {
	want := ansible.Host{OK: 1, Failed: 1, Counts: "ok=1 changed=0 unreachable=0 failed=1", Problem: "users : add them: no shell"}
	assert.Equal(t, map[string]ansible.Host{"n1": want}, ansible.ParseRun(failedRun).Hosts)
}

func FuzzParseRun(f *testing.F) {
	f.Add(failedRun)
	f.Fuzz(func(t *testing.T, output string) {
		for name := range ansible.ParseRun(output).Hosts {
			assert.Contains(t, output, "PLAY RECAP")
			assert.Contains(t, output, name)
		}
	})
}
