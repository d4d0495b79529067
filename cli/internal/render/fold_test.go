package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// rendered returns the two streams of a result in a format.
func rendered(t *testing.T, output string, result Result) (stdout, stderr string, err error) {
	format, err := ParseFormat(output)
	require.NoError(t, err)
	var out, notes strings.Builder
	err = New(format, Output{Stdout: &out, Stderr: &notes}).Finish(t.Context(), result)
	return out.String(), notes.String(), err
}

func TestFolding(t *testing.T) {
	var thousand []string
	for n := range 1000 {
		thousand = append(thousand, fmt.Sprintf("n%d|on", n+1))
	}
	for name, c := range map[string]struct{ output, rows, want string }{
		"a thousand":         {"table", strings.Join(thousand, ";"), "n[1-1000] 1000 on"},
		"the largest first":  {"table", "n1|off;n2|on;n3|on", "n[2-3] 2 on;n1 1 off"},
		"a hidden column":    {"table", "n1|on|a;n2|on|b", "n[1-2] 2 on"},
		"a wide column":      {"wide", "n1|on|a;n2|on|b", "n1 1 on a;n2 1 on b"},
		"rows keep order":    {"table", "n1|x;n1|y;n2|y", "n1 1 x;n[1-2] 2 y"},
		"a repeated row":     {"table", "n1|x;n1|x;n2|x", "n[1-2] 2 x;n1 1 x"},
		"their own names":    {"table", "n1|n1-bmc;n2|n2-bmc;n3|n3-x", "n[1-2] 2 {name}-bmc;n3 1 n3-x"},
		"one name in all":    {"table", "n1|like n1;n2|like n1", "n[1-2] 2 like n1"},
		"braces in the data": {"table", "n1|{name};n2|n2", "n1 1 {name};n2 1 n2"},
		"no node":            {"table", "|x;|x", "- - x;- - x"},
		"cells do not blend": {"wide", "n1|a|bc;n2|ab|c", "n1 1 a bc;n2 1 ab c"},
	} {
		t.Run(name, func(t *testing.T) {
			table := NewTable("NODE", "STATE", "+MORE")
			for row := range strings.SplitSeq(c.rows, ";") {
				table.Add(strings.Split(row, "|")...)
			}
			stdout, _, err := rendered(t, c.output, Result{Table: table, Fold: true})
			require.NoError(t, err)
			var lines []string
			for line := range strings.Lines(stdout) {
				lines = append(lines, strings.Join(strings.Fields(line), " "))
			}
			assert.Contains(t, lines[0], "NODES COUNT STATE")
			assert.Equal(t, c.want, strings.Join(lines[1:], ";"))
		})
	}
}
