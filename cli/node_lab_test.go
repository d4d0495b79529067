package cli_test

import (
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabHardwareAndDoctor(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 2") {
		return
	}
	o := inLab(t)
	t.Run("hardware is that of this machine", func(t *testing.T) {
		meminfo, err := os.ReadFile("/proc/meminfo")
		require.NoError(t, err)
		rows := fromJSON[[]view.Hardware](t, o.ok("node", "hardware", "@compute", "-o", "json"))
		require.Len(t, rows, 2)
		assert.Regexp(t, fmt.Sprintf(`MemTotal: +%d kB`, rows[1].MemoryBytes>>10), string(meminfo))
		assert.GreaterOrEqual(t, rows[1].CPUs, runtime.NumCPU())
		assert.NotEmpty(t, rows[1].CPU)
	})
	for _, transport := range []string{"native", "openssh"} {
		t.Run("doctor over "+transport, func(t *testing.T) {
			code, checks := o.diagnose("--remote", "--set", "ssh.transport="+transport, "--set", "ssh.connectionAttempts=1",
				"--set", "bmc.ipmi={via: login, backend: ipmitool, ipmitoolPath: sshd}", "--set", "hosts.gone.host=dead01")
			assert.Equal(t, 3, code)
			assert.Equal(t, "lab@exe0001", checks["login login"].Detail)
			assert.Equal(t, "sshd, xargs", checks["login bmc.ipmi"].Detail)
			assert.Contains(t, checks["gone login"].Fix, "host is up")
		})
	}
	t.Run("doctor fails a role that logs in and runs nothing", func(t *testing.T) {
		key, err := os.ReadFile(lab.Path("id.pub"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(lab.Path("id.pub"), append([]byte(`command="true" `), key...), 0o644))
		code, checks := o.diagnose("--remote")
		assert.Equal(t, 1, code)
		assert.Contains(t, checks["login login"].Fix, "forced command")
	})
}
