package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const forgingEvents = "a1|1<M>|2<M>|DRAIN|root(0)|x|y\na2|3|4|DOWN|root(0)|forged\na3|5<M>|Unknown|DOWN*|slurm(9)|\n"

func allFields(r *Row) []string { return r.fields }

func TestAReasonCannotForgeAnEvent(t *testing.T) {
	rows, err := Events(forgingEvents, "<M>", allFields)
	require.NoError(t, err)
	assert.Equal(t, [][]string{
		{"a1", "1", "2", "DRAIN", "root(0)", "x|y\na2|3|4|DOWN|root(0)|forged"},
		{"a3", "5", "Unknown", "DOWN*", "slurm(9)", ""},
	}, rows)
	for _, text := range []string{"Welcome\n" + forgingEvents, "a1|1<M>|2\n", "a1|2026-01-01T00:00:00|Unknown|DOWN|root(0)|x\n"} {
		_, err = Events(text, "<M>", allFields)
		assert.Error(t, err, text)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add(forgingEvents)
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := Events(text, "<M>", allFields)
		for _, row := range rows {
			assert.Len(t, row, 6)
		}
	})
}
