package importer

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/clusterctl/clusterctl/pkg/internal/config"
	"github.com/clusterctl/clusterctl/pkg/internal/yamltree"
)

// headerWithin is how many lines may be taken up by titles and the header.
const headerWithin = 100

// placeholders are what people type into a cell that has no value.
var placeholders = []string{"-", "--", "–", "—", "n/a", "#n/a", "null", "nan"}

func readerOf(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func tidy(cells []string) []string {
	for i, cell := range cells {
		cell = strings.Join(strings.FieldsFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' }), " ")
		if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) { // how zeros are kept from a spreadsheet
			cell = cell[2 : len(cell)-1]
		}
		cells[i] = cell
	}
	return cells
}

// findHeader returns the text from the header on, and how many lines come before.
func findHeader(text string) (rest string, skipped int, separator rune) {
	best := 0
	for n := 0; n < headerWithin && text != ""; n++ {
		for _, candidate := range ",;\t|" {
			cells, err := readerOf(text[:min(len(text), 1<<16)], candidate).Read()
			if score := headerScore(tidy(cells)); err == nil && text[0] != '\n' && score > best {
				best, rest, skipped, separator = score, text, n, candidate
			}
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return rest, skipped, separator
}

// CSV reads a table with a row for each node or set, as a spreadsheet saves it.
func CSV(file, text string) *Result {
	r := &Result{}
	if text = r.decode(file, text); strings.TrimSpace(text) == "" {
		return r
	}
	text, skipped, separator := findHeader(text)
	if text == "" {
		r.Problems.Add(yamltree.Origin{File: file}, "", "no header was found; name the column of the nodes node, hostname or name")
		return r
	}
	reader := readerOf(text, separator)
	header, _ := reader.Read() // findHeader has read it
	t := table{Result: r, header: tidy(header), withMACs: map[string]int{}, unnamed: map[int]bool{}}
	t.keys = r.keysOf(yamltree.Origin{File: file, Line: skipped + 1, Column: 1}, t.header)
	defer r.checkClaims(file)
	for offset := reader.InputOffset(); ; offset = reader.InputOffset() {
		cells, err := reader.Read()
		flaw, _ := errors.AsType[*csv.ParseError](err)
		var line int
		switch {
		case errors.Is(err, io.EOF):
			return r
		case errors.Is(err, csv.ErrBareQuote): // as in 19" rack, or ="007"
			lenient := readerOf(text[offset:reader.InputOffset()], separator)
			lenient.LazyQuotes = true
			cells, _ = lenient.Read() // it takes any quote
			line = flaw.StartLine
		case flaw != nil:
			r.Problems.Add(yamltree.Origin{File: file, Line: skipped + flaw.StartLine, Column: 1}, "", "a quoted cell does not end at its closing quote; write a quote within one as two")
			return r
		default:
			line, _ = reader.FieldPos(0)
		}
		t.addRow(yamltree.Origin{File: file, Line: skipped + line, Column: 1}, tidy(cells))
	}
}

type table struct {
	*Result
	header, keys []string
	withMACs     map[string]int // the index of the entry, by node
	unnamed      map[int]bool
}

func (t *table) addRow(at yamltree.Origin, cells []string) {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	count := len(cells)
	column := slices.Index(t.keys, nodesKey)
	cells = append(cells, make([]string, max(0, column+1-count))...)
	name := cells[column]
	switch {
	case count == 0, strings.HasPrefix(cells[0], "#") && (column == 0 || count == 1), strings.EqualFold(name, t.header[column]):
	case slices.Contains([]string{"total", "totals", "sum", "grandtotal", "subtotal"}, squeeze(name)), name == "" && squeeze(cells[0]) == "total":
		t.Notes = append(t.Notes, fmt.Sprintf("%s:%d: this row of totals is left out", at.File, at.Line))
	case count > len(t.keys):
		t.Problems.Add(at, "", "this row has %d cells and the header %d; put quotes around a cell that holds the separator", count, len(t.keys))
	case name == "":
		t.Problems.Add(at, "", "this row has nothing under %q; name the node or remove the row", t.header[column])
	case strings.Contains(strings.ReplaceAll(name, ", ", ","), " "):
		t.Problems.Add(at, "", "%q is no node name; remove the row if it is a remark, or start it with #", name)
	default:
		t.addNodes(at, strings.ReplaceAll(name, ", ", ","), cells)
	}
}

func (t *table) addNodes(at yamltree.Origin, name string, cells []string) {
	nodes, ok := t.nodes(at, name)
	if !ok {
		return
	}
	entry := config.NodeEntry{Origin: at, Nodes: nodes.String(), Attributes: map[string]string{}}
	for i, value := range cells {
		var err error
		key := t.keys[i]
		if value == "" || key == nodesKey || slices.Contains(placeholders, strings.ToLower(value)) {
			continue
		}
		switch key {
		case "":
			if !t.unnamed[i] {
				t.unnamed[i], t.Notes = true, append(t.Notes, fmt.Sprintf("%s: column %d has no header, and is left out", at.File, i+1))
			}
			continue
		case macsKey:
			t.addMACs(&entry, t.header[i], value)
			continue
		case addressKey:
			if _, err = netip.ParseAddr(value); err != nil {
				err = fmt.Errorf("%q is not an IP address", value)
			}
			entry.Address = value
		case bmcKey:
			_, _, err = config.SplitEndpoint(value)
			entry.BMCAddress = value
		case cidKey:
			entry.CID = value
		case levelKey:
			value = wholeNumber(value)
			entry.Attributes[key] = value
		case bootPathKey:
			entry.BootPath = value
		default:
			entry.Attributes[key] = value
		}
		if t.give(at, nodes, key, value); err != nil {
			t.Problems.Add(at, t.header[i], "%v", err)
		}
	}
	t.Entries = append(t.Entries, entry)
}

// wholeNumber makes 12 of 12.0, 12,00 and 1.2E+01, as a spreadsheet may format it.
// Any other text stays.
func wholeNumber(cell string) string {
	text := strings.Replace(norm.NFKC.String(cell), ",", ".", 1)
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || n != float64(int16(n)):
		return cell
	case strings.ContainsAny(text, ".eE"):
		return strconv.Itoa(int(n))
	}
	return text
}

// addMACs takes over those of the node's earlier rows, since it may have one for each port.
func (t *table) addMACs(entry *config.NodeEntry, header, cell string) {
	if i, ok := t.withMACs[entry.Nodes]; ok && i < len(t.Entries) {
		entry.MACs, t.Entries[i].MACs = t.Entries[i].MACs, nil
	}
	t.withMACs[entry.Nodes] = len(t.Entries)
	for _, mac := range strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" ,;|/", r) }) {
		if _, err := config.ParseMAC(mac); err != nil {
			t.Problems.Add(entry.Origin, header, "%v", err)
		}
		entry.MACs = append(entry.MACs, mac)
	}
}
