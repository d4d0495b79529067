package shell

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// The parser refuses bytes that are not UTF-8 and drops carriage returns, while
// a shell keeps both. They pass through it as runes from firstEscapeRune on.
const firstEscapeRune = 0x10ff00

func parse(script string) (*syntax.File, error) {
	if len(script) > maxScript {
		return nil, fmt.Errorf("the script is longer than %d KiB", maxScript>>10)
	}
	escaped := escapeBytes(script)
	file, err := syntax.NewParser().Parse(strings.NewReader(escaped), "")
	if err != nil || len(escaped) == len(script) {
		return file, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			node.Value = unescapeBytes(node.Value)
		case *syntax.SglQuoted:
			node.Value = unescapeBytes(node.Value)
		}
		return true
	})
	return file, nil
}

// escapeBytes replaces each byte that the parser would refuse or drop with a private-use rune.
func escapeBytes(script string) string {
	out := make([]byte, 0, len(script))
	for script != "" {
		r, size := utf8.DecodeRuneInString(script)
		if r == '\r' || r == utf8.RuneError || r >= firstEscapeRune {
			r = firstEscapeRune + rune(script[0])
			size = 1
		}
		out = utf8.AppendRune(out, r)
		script = script[size:]
	}
	return string(out)
}

// unescapeBytes undoes escapeBytes.
func unescapeBytes(text string) string {
	var out []byte
	for _, r := range text {
		if r >= firstEscapeRune {
			out = append(out, byte(r-firstEscapeRune))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}
