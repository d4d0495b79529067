package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/pkg/clustertest"
)

// A later release may add keys, but must find in these documents all that the first did.
func TestConfigurationOfTheFirstVersionIsReadWhole(t *testing.T) {
	const eachValue = `jq=paths(type != "object" and type != "array") as $p | "\($p | join(".")) = \(getpath($p))"`
	o := newOperator(t)
	o = o.with("CLUSTERCTL_CONFIG=" + o.write("site.yaml", contentOf(t, "testdata/config-v1alpha1.yaml")))
	o.ok("config", "validate")
	read := strings.Split(o.ok("config", "view", "-o", eachValue)+o.ok("node", "list", "-o", eachValue), "\n")
	assert.Subset(t, read, strings.Split(contentOf(t, "testdata/config-v1alpha1.txt"), "\n"))
}

func TestConfigurationOfANewerVersionIsRefusedAndLeftAlone(t *testing.T) {
	o := newOperator(t)
	newer := strings.Replace(contentOf(t, "testdata/every-kind.yaml"), "clusterctl/v1alpha1", "clusterctl/v2", 1)
	path := o.write("site.yaml", newer)
	for _, line := range []string{"node list", "config validate", "config use-context slow"} {
		assert.Regexp(t, `^clusterctl: \S+site.yaml:1:13: apiVersion: .* upgrade\n$`,
			o.refused(append(strings.Fields(line), "--config", path)...))
	}
	assert.Equal(t, newer, contentOf(t, path))
}

// A failed "config import ... > inventory.yaml" leaves such a file, and with no
// inventory no host is refused for being unknown.
func TestAnEmptyFileIsPointedOut(t *testing.T) {
	o := newOperator(t)
	o.write(".config/clusterctl/site.yaml", inventorySite)
	o.write(".config/clusterctl/later.yaml", "# nothing yet\n")
	empty := o.write(".config/clusterctl/inventory.yaml", "\ufeff\r\n")
	o = o.with("CLUSTERCTL_CONFIG=" + filepath.Dir(empty))
	for _, line := range []string{"node list", "config validate", "exec exe1 --dry-run -- true"} {
		out := o.run(strings.Fields(line)...)
		assert.Zero(t, out.code, line)
		assert.Regexp(t, `^clusterctl: \S+/inventory.yaml is empty.*\n$`, out.stderr, line)
	}
	_, checks := o.diagnose()
	assert.Contains(t, checks["local configuration"].Detail, empty+" is empty")
	assert.NotContains(t, o.run("doctor").stderr, "is empty", "it is said once")
}

func TestImportingIntoTheConfigurationSaysNothingOfTheEmptiedFile(t *testing.T) {
	o, site := simulated(t, clustertest.Options{Nodes: 2})
	out := o.run("config", "import", "slurm", "--config", site.ConfigDir(), "--config", o.write("inventory.yaml", ""))
	assert.Zero(t, out.code)
	assert.Empty(t, out.stderr)
}

func TestAnInterruptEndsTheReadingOfAFile(t *testing.T) {
	lines := []string{
		"node list --config",
		"config validate --config",
		"config contexts --config",
		"doctor --config",
		"config import csv",
	}
	for _, line := range lines {
		o := newOperator(t)
		pipe := filepath.Join(o.home, "endless")
		require.NoError(t, syscall.Mkfifo(pipe, 0o600))
		ctx, interrupt := context.WithCancel(t.Context())
		code := make(chan int)
		go func() { code <- o.runUntil(ctx, append(strings.Fields(line), pipe)...).code }()
		writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // returns once the command reads
		require.NoError(t, err)
		interrupt()
		assert.Equal(t, 130, <-code, line)
		require.NoError(t, writer.Close())
	}
}
