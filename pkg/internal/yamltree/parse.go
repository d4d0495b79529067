package yamltree

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Parse reads the documents of text, which has plain newlines and no byte order mark. It
// leaves out the documents that are empty or have a problem.
func Parse(file, text string) (documents []*Value, problems []Problem) {
	if tooLarge := CheckBudget(file, text); tooLarge != nil {
		return nil, tooLarge
	}
	for _, piece := range Split(file, text) {
		document, found := piece.Parse()
		problems = append(problems, found...)
		if document != nil {
			documents = append(documents, document)
		}
	}
	return documents, problems
}

// A Piece is the text of one document.
type Piece struct {
	Start Origin
	Text  string
}

// Split cuts text into its documents. The library is given them one by one, since it
// drops all that follows an empty document.
func Split(file, text string) []Piece {
	var pieces []Piece
	start := 0 // the offset of the current piece
	startLine := 1
	offset := 0
	lineNumber := 1
	endPiece := func() {
		origin := Origin{File: file, Line: startLine, Column: 1}
		pieces = append(pieces, Piece{Start: origin, Text: text[start:offset]})
	}
	for line := range strings.Lines(text) {
		switch {
		case isMarker(line, "---"): // it belongs to the next piece
			endPiece()
			start = offset
			startLine = lineNumber
		case isMarker(line, "..."), strings.HasPrefix(line, "%YAML"): // it belongs to no piece
			endPiece()
			start = offset + len(line)
			startLine = lineNumber + 1
		}
		offset += len(line)
		lineNumber++
	}
	endPiece()
	return pieces
}

// Parse returns the tree of the document, or nil if it is empty or has a problem.
func (p Piece) Parse() (*Value, []Problem) { return p.parse(batchSize) }

func (p Piece) parse(batchSize int) (*Value, []Problem) {
	r := p.newReader()
	switch {
	case len(p.Text) > maxSize:
		r.fail(nil, "this document is larger than %d MiB; split it with lines of ---", maxSize>>20)
		return nil, r.problems
	case strings.Contains(p.Text, "\x00"):
		r.fail(nil, "this document has NUL bytes, so it is damaged or no text; save it as UTF-8")
		return nil, r.problems
	}
	if list := longestList(p.Text, batchSize); list.size() >= batchSize {
		r.cut = &cut{longList: list, document: p.Text}
		v := r.read(r.cut.remainder())
		// If the lines may have been no list, only the whole text can tell, if it is not too large.
		if r.cut.restored || (len(r.problems) > 0 && hasMoreWords(p.Text, maxWordsAtOnce)) {
			return r.result(v)
		}
		r = p.newReader()
	}
	return r.result(r.read(p.Text))
}

func (p Piece) newReader() *reader {
	return &reader{file: p.Start.File, excerpt: excerpt{linesBefore: p.Start.Line - 1}, anchors: map[string]anchor{}}
}

// result returns what [Piece.Parse] returns for the value that has been read.
func (r *reader) result(v *Value) (*Value, []Problem) {
	if len(r.problems) > 0 || v == nil || v.Kind == Null {
		return nil, r.problems
	}
	return v, nil
}

func isMarker(line, marker string) bool {
	rest, ok := strings.CutPrefix(line, marker)
	return ok && (rest == "" || strings.ContainsRune(" \t\n", rune(rest[0])))
}

// An anchor is a value that aliases may name.
type anchor struct {
	value *Value
	size  int // how many values it holds, with those of its own aliases
}

// A reader turns the syntax tree of one document into values.
type reader struct {
	excerpt
	file     string
	anchors  map[string]anchor
	size     int // how many values have been read, with aliases counted in full
	aliased  int // how many of those values aliases stand for
	problems []Problem
}

// An excerpt is the text that the library has been given: a document, or a part of one.
type excerpt struct {
	linesBefore int // how many lines of the file come before it
	lines       []string
	notUTF8     bool // it has an invalid byte somewhere
	cut         *cut // what has been cut out of it, or nil
}

func (r *reader) origin(t *token.Token) Origin {
	if t == nil || t.Position == nil {
		return Origin{File: r.file, Line: r.linesBefore + 1, Column: 1}
	}
	line := r.linesBefore + r.cut.lineInDocument(t.Position.Line)
	return Origin{File: r.file, Line: line, Column: t.Position.Column}
}

func (r *reader) lineOf(t *token.Token) string {
	if t == nil || t.Position.Line < 1 || t.Position.Line > len(r.lines) {
		return ""
	}
	return r.lines[t.Position.Line-1]
}

func (r *reader) fail(t *token.Token, format string, args ...any) {
	r.problems = append(r.problems, Problem{Origin: r.origin(t), Cause: fmt.Sprintf(format, args...)})
}

func (r *reader) read(text string) *Value {
	defer func() {
		if recover() != nil { // the parser does panic on some malformed input
			r.fail(nil, "this document is not valid YAML")
		}
	}()
	if hasMoreWords(text, maxWordsAtOnce) {
		r.fail(nil, "this document has more than %d words and signs to be read at once; "+
			"write its long list with a - before each item, or split it with lines of ---", maxWordsAtOnce)
		return nil
	}
	r.lines = strings.Split(text, "\n")
	r.notUTF8 = !utf8.ValidString(text)
	tokens := lexer.Tokenize(text)
	if !r.withinLimits(tokens) {
		return nil
	}
	file, err := parser.Parse(spellOutNulls(tokens), 0)
	if err != nil {
		r.syntaxError(text, err)
		return nil
	}
	for _, document := range file.Docs {
		if document.Body != nil {
			return r.convert(document.Body)
		}
	}
	return nil
}

// syntaxError reports an error of the parser, with advice for the usual causes. It
// avoids the library's full text, which quotes lines that may hold secrets.
func (r *reader) syntaxError(text string, err error) {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok {
		r.fail(nil, "this document is not valid YAML")
		return
	}
	message := syntax.GetMessage()
	t := syntax.GetToken()
	key, _, duplicate := strings.Cut(message, " already defined at")
	switch {
	case duplicate:
		message = key + " is there twice; keep one"
	case strings.HasPrefix(strings.TrimLeft(r.lineOf(t), " "), "\t"):
		message += "; indent with spaces, not tabs"
	case strings.Contains(text, ":\u00a0"), strings.Contains(text, "\n\u00a0"):
		message += "; the document has no-break spaces (U+00A0), as pasted text does: replace them with plain ones"
	case strings.Contains(message, "@"):
		message += "; put a value that starts with @ in quotes"
	case t != nil && t.Type == token.SequenceStartType:
		message += "; within [...] or {...}, put a node set such as exe[1-4] in quotes"
	}
	r.fail(t, "not valid YAML: %s", message)
}
