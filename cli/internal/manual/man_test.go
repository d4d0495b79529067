package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/clusterctl/clusterctl/cli/internal/command"
	"github.com/clusterctl/clusterctl/testdata/lab"
)

func TestEveryCommandHasAManPageOfItsOwn(t *testing.T) {
	pages := map[string]string{}
	for _, page := range pagesFrom(command.Reference()) {
		name := manName(page.Line)
		_, taken := pages[name]
		require.False(t, taken, name)
		pages[name] = manPage(page, "v1.0.0", "2026-01-02")
	}
	assert.Contains(t, pages["clusterctl"], ".BR clusterctl\\-bmc (1)\n")
	assert.Contains(t, pages["clusterctl"], ".B \\-\\-dry\\-run\n")
	assert.Contains(t, pages["clusterctl-bmc-power-off"], ".B \\-\\-wait\n")
	assert.NotContains(t, pages["clusterctl-bmc-power-off"], ".B \\-\\-dry\\-run\n")
}

func TestTextIsNeverARoffRequest(t *testing.T) {
	assert.Equal(t, `\&.so \(ti/a\eb`, roff(`.so ~/a\b`))
	assert.Equal(t, `\(aqexe[1\-4]\(aq`, roff(`'exe[1-4]'`))
}

func TestGroffShowsExamplesAsTheyAreTyped(t *testing.T) {
	lab.Require(t, "groff")
	pages := pagesFrom(command.Reference())
	var source strings.Builder
	for _, page := range pages {
		source.WriteString(manPage(page, "v1.0.0", "2026-01-02"))
	}
	var warnings strings.Builder
	groff := exec.CommandContext(t.Context(), "groff", "-man", "-ww", "-Tutf8", "-P-cbou")
	groff.Stdin = strings.NewReader(source.String())
	groff.Stderr = &warnings
	shown, err := groff.Output()
	require.NoError(t, err)
	assert.Empty(t, warnings.String())
	for _, page := range pages {
		for _, line := range page.Examples {
			assert.Contains(t, string(shown), line+"\n")
		}
	}
}
