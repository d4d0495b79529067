package nodeset

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ErrUnknownGroup is what a [Resolver] wraps when it has no such group or source.
var ErrUnknownGroup = errors.New("unknown group")

// A ParseError says where an expression is wrong, and why.
type ParseError struct {
	Expr   string // the whole expression
	Offset int    // of the fault in Expr, in bytes from 0
	Reason string
	Err    error // the resolver's error for an unknown group, or ErrAmbiguous
}

func syntaxError(expr string, offset int, format string, args ...any) *ParseError {
	return &ParseError{Expr: expr, Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

// Error quotes the line of the fault, or the part of a long one that is near it.
func (e *ParseError) Error() string {
	offset := min(max(e.Offset, 0), len(e.Expr))
	lineStart := strings.LastIndexByte(e.Expr[:offset], '\n') + 1
	line, _, _ := strings.Cut(e.Expr[lineStart:], "\n")
	column := offset - lineStart

	position := fmt.Sprintf("column %d", utf8.RuneCountInString(line[:column])+1)
	if strings.Contains(strings.TrimSpace(e.Expr), "\n") {
		lineNumber := strings.Count(e.Expr[:lineStart], "\n") + 1
		position = fmt.Sprintf("line %d, %s", lineNumber, position)
	}
	return fmt.Sprintf("node set %q, %s: %s", textNear(line, column), position, e.Reason)
}

// textNear returns the part of a line that is near a column, with ... where it is cut.
func textNear(line string, column int) string {
	const near = 40
	if len(line) > column+near {
		line = line[:column+near] + "..."
	}
	if column > near {
		line = "..." + line[column-near:]
	}
	return strings.TrimSuffix(line, "\r")
}

// Unwrap returns Err.
func (e *ParseError) Unwrap() error { return e.Err }
