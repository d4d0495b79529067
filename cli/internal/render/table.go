package render

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// widestColumn is the width to which cells are padded at most. A longer cell pushes the rest of
// its own row to the right, and widens no other row.
const widestColumn = 100

// A Table lines up cells by their width on a terminal, and never cuts one.
type Table struct {
	headers []string
	rows    [][]string
}

// NewTable returns a table with these headers, which are in upper case. A header
// that starts with + marks a column of -o wide only. A header that ends with ?
// marks a column that is left out if all its cells are empty. The header NODE lets
// [Result.Fold] fold the table.
func NewTable(headers ...string) *Table { return &Table{headers: headers} }

// Add adds a row, with a cell for every header. Missing cells are empty.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// A Row gathers the cells of one item for [TableOf].
type Row struct {
	table *Table
	cells []string
}

// Cell adds the row's next cell, under a header as [NewTable] describes it.
func (r *Row) Cell(header, text string) {
	if len(r.cells) == len(r.table.headers) {
		r.table.headers = append(r.table.headers, header)
	}
	r.cells = append(r.cells, text)
}

// TableOf returns a table with a row for each item. The function cells must add the
// same columns for every item. If there is no item, cells is called with the zero
// value, so that the table still gets its headers.
func TableOf[T any](items []T, cells func(T, *Row)) *Table {
	table := &Table{rows: make([][]string, 0, len(items))}
	row := &Row{table: table}
	if len(items) == 0 {
		var zero T
		cells(zero, row)
	}
	for _, item := range items {
		row.cells = make([]string, 0, len(table.headers))
		cells(item, row)
		table.rows = append(table.rows, row.cells)
	}
	return table
}

// Table writes a table.
func (p *Printer) Table(t *Table) {
	t = p.columnsOf(t)
	if p.fold {
		if p.first == nil {
			p.first = t
		}
		t = t.folded()
	}
	if p.CSV && p.sheet == nil {
		p.sheet = t
		return
	}
	widths := make([]int, len(t.headers))
	lines := append([][]string{t.headers}, t.rows...)
	for _, cells := range lines {
		for column, cell := range cells {
			cells[column] = term.Escape(cell)
			if width := term.Width(cells[column]); width <= widestColumn {
				widths[column] = max(widths[column], width)
			}
		}
	}
	for _, cells := range lines {
		p.write(alignCells(cells, widths), "\n")
	}
}

// columnsOf returns a copy of the table with the columns that the format shows, under bare headers.
// CSV has them all, so that the place of a column does not depend on the data.
func (p *Printer) columnsOf(t *Table) *Table {
	var columns []int
	shown := &Table{rows: make([][]string, len(t.rows))}
	for column, header := range t.headers {
		header, wideOnly := strings.CutPrefix(header, "+")
		header, optional := strings.CutSuffix(header, "?")
		leftOut := (wideOnly && !p.Wide) || (optional && t.isEmpty(column))
		if p.CSV || !leftOut {
			columns = append(columns, column)
			shown.headers = append(shown.headers, header)
		}
	}
	for i, row := range t.rows {
		shown.rows[i] = make([]string, len(columns))
		for place, column := range columns {
			shown.rows[i][place] = p.shown(cellAt(row, column))
		}
	}
	return shown
}

// alignCells pads each cell to the width of its column. An empty cell that is
// followed by a full cell becomes "-", so that columns can still be counted.
func alignCells(cells []string, widths []int) string {
	const gap = 2
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	var line strings.Builder
	for column, cell := range cells {
		if cell == "" {
			cell = "-"
		}
		padding := max(0, widths[column]-term.Width(cell))
		line.WriteString(cell)
		line.WriteString(strings.Repeat(" ", padding+gap))
	}
	return strings.TrimRight(line.String(), " ")
}

func (t *Table) isEmpty(column int) bool {
	for _, row := range t.rows {
		if cellAt(row, column) != "" {
			return false
		}
	}
	return true
}

// cellAt returns a cell of a row, which may end before the last column.
func cellAt(row []string, column int) string {
	if column >= len(row) {
		return ""
	}
	return row[column]
}
