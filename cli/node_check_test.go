package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/view"
	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

func TestNodeCheck(t *testing.T) {
	t.Parallel()
	op, demo := simulated(t, clustertest.Options{})

	got := op.run("node", "check", "exe[62-63],mgmt01")
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, `(?m)^kernel +failed +reboot +exe0063 +Xid 79 \(fallen off the bus\) on GPU 0000:ca:00$`, got.stdout)
	assert.Regexp(t, `(?m)^memory +ok +- +exe\[0062-0063\],mgmt01 +256 GiB$`, got.stdout)
	assert.Equal(t, "exe0063\n", op.ok("node", "select", "@last:failed"))
	assert.Equal(t, 1, demo.Host("exe0062").Connections())
	assert.Len(t, demo.Host("exe0062").Commands(), 1)

	assert.Contains(t, op.ok("node", "check", "--list"), "nhc       no")
	assert.Equal(t, "exe0063\n", op.ok("node", "select", "@last:failed"), "a listing has changed @last")
	assert.Equal(t, "exe0063\n", op.run("node", "check", "exe[62-63]", "--failed-only", "-o", "nodeset").stdout)
	assert.Empty(t, op.ok("node", "check", "exe63", "--only", "memory,disk", "--failed-only", "--timeout", "none"))
	assert.Contains(t, op.run("node", "check", "exe1", "--only", "gpu").stderr, "no check applies to exe0001")

	require.NoError(t, demo.Host("exe0002").SetFault(clustertest.Down))
	demo.Link("exe0001").Pull()
	got = op.run("node", "check", "exe[1-2]", "--only", "fabric", "-o", "json", "--set", "ssh.connectionAttempts=1")
	assert.Equal(t, 3, got.code)
	rows := fromJSON[[]view.NodeCheck](t, got.stdout)
	assert.Equal(t, "mlx5_0:1 is DOWN (Polling)", rows[0].Findings[0].Evidence)
	assert.Equal(t, "unknown", rows[1].Verdict)
	assert.NotEmpty(t, rows[1].Error)

	assert.Contains(t, op.refused("node", "check", "exe1", "--only", "gpus"), "there are gpu, kernel")
	assert.Contains(t, op.refused("node", "check", "exe1", "--only", "nhc"), "checks.nhc.enabled")
	op.refused("node", "check", "exe1", "--only", "")
	op.refused("node", "check", "exe1", "--list")
	assert.Empty(t, demo.Changes())
}

// withOverrides adds a document to the simulated cluster's configuration that overrides settings.
func withOverrides(t *testing.T, demo *clustertest.Cluster, overrides string) {
	document := "apiVersion: clusterctl/v1alpha1\nkind: Workstation\nspec:\n  overrides:\n" + overrides
	require.NoError(t, os.WriteFile(filepath.Join(demo.ConfigDir(), "zz.yaml"), []byte(document), 0o600))
}

func TestChecksAndFactsOfTheSite(t *testing.T) {
	t.Parallel()
	op, demo := simulated(t, clustertest.Options{Nodes: 3})
	require.NoError(t, demo.Host("exe0001").WriteFile("/etc/image-id", []byte("el9-v7\n")))
	withOverrides(t, demo, `
    checks:
      image: {script: 'test -e /etc/image-id || { echo no image; exit 1; }', nodes: "exe[1-2]", remedy: reboot}
      who: {script: 'id -un; exit 1'}
      clock: {enabled: false}
    facts:
      image: {script: 'cat /etc/image-id', nodes: "exe[1-2]"}
`)
	got := op.run("node", "check", "@compute", "--sudo")
	assert.Regexp(t, `image +failed +reboot +exe0002 +no image\n`, got.stdout)
	assert.Regexp(t, `who +failed +inspect +exe\[0001-0003\] +root\n`, got.stdout)
	assert.NotContains(t, got.stdout, "clock")
	assert.Contains(t, op.refused("node", "check", "exe1", "--only", "clock"), "checks.clock.enabled is false")

	got = op.run("node", "facts", "-n", "@compute", "image")
	assert.Equal(t, 0, got.code)
	assert.Equal(t, "FACT   VALUE      NODES\nimage  el9-v7     exe0001\nimage  (unknown)  exe0002\n", got.stdout)
	assert.Contains(t, got.stderr, "exe0002: image unknown: cat: /etc/image-id")

	for _, assignment := range []string{"checks.x.script=reboot", "checks={image: {script: reboot}}", "facts.x={script: reboot}"} {
		assert.Contains(t, op.refused("node", "check", "mgmt01", "--set", assignment), "must come from a file")
	}
	for overrides, says := range map[string]string{
		"checks.gpus.enabled: false":                "no built-in check is named",
		"checks.gpu.script: x":                      "gpu is built in",
		"checks.a: {script: x, remedy: restart}":    "power-cycle",
		`checks.a: {script: x, nodes: "@computer"}`: "@computer",
		"checks.all.script: x":                      "cannot be a name",
		"facts.kernel.script: x":                    "built-in fact",
		"facts.a.nodes: exe1":                       "script is missing",
	} {
		withOverrides(t, demo, "    "+overrides+"\n")
		assert.Contains(t, op.refused("config", "validate"), says)
	}
	assert.Empty(t, demo.Changes())
}

func TestNodeFacts(t *testing.T) {
	t.Parallel()
	op, demo := simulated(t, clustertest.Options{})
	const nodes = "exe[41-43]"
	assert.Regexp(t, `kernel +5\.14\.0-362\S+ +exe0042\n`, op.ok("node", "facts", nodes, "--diff"))
	assert.Equal(t, "exe0042\n", op.ok("node", "facts", nodes, "--diff", "-o", "nodeset"))
	assert.Equal(t, "package.kernel\n", op.ok("node", "facts", nodes, "--packages", "-o", "jq=.[].name"))
	assert.Equal(t, "exe[0041,0043]\n", op.ok("node", "facts", nodes, "kernel", "--against", "exe42", "-o", "nodeset"))
	assert.Regexp(t, `gpu.count +4 +\(absent\) +exe0061\n`, op.ok("node", "facts", "exe61", "--against", "exe1"))
	assert.Regexp(t, `gpu.count +\(absent\) +4 +exe0001\n`, op.ok("node", "facts", "exe1", "--against", "exe61"))
	assert.Contains(t, op.with("CLUSTERCTL_NODES=exe1").ok("node", "facts", "bios"), "2.4.1  exe0001")

	// Each node is compared with itself, and exe0044, which the file lacks, with the majority.
	earlier := op.write("earlier.json", op.ok("node", "facts", nodes, "-o", "json"))
	require.NoError(t, demo.Host("exe0043").WriteFile("/sys/class/dmi/id/bios_version", []byte("2.5\n")))
	changes := op.ok("node", "facts", "exe[41-44]", "--against", earlier)
	assert.Equal(t, "FACT  VALUE  BASELINE  NODES\nbios  2.5    2.4.1     exe0043\n", changes)
	assert.Equal(t, "exe0042\n", op.ok("node", "facts", nodes, "kernel", "--against", "testdata/facts-v1.json", "-o", "nodeset"))

	assert.Contains(t, op.refused("node", "facts", "exe1", "nothing"), "there are bios")
	assert.Contains(t, op.refused("node", "facts", "exe1", "--against", "exe[2-3]"), "one node")
	assert.Contains(t, op.refused("node", "facts", "exe1", "--against", op.write("other.json", `[{"node": "a"}]`)), "is not what")
	op.refused("node", "facts", "exe1", "--against", "absent.json")
	assert.Empty(t, demo.Changes())
}
