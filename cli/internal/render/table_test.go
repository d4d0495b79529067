package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/clusterctl/clusterctl/cli/internal/render"
)

func TestTableOfTakesItsHeadersFromTheCells(t *testing.T) {
	type host struct{ name, rack, note string }
	cells := func(h host, row *render.Row) {
		row.Cell("NAME", h.name)
		row.Cell("+RACK", h.rack)
		row.Cell("NOTE?", h.note)
	}
	full := render.Result{Table: render.TableOf([]host{{"exe1", "R1", ""}, {"exe2", "R2", "new"}}, cells)}
	assert.Equal(t, "NAME  NOTE\nexe1\nexe2  new\n", shown(t, "table", full))
	assert.Equal(t, "NAME  RACK  NOTE\nexe1  R1\nexe2  R2    new\n", shown(t, "wide", full))

	empty := render.Result{Table: render.TableOf(nil, cells)}
	assert.Equal(t, "NAME  RACK\n", shown(t, "wide", empty))
}

func TestALongCellWidensNoOtherRow(t *testing.T) {
	long := strings.Repeat("x", 5000)
	table := render.NewTable("VALUE", "NODES")
	table.Add(long, "exe1")
	table.Add("short", "exe2")
	assert.Equal(t, "VALUE  NODES\n"+long+"  exe1\nshort  exe2\n", shown(t, "table", render.Result{Table: table}))
}
