package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const fuzzMarker = "<MARKER23>"

func FuzzFreeTextStaysInItsField(f *testing.F) {
	f.Add("a|b\n2|c", "x\nReservationName=y StartTime=1 EndTime=2 Nodes=n9 ")
	f.Fuzz(func(t *testing.T, name, comment string) {
		if strings.Contains(name+comment, fuzzMarker) {
			t.Skip("nobody knows the marker beforehand")
		}
		three := func(r *Row) [3]string { return [3]string{r.Text(), r.Text(), r.Text()} }
		row := strings.Join([]string{"1", name, comment, "\n"}, fuzzMarker)
		rows, err := Marked(row+row, fuzzMarker, 3, three)
		require.NoError(t, err)
		assert.Equal(t, [][3]string{{"1", name, comment}, {"1", name, comment}}, rows)

		row = "ReservationName=r StartTime=1" + fuzzMarker + " EndTime=2" + fuzzMarker + " Nodes=n1 Comment=" + comment + "\n"
		reserved, err := Reservations(row+row, fuzzMarker, []string{"Nodes"}, func(r *Row) string {
			return three(r)[0] + " " + r.Text()
		})
		require.NoError(t, err)
		assert.Equal(t, []string{"r n1", "r n1"}, reserved)
	})
}

func FuzzReportsAreReadWholeOrRefused(f *testing.F) {
	f.Add("4|1-02:03:04|1/2/3/6|1700000000|0.5|n[1-4],m1\n")
	f.Add("ReservationName=r StartTime=1$ EndTime=2$ Nodes=n1\n")
	f.Add("ReservationName=$ r StartTime=1$ EndTime=2$ Nodes=")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(r *Row) time.Duration {
			count := r.Int()
			limit := r.Duration()
			r.Usage()
			r.Time()
			r.Float()
			r.Nodes()
			assert.True(t, r.err != nil || count >= 0 && limit >= 0)
			return limit
		}
		if rows, err := Piped(text, 6, read); err == nil {
			assert.Equal(t, 5*len(rows), strings.Count(text, "|"))
		}
		marked := strings.ReplaceAll(text, "$", fuzzMarker)
		if rows, err := Marked(marked, fuzzMarker, 6, read); err == nil {
			assert.Equal(t, 6*len(rows), strings.Count(marked, fuzzMarker))
		}
		if rows, err := Reservations(marked, fuzzMarker, []string{"Nodes"}, (*Row).Text); err == nil {
			assert.Equal(t, 2*len(rows), strings.Count(marked, fuzzMarker))
		}
	})
}
