package importer

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// maxLinesToHeader is how many lines may be taken up by titles and the header.
const maxLinesToHeader = 100

func readerOf(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// cleanCells makes the white space in each cell plain, and unwraps ="007", which is how
// leading zeros are kept from a spreadsheet. It changes the cells in place.
func cleanCells(cells []string) []string {
	const zeroWidthSpace = '\u200b'
	isSpace := func(r rune) bool { return unicode.IsSpace(r) || r == zeroWidthSpace }
	for i, cell := range cells {
		cell = strings.Join(strings.FieldsFunc(cell, isSpace), " ")
		if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) {
			cell = cell[2 : len(cell)-1]
		}
		cells[i] = cell
	}
	return cells
}

// A tableStart says where in a file the header is, and how its cells are separated.
type tableStart struct {
	text      string // from the header on; empty if there is no header
	skipped   int    // how many lines come before the header
	separator rune
}

// findHeader tries each of the first lines with each separator, and returns the one
// that looks most like a header.
func findHeader(text string) tableStart {
	const maxHeaderSize = 64 << 10
	// A row that names a secret is a header, even if it lacks the nodes' column. A row
	// of its shape below it is data, whose secrets must not become the names of attributes.
	type shape struct {
		separator rune
		cells     int
	}
	underSecrets := map[shape]bool{}

	var best tableStart
	bestScore := 0
	for line := 0; line < maxLinesToHeader && text != ""; line++ {
		head := text[:min(len(text), maxHeaderSize)]
		for _, separator := range ",;\t|" {
			cells, err := readerOf(head, separator).Read()
			if err != nil || head[0] == '\n' { // the reader would skip an empty line
				continue
			}
			cells = cleanCells(cells)
			score := headerScore(cells)
			rowShape := shape{separator: separator, cells: len(cells)}
			if score > bestScore && !underSecrets[rowShape] {
				best = tableStart{text: text, skipped: line, separator: separator}
				bestScore = score
			}
			if len(cells) > 1 && !slices.Contains(cells, "") && slices.ContainsFunc(cells, isSecretName) {
				underSecrets[rowShape] = true
			}
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return best
}

// CSV reads a table with a row for each node or set, as a spreadsheet saves it.
func CSV(file, text string) *Result {
	r := &Result{}
	text = normalize(text)
	if strings.TrimSpace(text) == "" {
		return r
	}
	start := findHeader(text)
	if start.text == "" {
		r.Problems.Add(yamltree.Origin{File: file}, "",
			"no header was found; name the column of the nodes node, hostname or name")
		return r
	}
	rows := r.readRows(start.text, start.separator, yamltree.Origin{File: file, Line: start.skipped, Column: 1})
	if len(rows) > 0 {
		r.readTable(rows[0], rows[1:])
	}
	return r
}

// readRows returns the rows before the first that cannot be read. Lines are counted on from start.
func (r *Result) readRows(text string, separator rune, start yamltree.Origin) []row {
	var rows []row
	reader := readerOf(text, separator)
	for {
		offset := reader.InputOffset()
		cells, err := reader.Read()
		parseErr, _ := errors.AsType[*csv.ParseError](err)
		at := start
		switch {
		case errors.Is(err, io.EOF):
			return rows
		case errors.Is(err, csv.ErrBareQuote): // as in 19" rack, or ="007"
			lenient := readerOf(text[offset:reader.InputOffset()], separator)
			lenient.LazyQuotes = true
			cells, _ = lenient.Read() // with lazy quotes it cannot fail
			at.Line += parseErr.StartLine
		case parseErr != nil:
			at.Line += parseErr.StartLine
			r.Problems.Add(at, "", "a quoted cell does not end at its closing quote; write a quote within one as two")
			return rows
		default:
			line, _ := reader.FieldPos(0)
			at.Line += line
		}
		rows = append(rows, row{at: at, cells: cleanCells(cells)})
	}
}
