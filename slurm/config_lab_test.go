package slurm_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/transport"
	"github.com/clusterctl/clusterctl/slurm"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

// testConfig compares the controller's settings with slurm.conf. It ends the controller.
func testConfig(t *testing.T) {
	included := "srunprolog = \"/bin/true\" # SrunEpilog=/bin/false\nSlurmctldParameters=rl_enable,\\\nrl_refill_rate=50\n"
	require.NoError(t, os.WriteFile("/etc/slurm/more.lab", []byte(included), 0o644))
	lab.ConfigureSlurm(t, "Include more.%c", "PartitionName=gpu Nodes=cn5 SuspendTime=300", "SuspendExcNodes=exe[0001-0002]")

	client := clientOf(transport.Local{})
	config, err := client.Config(t.Context())
	require.NoError(t, err)
	assert.Equal(t, lab.OnNewerSuite(), config.Version.AtLeast(23, 2), config.Version)
	hook := func(kind slurm.HookKind) slurm.Hook {
		return slurm.Hook{Kind: kind, Program: lab.Path("slurm", "hooks", string(kind))}
	}
	want := slurm.Config{
		Version:   config.Version,
		SlurmUser: "root",
		Hooks: slurm.Hooks{
			{Kind: slurm.SrunProlog, Program: "/bin/true"},
			hook(slurm.Prolog), hook(slurm.TaskProlog), hook(slurm.TaskEpilog), hook(slurm.Epilog),
		},
		PrivateData: []string{"jobs", "usage"},
		PowerSaving: slurm.PowerSaving{
			SuspendTime:           10 * time.Minute,
			PartitionSuspendTimes: map[string]time.Duration{"gpu": 5 * time.Minute},
			ExcNodes:              "exe[0001-0002]",
		},
	}
	if lab.OnNewerSuite() {
		want.RateLimit = slurm.RateLimit{Bucket: 30, Refill: 50, Period: time.Second}
	}
	assert.Equal(t, want, config)

	signal(t, "slurmctld", syscall.SIGKILL)
	require.NoError(t, os.WriteFile("/etc/slurm/more.lab", []byte(included+"MessageTimeout=1\n"), 0o644))
	config, err = client.Config(t.Context())
	require.NoError(t, err)
	want.File = "/etc/slurm/slurm.conf"
	assert.Equal(t, want, config)
}
