package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/clusterctl/clusterctl/cli/internal/render"
)

// This file divides the output of read_command, so that each page is valid in the command's format.

// A commandText is what a command has printed, in a form that can be divided.
type commandText interface {
	// divide is as that of [rows], but its pieces are texts for [commandOutput.Output].
	divide(room int) ([]string, paging)
}

// divide gives each page a piece of the text. Only the first page has the notes and errors.
func (out *commandOutput) divide(room int) ([]string, paging) {
	page := *out
	page.Output = ""
	page.Truncated = false
	pieces, info := out.text.divide(max(room-len(marshal(page)), leastRoom))
	for i, piece := range pieces {
		page.Output = piece
		pieces[i] = marshal(page)
		page.Notes, page.Errors = nil, nil
	}
	return pieces, info
}

// printedLines is a text in which each line is a row.
type printedLines struct {
	// header is repeated on each page. It may be empty.
	header string
	body   string
	// folded and truncated are as in [paging].
	folded, truncated bool
}

func (l printedLines) divide(room int) ([]string, paging) {
	room -= escapedSize(l.header)
	info := paging{Folded: l.folded, Truncated: l.truncated}
	var pieces []string
	var piece strings.Builder
	used := 0
	for line := range strings.Lines(l.body) {
		parts, wasCut := splitLine(line, room)
		info.Total += len(parts)
		info.Truncated = info.Truncated || wasCut
		for _, part := range parts {
			size := escapedSize(part)
			if used+size > room && used > 0 {
				pieces = append(pieces, l.header+piece.String())
				piece.Reset()
				used = 0
			}
			piece.WriteString(part)
			used += size
		}
	}
	return append(pieces, l.header+piece.String()), info
}

// splitLine makes a line fit into room. JSON, as jq prints it, becomes several lines of JSON. Any other
// line is cut.
func splitLine(line string, room int) (lines []string, wasCut bool) {
	size := escapedSize(line)
	if size <= room {
		return []string{line}, false
	}
	compact, isDocument := compactDocument(line)
	if !isDocument {
		return []string{cutToFit(line, room-len(`\n`)) + "\n"}, true
	}
	var s splitter
	for _, piece := range s.split(compact, room*len(line)/size) {
		lines = append(lines, piece+"\n")
	}
	return lines, s.hasCut
}

// A printedDocument is the output of -o json or yaml. Its pages of JSON have no indentation.
type printedDocument struct {
	document
	format render.Format
}

func newPrintedDocument(text string, format render.Format) printedDocument {
	// Escaping adds about a quarter, so a shorter document is likely to fit without being folded.
	return printedDocument{document: newDocument(text, maxResult*3/4), format: format}
}

// compactDocument returns a text without its indentation, if it is a list or an object of JSON.
func compactDocument(text string) (_ string, ok bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) != nil || isScalar(compact.String()) {
		return "", false
	}
	return compact.String(), true
}

func (d printedDocument) divide(room int) ([]string, paging) {
	pieces, info := d.document.divide(room)
	for i, piece := range pieces[:min(len(pieces), maxPages)] {
		pieces[i] = piece + "\n"
		if d.format.IsYAML() {
			var text strings.Builder
			renderer := render.New(d.format, render.Output{Stdout: &text, Stderr: io.Discard})
			_ = renderer.Finish(context.Background(), render.Result{Value: json.RawMessage(piece)}) // the piece is valid
			pieces[i] = text.String()
		}
	}
	return pieces, info
}

// divisible returns a long result in a form that can be divided, with its equal rows folded. Printed is
// what the result gave as it is.
func (c *call) divisible(
	ctx context.Context, result render.Result, format render.Format, printed *cappedBuffer,
) (commandText, error) {
	if format.IsDocument() {
		text, err := documentOf(result.Value, result.Foreign)
		return newPrintedDocument(text, format), err
	}
	// Some commands show people JSON too, as config schema does.
	if text, ok := compactDocument(printed.text()); ok && format.ForPeople() {
		return newPrintedDocument(text, format), nil
	}
	lines := printedLines{body: printed.text(), truncated: printed.full}
	if !result.Fold && (format.ForPeople() || format.NeedsTable()) {
		result.Fold = true
		folded, err := c.print(ctx, result, format)
		if err != nil {
			return nil, err
		}
		if text := folded.text(); strings.Count(text, "\n") < strings.Count(lines.body, "\n") && !folded.full {
			lines = printedLines{body: text, folded: true}
		}
	}
	isOneTable := format.NeedsTable() || format.ForPeople() && result.Table != nil && result.Text == nil
	if header, body, _ := strings.Cut(lines.body, "\n"); isOneTable && len(header) <= maxLine {
		lines.header, lines.body = header+"\n", body
	}
	return lines, nil
}
