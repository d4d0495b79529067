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

// headerWithin is how many lines may be taken up by titles and the header.
const headerWithin = 100

func readerOf(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

func tidy(cells []string) []string {
	for i, cell := range cells {
		cell = strings.Join(strings.FieldsFunc(cell, func(r rune) bool {
			return unicode.IsSpace(r) || r == '\u200b'
		}), " ")
		if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) { // how zeros are kept from a spreadsheet
			cell = cell[2 : len(cell)-1]
		}
		cells[i] = cell
	}
	return cells
}

// findHeader returns the text from the header on, and how many lines come before.
// It returns no text if there is no header.
func findHeader(text string) (rest string, skipped int, separator rune) {
	// A row that names a secret is a header, even if it lacks the nodes' column. A row
	// of its shape below it is data, whose secrets must not become the names of attributes.
	type shape struct {
		separator rune
		cells     int
	}
	underSecrets := map[shape]bool{}
	best := 0
	for n := 0; n < headerWithin && text != ""; n++ {
		for _, candidate := range ",;\t|" {
			cells, err := readerOf(text[:min(len(text), 1<<16)], candidate).Read()
			if err != nil || text[0] == '\n' {
				continue
			}
			score := headerScore(tidy(cells))
			rowShape := shape{separator: candidate, cells: len(cells)}
			if score > best && !underSecrets[rowShape] {
				best = score
				rest = text
				skipped = n
				separator = candidate
			}
			if len(cells) > 1 && !slices.Contains(cells, "") && slices.ContainsFunc(cells, isSecretName) {
				underSecrets[rowShape] = true
			}
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return rest, skipped, separator
}

// CSV reads a table with a row for each node or set, as a spreadsheet saves it.
func CSV(file, text string) *Result {
	r := &Result{}
	text = normalize(text)
	if strings.TrimSpace(text) == "" {
		return r
	}
	text, skipped, separator := findHeader(text)
	if text == "" {
		r.Problems.Add(yamltree.Origin{File: file}, "", "no header was found; name the column of the nodes node, hostname or name")
		return r
	}
	rows := r.readRows(text, separator, yamltree.Origin{File: file, Line: skipped, Column: 1})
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
		flaw, _ := errors.AsType[*csv.ParseError](err)
		at := start
		switch {
		case errors.Is(err, io.EOF):
			return rows
		case errors.Is(err, csv.ErrBareQuote): // as in 19" rack, or ="007"
			lenient := readerOf(text[offset:reader.InputOffset()], separator)
			lenient.LazyQuotes = true
			cells, _ = lenient.Read() // it takes any quote
			at.Line += flaw.StartLine
		case flaw != nil:
			at.Line += flaw.StartLine
			r.Problems.Add(at, "", "a quoted cell does not end at its closing quote; write a quote within one as two")
			return rows
		default:
			line, _ := reader.FieldPos(0)
			at.Line += line
		}
		rows = append(rows, row{at: at, cells: tidy(cells)})
	}
}
