package cli_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestLabNodeWait(t *testing.T) {
	t.Parallel()
	if !lab.Enter(t, "ssh-lab 4", "slurm-lab") {
		return
	}
	o := inLab(t)
	o.ok("node", "wait", "@compute", "--for=ssh")
	o.ok("node", "wait", "@compute", "--for=slurm")

	// A node whose job is suspended looks idle, and is not.
	job := askSlurm(t, "sbatch --parsable --output=/dev/null --nodelist=exe0002", "--wrap=sleep 600")
	awaitSlurm(t, "RUNNING", func() string { return askSlurm(t, "squeue --noheader --format=%T --jobs", job) })
	askSlurm(t, "scontrol suspend", job)
	waiting := o.converse("node", "wait", "exe[1-2]", "--for=idle", "--progress=plain", "--progress-log="+lab.Path("events"))
	assert.Eventually(t, func() bool {
		events, _ := os.ReadFile(lab.Path("events")) // the file may not be there yet
		return strings.Count(string(events), `"name":"ask"`) > 2
	}, patience, 20*time.Millisecond)
	waiting.interrupt()
	out := waiting.end()
	assert.Equal(t, 130, out.code)
	assert.Contains(t, out.stdout, "exe0001: idle after")
	assert.Contains(t, out.stderr, "exe0002: idle in Slurm, but a job is still on it")

	askSlurm(t, "scancel", job)
	o.ok("node", "wait", "exe2", "--for=idle", "--timeout=1m")
}
