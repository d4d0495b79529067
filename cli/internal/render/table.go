package render

import (
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
)

// A Table lines up cells by their width on a terminal, and never cuts one.
type Table struct {
	headers []string
	rows    [][]string
}

// NewTable takes the headers in upper case. One that starts with + is a column
// of -o wide only, and one that ends with ? is left out if all its cells are empty.
func NewTable(headers ...string) *Table { return &Table{headers: headers} }

// Add adds a row, with a cell for every header. Missing cells are empty.
func (t *Table) Add(cells ...string) {
	t.rows = append(t.rows, append(cells, make([]string, max(0, len(t.headers)-len(cells)))...))
}

// Table writes a table. An empty cell before a full one reads -, so that columns
// can still be counted.
func (p *Printer) Table(t *Table) {
	lines := make([][]string, 1+len(t.rows))
	var widths []int
	for column, header := range t.headers {
		header, wideOnly := strings.CutPrefix(header, "+")
		header, optional := strings.CutSuffix(header, "?")
		if wideOnly && !p.Wide || optional && t.isEmpty(column) {
			continue
		}
		width := term.Width(header)
		lines[0] = append(lines[0], header)
		for i, row := range t.rows {
			cell := term.Escape(row[column])
			lines[i+1] = append(lines[i+1], cell)
			width = max(width, term.Width(cell))
		}
		widths = append(widths, width)
	}
	for _, cells := range lines {
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		var line strings.Builder
		for column, cell := range cells {
			if cell == "" {
				cell = "-"
			}
			line.WriteString(cell)
			line.WriteString(strings.Repeat(" ", max(0, widths[column]-term.Width(cell))+2))
		}
		p.write(strings.TrimRight(line.String(), " "), "\n")
	}
}

func (t *Table) isEmpty(column int) bool {
	for _, row := range t.rows {
		if row[column] != "" {
			return false
		}
	}
	return true
}
