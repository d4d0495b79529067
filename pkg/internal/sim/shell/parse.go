package shell

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// The parser refuses bytes that are not UTF-8 and drops carriage returns, while
// a shell keeps both. They pass through it as runes from firstStandIn on.
const firstStandIn = 0x10ff00

func parse(script string) (*syntax.File, error) {
	if len(script) > maxScript {
		return nil, fmt.Errorf("the script is longer than %d KiB", maxScript>>10)
	}
	disguised := disguise(script)
	file, err := syntax.NewParser().Parse(strings.NewReader(disguised), "")
	if err != nil || len(disguised) == len(script) {
		return file, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			node.Value = reveal(node.Value)
		case *syntax.SglQuoted:
			node.Value = reveal(node.Value)
		}
		return true
	})
	return file, nil
}

func disguise(script string) string {
	out := make([]byte, 0, len(script))
	for script != "" {
		r, size := utf8.DecodeRuneInString(script)
		if r == '\r' || r == utf8.RuneError || r >= firstStandIn {
			r = firstStandIn + rune(script[0])
			size = 1
		}
		out = utf8.AppendRune(out, r)
		script = script[size:]
	}
	return string(out)
}

func reveal(text string) string {
	var out []byte
	for _, r := range text {
		if r >= firstStandIn {
			out = append(out, byte(r-firstStandIn))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}
