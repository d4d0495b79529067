package cli_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/clusterctl/clusterctl/"

// layers are the trees of the module, from the bottom. One imports only from
// earlier rows, and from itself.
var layers = [][]string{
	{"nodeset"},
	{"pkg/fault", "pkg/internal/account", "pkg/internal/lazy"},
	{"pkg/progress", "pkg/statefile", "pkg/textfile", "pkg/cleanup", "pkg/shellcmd", "pkg/redact"},
	{"pkg/transport", "pkg/change", "pkg/internal/staging"},
	{"fanout", "pkg/internal/cache", "pkg/internal/openfiles", "pkg/internal/upload",
		"pkg/internal/relay", "pkg/internal/yamltree", "pkg/internal/stalled"},
	{"pkg/secrets"},
	{"pkg/sshclient"},
	{"bmc", "slurm", "provision", "pkg/fabric", "pkg/tunnel", "pkg/dns", "pkg/hostkey", "pkg/record", "pkg/check"},
	{"pkg/internal"},
	{"pkg/cluster"},
	{"pkg/doctor", "pkg/status", "pkg/timeline", "pkg/clustertest"},
	{"pkg/repair"},
	{"cli"},
	{"examples"},
}

// owners are the only trees that may import a library.
var owners = map[string][]string{
	"github.com/alecthomas/kong":      {"cli"},
	"github.com/modelcontextprotocol": {"cli"},
	"golang.org/x/term":               {"cli"},
	"github.com/stmcginnis/gofish":    {"bmc/internal/redfish"},
	"github.com/bougou/go-ipmi":       {"bmc/internal/ipmi"},
	"go.opentelemetry.io":             {"cli", "pkg/progress/oteltrace"},
}

func within(path, tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") }

func layerOf(t *testing.T, path string) (layer int, tree string) {
	for layer, trees := range layers {
		if i := slices.IndexFunc(trees, func(tree string) bool { return within(path, tree) }); i >= 0 {
			return layer, trees[i]
		}
	}
	t.Fatalf("%s is in no layer", path)
	return 0, ""
}

// listed maps each package of the module to a field of "go list".
func listed(t *testing.T, field string) map[string][]string {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...").Output()
	require.NoError(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "")) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	packages := listed(t, "Imports")
	for path, imports := range packages {
		layer, tree := layerOf(t, path)
		for _, imported := range imports {
			if _, ours := packages[imported]; ours {
				below, other := layerOf(t, imported)
				assert.True(t, below < layer || other == tree, "%s imports %s", path, imported)
			}
			for library, trees := range owners {
				allowed := slices.ContainsFunc(trees, func(tree string) bool { return within(path, tree) })
				assert.True(t, allowed || !within(imported, library), "%s imports %s", path, imported)
			}
		}
	}
}

func TestWhatEmbeddersCompile(t *testing.T) {
	t.Parallel()
	packages := listed(t, "Deps")
	for _, dependency := range append(packages["nodeset"], packages["fanout"]...) {
		host, _, _ := strings.Cut(dependency, "/")
		assert.NotContains(t, host, ".", "nodeset and fanout need no third-party code")
	}
	for _, client := range []string{"pkg/cluster", "pkg/sshclient", "bmc", "slurm", "provision"} {
		assert.NotContains(t, packages["pkg/clustertest"], client, "the simulators must not share code with what they test")
	}
}
