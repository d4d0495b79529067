package fabric_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/change"
	"github.com/clusterctl/clusterctl/pkg/fabric"
	"github.com/clusterctl/clusterctl/pkg/transport"
)

// installStandIns puts shell scripts first on the PATH. It returns a function that tells how they were called.
func installStandIns(t *testing.T, scripts map[string]string) (calls func() string) {
	for _, program := range []string{"mlxconfig", "mlxlink", "/usr/sbin/mlxconfig", "/usr/sbin/mlxlink"} {
		if _, err := exec.LookPath(program); err == nil {
			t.Skipf("this machine has the real %s", program)
		}
	}
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	for name, text := range scripts {
		text = "#!/bin/sh\necho " + name + ` "$@" >>` + transport.Quote(log) + "\n" + text
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() string {
		text, _ := os.ReadFile(log)
		_ = os.Remove(log)
		return string(text)
	}
}

func localAdapter() *fabric.Adapters {
	return &fabric.Adapters{
		Runner: transport.Local{},
		Target: func(node string) transport.Target { return transport.Target{Name: node} },
		Device: "mlx5_0",
	}
}

const printSettings = `cat <<END

Device #1:
----------

Device type:    ConnectX6
Device:         mlx5_0

Configurations:                                      Next Boot
         ROCE_CONTROL                                ROCE_ENABLE(2)  
         EXP_ROM_UEFI_x86_ENABLE                     True(1)         
 RO      NUM_OF_PF                                   2               
*RO      PCI_GEN[0]                                  4
*        NUM_OF_VFS                                  8
The 'RO' shows parameters which are for read only and cannot be changed
END`

func TestEveryRowOfSettingsIsListed(t *testing.T) {
	installStandIns(t, map[string]string{"mlxconfig": printSettings})
	results, err := localAdapter().Settings(t.Context(), n1)
	require.NoError(t, err)
	assert.Equal(t, []fabric.Setting{
		{Device: "mlx5_0", Name: "ROCE_CONTROL", Value: "ROCE_ENABLE(2)"},
		{Device: "mlx5_0", Name: "EXP_ROM_UEFI_x86_ENABLE", Value: "True(1)"},
		{Device: "mlx5_0", Name: "NUM_OF_PF", Value: "2", ReadOnly: true},
		{Device: "mlx5_0", Name: "PCI_GEN[0]", Value: "4", ReadOnly: true},
		{Device: "mlx5_0", Name: "NUM_OF_VFS", Value: "8"},
	}, results[0].Value)
}

func TestANameKeepsItsSmallLetters(t *testing.T) {
	calls := installStandIns(t, map[string]string{"mlxconfig": printSettings, "mstconfig": "exit 1"})
	for typed, sent := range map[string]string{
		"EXP_ROM_UEFI_x86_ENABLE": "EXP_ROM_UEFI_x86_ENABLE",
		"exp_rom_uefi_x86_enable": "EXP_ROM_UEFI_x86_ENABLE",
		"EXP_ROM_UEFI_X86_ENABLE": "EXP_ROM_UEFI_x86_ENABLE",
		"NEW_vDPA_MODE":           "NEW_vDPA_MODE",
	} {
		plan, err := localAdapter().PlanSet(t.Context(), change.Gate{}, n1, typed, "1")
		require.NoError(t, err)
		_, err = plan.Apply(t.Context(), change.Yes)
		require.NoError(t, err)
		assert.Equal(t, "mlxconfig -d mlx5_0 -y set "+sent+"=1\nmlxconfig -d mlx5_0 query "+sent+"\n", calls())
	}
}

func TestMstflintStandsInForTheFirmwareTools(t *testing.T) {
	calls := installStandIns(t, map[string]string{"mstconfig": "echo '-E- no way'; exit 3", "mstlink": "echo 'State : Active'"})
	cables, err := localAdapter().Cables(t.Context(), n1)
	require.NoError(t, err)
	assert.Equal(t, "Active", cables[0].Value[0].State)
	settings, _ := localAdapter().Settings(t.Context(), n1)
	assert.Regexp(t, `^mstconfig on \S+ exited 3: mlx5_0: no way`, settings[0].Err.Error())
	assert.Equal(t, "mstlink -d mlx5_0 -m\nmstconfig -d mlx5_0 query\n", calls())
}

func TestEveryProgramIsGivenTheAdapterAndPort(t *testing.T) {
	calls := installStandIns(t, map[string]string{
		"iblinkinfo":    "printf %s " + transport.Quote(lineOfN1),
		"perfquery":     "echo PortRcvErrors:...0",
		"ibqueryerrors": "printf %s " + transport.Quote(summary),
	})
	scripted, _ := client(t)
	options := scripted.Options()
	options.Runner = transport.Local{}
	options.Adapter = "mlx5_1"
	options.Port = 2
	c, err := fabric.New(options)
	require.NoError(t, err)
	_, err = c.Counters(t.Context(), n1, fabric.NodeSide)
	require.NoError(t, err)
	_, err = c.Errors(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, "iblinkinfo -l -C mlx5_1 -P 2\nperfquery -C mlx5_1 -P 2 11 1\nibqueryerrors -C mlx5_1 -P 2\n", calls())

	options.Adapter = "-R"
	_, err = fabric.New(options)
	assert.ErrorContains(t, err, "not the name of an adapter")
}
