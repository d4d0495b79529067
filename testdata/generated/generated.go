// Package generated keeps files that are made from the code in step with it.
package generated

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Check fails the test unless the file holds the text. Under "just generate",
// which runs the tests named TestGenerated..., it writes the file instead.
func Check(t *testing.T, path, text string) {
	t.Helper()
	require.True(t, strings.HasPrefix(t.Name(), "TestGenerated"), "just generate would not run a test of this name")
	if os.Getenv("CLUSTERCTL_GENERATE") == "1" {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		return
	}
	const advice = `%s is out of date: run "just generate", review the difference and commit it`
	stored, err := os.ReadFile(path)
	require.NoError(t, err, advice, path)
	if string(stored) != text {
		stale := strings.Split(string(stored), "\n")
		fresh := strings.Split(text, "\n")
		difference := onlyIn(stale, fresh, "- ") + onlyIn(fresh, stale, "+ ")
		assert.Failf(t, difference, advice, path)
	}
}

// onlyIn lists the lines that others lacks, each behind the mark. Printing the whole
// file would bury these lines.
func onlyIn(lines, others []string, mark string) string {
	count := map[string]int{}
	for _, line := range others {
		count[line]++
	}
	var list strings.Builder
	for _, line := range lines {
		count[line]--
		if count[line] < 0 {
			list.WriteString(mark + line + "\n")
		}
	}
	return list.String()
}
