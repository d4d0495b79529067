package render

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clusterctl/clusterctl/nodeset"
)

// ownName stands for each node's own name in a row of several nodes, as it does for --template.
const ownName = "{name}"

// A sharedRow is a row that one or more nodes have.
type sharedRow struct {
	nodes []string
	cells []string // without that of the node
}

// folded returns the table with one row for the nodes whose other cells are equal. The column NODE
// becomes NODES and COUNT. A table without that column is returned as it is.
func (t *Table) folded() *Table {
	column := slices.Index(t.headers, "NODE")
	if column < 0 {
		return t
	}
	rows := t.sharedRows(column)
	table := NewTable(slices.Concat(t.headers[:column], []string{"NODES", "COUNT"}, t.headers[column+1:])...)
	for _, r := range rows {
		table.Add(slices.Insert(r.cells, column, r.nodeCells()...)...)
	}
	return table
}

// sharedRows joins the equal rows of the nodes in a column.
func (t *Table) sharedRows(column int) []sharedRow {
	rows := make([]sharedRow, len(t.rows))
	distinct := map[string]bool{}
	for i, cells := range t.rows {
		node := cells[column]
		rows[i] = sharedRow{nodes: []string{node}, cells: slices.Delete(slices.Clone(cells), column, column+1)}
		distinct[node] = true
	}
	// Equal rows come first, so that a text which happens to name one of its nodes does not set that node apart.
	rows = joinRows(rows, func(r sharedRow) []string { return r.cells })
	rows = joinRows(rows, sharedRow.withoutOwnName)
	// Several rows of a node keep their order, which may be that of time.
	if len(distinct) == len(t.rows) {
		slices.SortStableFunc(rows, func(a, b sharedRow) int { return len(b.nodes) - len(a.nodes) })
	}
	return rows
}

// nodeCells returns the cells of NODES and COUNT.
func (r sharedRow) nodeCells() []string {
	if r.nodes[0] == "" {
		return []string{"", ""}
	}
	names := strings.Join(r.nodes, ",")
	if set, err := nodeset.Of(r.nodes...); err == nil {
		names = set.String()
	}
	return []string{names, strconv.Itoa(len(r.nodes))}
}

// withoutOwnName returns the cells with [ownName] in place of the node's name, which its errors and
// the name of its BMC tend to have. It is nil where that would be ambiguous.
func (r sharedRow) withoutOwnName() []string {
	if len(r.nodes) > 1 {
		return nil
	}
	cells := make([]string, len(r.cells))
	for i, cell := range r.cells {
		if strings.Contains(cell, ownName) {
			return nil
		}
		cells[i] = strings.ReplaceAll(cell, r.nodes[0], ownName)
	}
	return cells
}

// joinRows joins the rows for which common returns equal cells, and gives the joined row those cells.
// A row stays as it is if it finds no equal, has no node, or if common returns nil.
func joinRows(rows []sharedRow, common func(sharedRow) []string) []sharedRow {
	places := NewFoldPlaces()
	var joined []sharedRow
	for _, r := range rows {
		cells := common(r)
		if cells == nil || r.nodes[0] == "" {
			joined = append(joined, r)
			continue
		}
		place, joins := places.Place(r.nodes[0], keyOf(cells), len(joined))
		if !joins {
			joined = append(joined, r)
			continue
		}
		joined[place].nodes = append(joined[place].nodes, r.nodes...)
		joined[place].cells = cells
	}
	return joined
}

// keyOf returns a text that is equal only for equal cells, whatever they hold.
func keyOf(cells []string) string {
	var key []byte
	for _, cell := range cells {
		key = strconv.AppendQuote(key, cell)
	}
	return string(key)
}
