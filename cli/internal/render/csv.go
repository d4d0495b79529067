package render

import (
	"encoding/csv"
	"regexp"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/term"
	"github.com/clusterctl/clusterctl/pkg/fault"
)

// ErrNoTable refuses the format csv for a result that has no table.
var ErrNoTable = fault.Errorf(fault.Usage, "-o csv is for tables, and this result is none; use -o table, json, yaml or jq=PROGRAM")

// writeCSV writes the first table of a result to stdout. All else that the result has for people
// goes to stderr, so that stdout is one sheet.
func (p *Printer) writeCSV(result Result) error {
	if result.Value == nil && result.Table == nil && result.Text == nil {
		return nil
	}
	var notes strings.Builder
	finder := &Printer{CSV: true, Screen: p.Screen, out: Output{Stdout: &notes, Stderr: &notes}}
	finder.out.HideCredentials = p.out.HideCredentials
	finder.show(result)
	finder.flush()
	if finder.sheet == nil {
		return ErrNoTable
	}

	var text strings.Builder
	writer := csv.NewWriter(&text)
	_ = writer.Write(finder.sheet.headers) // a Builder never fails
	for _, row := range finder.sheet.rows {
		for i, cell := range row {
			row[i] = asText(cell)
		}
		_ = writer.Write(row)
	}
	writer.Flush()
	p.write(text.String())
	if rest := strings.TrimLeft(notes.String(), "\n"); rest != "" {
		p.add(stderr, rest)
	}
	return finder.err
}

var (
	// formulaStart matches where a spreadsheet may begin a formula: at the start of a cell, and after a
	// semicolon, at which it splits cells in many countries. Some take the full-width signs too.
	formulaStart   = regexp.MustCompile(`(^|;)([\s\pZ"]*[-+=@－＋＝＠])`)
	negativeNumber = regexp.MustCompile(`^-[0-9]+(\.[0-9]+)?$`)
)

// asText returns a cell that is one line, and that no spreadsheet takes for a formula.
func asText(cell string) string {
	cell = term.Escape(cell)
	if negativeNumber.MatchString(cell) {
		return cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
