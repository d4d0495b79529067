package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoCellBecomesAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@compute": "'@compute", "  =1": "'  =1", "＝1": "'＝1", `"=1`: `'"=1`,
		"a;=1": "a;'=1", "\t=1": `\t=1`, "a\n=1": `a\n=1`, "-12.5": "-12.5", "a=b": "a=b", "": "",
	} {
		assert.Equal(t, want, asText(cell))
	}
}

func TestCSVHasEveryColumnAndNoNotes(t *testing.T) {
	table := NewTable("NODE", "+WIDE", "EMPTY?")
	table.Add("n1", `a,"b"`)
	table.Add("n2", `a,"b"`)
	result := Result{Table: table, Text: func(p *Printer) { p.Line("a note") }}
	stdout, stderr, err := rendered(t, "csv", result)
	require.NoError(t, err)
	assert.Equal(t, "NODE,WIDE,EMPTY\nn1,\"a,\"\"b\"\"\",\nn2,\"a,\"\"b\"\"\",\n", stdout)
	assert.Equal(t, "a note\n", stderr)

	result.Fold = true
	stdout, _, err = rendered(t, "csv", result)
	require.NoError(t, err)
	assert.Equal(t, "NODES,COUNT,WIDE,EMPTY\nn[1-2],2,\"a,\"\"b\"\"\",\n", stdout)

	stdout, stderr, err = rendered(t, "csv", Lines([]string{"text"}))
	require.ErrorIs(t, err, ErrNoTable)
	assert.Empty(t, stdout+stderr)
}
